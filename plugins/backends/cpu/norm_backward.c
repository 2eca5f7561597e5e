/* The gradient of batch normalization with its residual, ReLU and pooling.
 *
 * With g for the gradient behind the ReLU, dx = scale * g + slope * (x - mean) + offset. One pass
 * takes the sums that give the slope and the offset, and a second writes dx. */
#include "norm.h"

size_t norm_scratch(rn_backend *backend, const rn_norm *op)
{
    const int64_t slopes_and_offsets = 2 * round_up(op->in.c, CACHE_LINE);

    return (size_t)(sums_scratch(op->in.c, backend->threads) + slopes_and_offsets) * sizeof(float);
}

INLINE vector behind_relu(const rn_norm *op, affine map, vector x, int64_t i, int64_t c)
{
    const int64_t left = op->in.c - c;
    const vector dy = stream_some(op->dy + i, left);

    if (!op->relu)
        return dy;
    return gated(dy, op->residual ? stream_some(op->y + i, left) : apply(map, x, c, left));
}

static void add_products(const void *norm, span rows, float *sums, float *products)
{
    const rn_norm op = *(const rn_norm *)norm;
    const affine map = affine_of(norm);
    const int64_t channels = op.in.c;

    for (int64_t row = rows.first; row < rows.end; row++)
        for (int64_t c = 0; c < channels; c += LANES) {
            const int64_t i = row * channels + c, left = channels - c;
            const vector x = stream_some(op.x + i, left), g = behind_relu(&op, map, x, i, c);

            accumulate(sums + c, g);
            accumulate(products + c, g * (x - load_some(map.mean + c, left)));
            if (op.dresidual) {
                fetch_ahead(op.dresidual + i);
                store_some(op.dresidual + i, g, left);
            }
        }
}

static void add_pooled_products(const void *norm, span rows, float *sums, float *products)
{
    const rn_norm op = *(const rn_norm *)norm;
    const norm_record record = record_of(norm);
    const int64_t channels = op.in.c;

    for (int64_t row = rows.first; row < rows.end; row++)
        for (int64_t c = 0; c < channels; c += LANES) {
            const int64_t i = row * channels + c, left = channels - c;
            const vector g = choose(load_bytes(record.winners + i, left) == RN_NO_TAP, splat(0),
                                    stream_some(op.dy + i, left));
            const vector x = stream_some(record.chosen + i, left);

            accumulate(sums + c, g);
            accumulate(products + c, g * (x - load_some(record.mean + c, left)));
        }
}

static void write_dx(const rn_norm *shared, affine through_statistics, span rows)
{
    rn_norm op = *shared;
    const affine map = affine_of(shared);
    const int64_t channels = op.in.c;

    if (op.dresidual) {
        op.dy = op.dresidual;
        op.relu = false;
    }
    for (int64_t row = rows.first; row < rows.end; row++)
        for (int64_t c = 0; c < channels; c += LANES) {
            const int64_t i = row * channels + c, left = channels - c;
            const vector x = stream_some(op.x + i, left);
            const vector dx = load_some(map.scale + c, left) * behind_relu(&op, map, x, i, c) +
                              apply(through_statistics, x, c, left);

            fetch_ahead(op.dx + i);
            store_some(op.dx + i, dx, left);
        }
}

void norm_backward(rn_backend *backend, const rn_norm *op)
{
    const norm_record record = record_of(op);
    const int64_t channels = op->in.c, rows = rn_positions(op->in);
    const int workers = workers_for(rn_volume(op->in), backend->threads);
    const channel_sums sums = sum_channels(op->out, op->pool ? add_pooled_products : add_products,
                                           op, backend->threads, op->scratch);
    float *slope = (float *)op->scratch + sums_scratch(channels, backend->threads);
    float *offset = slope + round_up(channels, CACHE_LINE);
    const affine through_statistics = {record.mean, slope, offset};

    for (int64_t c = 0; c < channels; c++) {
        const float dbias = (float)sums.first[c];
        const float dweight = (float)sums.second[c] * record.inverse_std[c];
        const float factor = op->training ? -record.scale[c] / (float)rows : 0;

        slope[c] = factor * dweight * record.inverse_std[c];
        offset[c] = factor * dbias;
        if (op->dweight)
            op->dweight[c] += dweight;
        if (op->dbias)
            op->dbias[c] += dbias;
    }
    if (op->dx && op->pool) {
        const rn_pool pooling = pooling_of(op);

        unpool_normalized(&pooling, record.scale, through_statistics, backend->threads);
    } else if (op->dx) {
        EACH_WORKER(worker, workers)
            write_dx(op, through_statistics, part_of(rows, worker, workers));
    }
}
