/* A row is read from memory once in each direction, and then from the nearest cache. */
#include "plugins/operations/layer_norm.h"
#include "each_vector.h"
#include "kernels.h"

#include <math.h>
#include <string.h>

typedef struct statistics {
    float mean, inverse_std;
} statistics;

static int workers_of(const rn_backend *backend, const rn_layer_norm *op)
{
    return workers_for(op->rows * op->channels, backend->threads);
}

/* A worker's sums for dweight, and then those for dbias, each have this many floats. */
static int64_t padded_channels(const rn_layer_norm *op)
{
    return round_up(op->channels, CACHE_LINE);
}

static rn_room room(rn_backend *backend, const void *arguments)
{
    const rn_layer_norm *op = arguments;
    const int64_t sums = 2 * padded_channels(op) * workers_of(backend, op);

    return (rn_room){.saved = (size_t)op->rows * sizeof(statistics),
                     .backward_scratch = (size_t)sums * sizeof(float)};
}

INLINE float total_of(vector value)
{
    UNROLLED
    for (int round = 0; round < __builtin_ctz(LANES); round++)
        value = SHUFFLE(value, value, LOW_HALVES) + SHUFFLE(value, value, HIGH_HALVES);
    return value[0];
}

INLINE statistics statistics_of(const float *x, int64_t channels, float eps)
{
    vector sums = {0}, squares = {0};

    EACH_VECTOR(c, left, channels, { sums += stream_some(x + c, left); });
    const float mean = total_of(sums) / (float)channels;

    EACH_VECTOR(c, left, channels, {
        const vector deviation = first_of(load_some(x + c, left) - mean, left, 0);

        squares += deviation * deviation;
    });
    return (statistics){mean, 1 / sqrtf(total_of(squares) / (float)channels + eps)};
}

static void forward_rows(rn_layer_norm op, span rows)
{
    for (int64_t row = rows.first; row < rows.end; row++) {
        const float *x = op.x.f32 + row * op.channels;
        float *y = op.y.f32 + row * op.channels;
        const statistics s = statistics_of(x, op.channels, op.eps);

        ((statistics *)op.saved)[row] = s;
        EACH_VECTOR(c, left, op.channels, {
            const vector standardized = (load_some(x + c, left) - s.mean) * s.inverse_std;

            fetch_ahead(y + c);
            store_some(y + c,
                       standardized * load_some(op.weight + c, left) + load_some(op.bias + c, left),
                       left);
        });
    }
}

static void forward(rn_backend *backend, const void *arguments)
{
    const rn_layer_norm *op = arguments;
    const int workers = workers_of(backend, op);

    EACH_WORKER(worker, workers)
        forward_rows(*op, part_of(op->rows, worker, workers));
}

INLINE void backward_row(const rn_layer_norm *op, int64_t row, float *dweight, float *dbias)
{
    const int64_t first = row * op->channels;
    const float *x = op->x.f32 + first, *dy = op->dy.f32 + first;
    const statistics s = ((const statistics *)op->saved)[row];
    vector of_mean = {0}, of_variance = {0};

    EACH_VECTOR(c, left, op->channels, {
        const vector standardized = (stream_some(x + c, left) - s.mean) * s.inverse_std;
        const vector given = stream_some(dy + c, left), weight = load_some(op->weight + c, left);

        of_mean += given * weight;
        of_variance += given * standardized * weight;
        store(dweight + c, load(dweight + c) + given * standardized);
        store(dbias + c, load(dbias + c) + given);
    });
    if (!op->dx.f32)
        return;
    const float through_mean = total_of(of_mean) / (float)op->channels;
    const float through_variance = total_of(of_variance) / (float)op->channels;
    float *dx = op->dx.f32 + first;

    EACH_VECTOR(c, left, op->channels, {
        const vector standardized = (load_some(x + c, left) - s.mean) * s.inverse_std;
        const vector slope = load_some(dy + c, left) * load_some(op->weight + c, left) -
                             through_mean - through_variance * standardized;
        const vector earlier = op->add_to_dx ? load_some(dx + c, left) : splat(0);

        fetch_ahead(dx + c);
        store_some(dx + c, earlier + slope * s.inverse_std, left);
    });
}

static void backward_rows(rn_layer_norm op, span rows, float *sums)
{
    memset(sums, 0, 2 * (size_t)padded_channels(&op) * sizeof *sums);
    for (int64_t row = rows.first; row < rows.end; row++)
        backward_row(&op, row, sums, sums + padded_channels(&op));
}

static void backward(rn_backend *backend, const void *arguments)
{
    const rn_layer_norm *op = arguments;
    const int workers = workers_of(backend, op);
    const int64_t padded = padded_channels(op);
    float *sums = op->scratch, *gradients[] = {op->dweight, op->dbias};

    EACH_WORKER(worker, workers)
        backward_rows(*op, part_of(op->rows, worker, workers), sums + 2 * padded * worker);
    for (int i = 0; i < 2 * workers; i++)
        for (int64_t c = 0; gradients[i % 2] && c < op->channels; c += LANES)
            add_some(gradients[i % 2] + c, load(sums + i * padded + c), op->channels - c);
}

RN_KERNEL(layer_norm, RN_F32, .room = room, .forward = forward, .backward = backward);
