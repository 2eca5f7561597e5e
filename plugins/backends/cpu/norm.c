/* Batch normalization with its residual, ReLU and pooling: one pass over x for the statistics,
 * and one for everything else. */
#include "norm.h"

#include <math.h>

size_t norm_saved(rn_backend *backend, const rn_norm *op)
{
    const size_t pooled = op->pool ? (size_t)rn_volume(op->out) : 0;

    (void)backend;
    return (3 * (size_t)round_up(op->in.c, CACHE_LINE) + pooled) * sizeof(float) + pooled;
}

/* Measuring from a value near the mean keeps the variance from cancelling away. */
static void estimate_mean(const rn_norm *op, float *estimate)
{
    const int64_t channels = op->in.c, rows = rn_positions(op->in), samples = least(rows, 7);

    for (int64_t c = 0; c < channels; c += LANES) {
        vector sum = {0};

        for (int64_t i = 0; i < samples; i++)
            sum +=
                load_some(op->x + (2 * i + 1) * rows / (2 * samples) * channels + c, channels - c);
        store(estimate + c, sum / (float)samples);
    }
}

static void add_moments(const void *norm, span rows, float *sums, float *squares)
{
    const rn_norm *op = norm;
    const int64_t channels = op->in.c;
    const float *estimate = record_of(op).mean, *x = op->x + rows.first * channels;

    for (int64_t row = rows.first; row < rows.end; row++, x += channels)
        for (int64_t c = 0; c < channels; c += LANES) {
            const vector deviation = load_some(x + c, channels - c) - load(estimate + c);

            fetch_ahead(x + c);
            accumulate(sums + c, deviation);
            accumulate(squares + c, deviation * deviation);
        }
}

static void blend(float *running, double latest, double momentum)
{
    *running = (float)((1 - momentum) * *running + momentum * latest);
}

static void use_batch_statistics(const rn_norm *op, norm_record record, int threads)
{
    const double count = (double)rn_positions(op->in);
    const double unbiased = count > 1 ? count / (count - 1) : 1;

    estimate_mean(op, record.mean);
    const channel_sums sums = sum_channels(op->in, add_moments, op, threads, op->scratch);

    for (int64_t c = 0; c < op->in.c; c++) {
        const double error = sums.first[c] / count;
        const double spread = sums.second[c] / count - error * error;
        const double variance = spread < 0 ? 0 : spread;

        record.mean[c] += (float)error;
        record.inverse_std[c] = 1 / sqrtf((float)variance + op->eps);
        blend(&op->running_mean[c], record.mean[c], op->momentum);
        blend(&op->running_var[c], variance * unbiased, op->momentum);
    }
}

static void use_running_statistics(const rn_norm *op, norm_record record)
{
#pragma omp simd
    for (int64_t c = 0; c < op->in.c; c++) {
        record.mean[c] = op->running_mean[c];
        record.inverse_std[c] = 1 / sqrtf(op->running_var[c] + op->eps);
    }
}

static void normalize(const rn_norm *shared, span rows)
{
    const rn_norm op = *shared;
    const affine map = affine_of(shared);
    const int64_t channels = op.in.c;

    for (int64_t row = rows.first; row < rows.end; row++)
        for (int64_t c = 0; c < channels; c += LANES) {
            const int64_t i = row * channels + c, left = channels - c;
            vector y = apply(map, stream_some(op.x + i, left), c, left);

            if (op.residual)
                y += stream_some(op.residual + i, left);
            fetch_ahead(op.y + i);
            store_some(op.y + i, op.relu ? gated(y, y) : y, left);
        }
}

static void write_record(const rn_norm *op, norm_record record, int threads)
{
    if (op->training)
        use_batch_statistics(op, record, threads);
    else
        use_running_statistics(op, record);
    for (int64_t c = 0; c < op->in.c; c++)
        record.scale[c] = op->weight[c] * record.inverse_std[c];
}

void norm_forward(rn_backend *backend, const rn_norm *op)
{
    const norm_record record = record_of(op);
    const int workers = workers_for(rn_volume(op->in), backend->threads);

    if (!op->replay)
        write_record(op, record, backend->threads);
    if (op->pool) {
        const rn_pool pooling = pooling_of(op);

        pool_rectified(&pooling, affine_of(op), record.chosen, backend->threads);
        return;
    }
    EACH_WORKER(worker, workers)
        normalize(op, part_of(rn_positions(op->in), worker, workers));
}
