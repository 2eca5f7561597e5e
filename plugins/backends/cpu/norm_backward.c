/* The gradient of batch normalization with its residual, activation and pooling.
 *
 * With g for the gradient behind the activation, dx = scale * g + slope * (x - mean) + offset. One
 * pass takes the sums that give the slope and the offset, and a second writes dx, and g for the
 * residual. */
#include "norm.h"

INLINE vector behind_activation(int32_t function, const rn_batch_norm *op, affine map, vector x,
                                const uint16_t *gates, int64_t i, int64_t c)
{
    const int64_t left = op->in.c - c;
    const vector dy = stream_some(op->dy.f32 + i, left);

    if (function == RN_IDENTITY)
        return dy;
    if (!op->has_residual)
        return through_slope(function, apply(map, x, c, left), dy);
    if (function == RN_RELU)
        return through_gates(dy, *gates);
    return through_slope(function, apply(map, x, c, left) + stream_some(op->residual.f32 + i, left),
                         dy);
}

INLINE void add_products_with(int32_t function, const rn_batch_norm *norm, int64_t split, span rows,
                              float *sums, float *products)
{
    const rn_batch_norm op = *norm;
    const affine map = affine_of(norm, split);
    const int64_t channels = op.in.c;
    const uint16_t *gates = gates_of(&op, rows.first);

    for (int64_t row = rows.first; row < rows.end; row++)
        for (int64_t c = 0; c < channels; c += LANES, gates++) {
            const int64_t i = row * channels + c, left = channels - c;
            const vector x = stream_some(op.x.f32 + i, left);
            const vector g = behind_activation(function, &op, map, x, gates, i, c);

            accumulate(sums + c, g);
            accumulate(products + c, g * (x - load_some(map.mean + c, left)));
        }
}

static void add_products(const void *norm, int64_t split, span rows, float *sums, float *products)
{
    const rn_batch_norm *op = norm;

    WITH_FUNCTION(op->activation, add_products_with, op, split, rows, sums, products);
}

static void add_pooled_products(const void *norm, int64_t split, span rows, float *sums,
                                float *products)
{
    const rn_batch_norm op = *(const rn_batch_norm *)norm;
    const float *mean = record_of(norm, split).mean, *chosen = chosen_of(norm);
    const uint8_t *winners = pooling_of(norm).winners;
    const int64_t channels = op.in.c;

    for (int64_t row = rows.first; row < rows.end; row++)
        for (int64_t c = 0; c < channels; c += LANES) {
            const int64_t i = row * channels + c, left = channels - c;
            const vector g = choose(load_bytes(winners + i, left) == RN_NO_TAP, splat(0),
                                    stream_some(op.dy.f32 + i, left));
            const vector x = stream_some(chosen + i, left);

            accumulate(sums + c, g);
            accumulate(products + c, g * (x - load_some(mean + c, left)));
        }
}

static affine through_statistics_of(const rn_batch_norm *op, int64_t split)
{
    const norm_record record = record_of(op, split);

    return (affine){record.mean, record.slope, record.offset};
}

INLINE void write_dx_with(int32_t function, const rn_batch_norm *shared, int64_t split, span rows)
{
    const rn_batch_norm op = *shared;
    const affine map = affine_of(shared, split);
    const affine through_statistics = through_statistics_of(shared, split);
    const bool streams = streams_result(shared);
    const int64_t channels = op.in.c;
    const uint16_t *gates = gates_of(&op, rows.first);

    for (int64_t row = rows.first; row < rows.end; row++)
        for (int64_t c = 0; c < channels; c += LANES, gates++) {
            const int64_t i = row * channels + c, left = channels - c;
            const vector x = stream_some(op.x.f32 + i, left);
            const vector g = behind_activation(function, &op, map, x, gates, i, c);
            const vector dx =
                load_some(map.scale + c, left) * g + apply(through_statistics, x, c, left);

            if (op.dx.f32)
                store_result(op.dx.f32 + i, dx, left, streams);
            if (op.dresidual.f32)
                store_result(op.dresidual.f32 + i, g, left, streams);
        }
}

static void write_dx(const rn_batch_norm *op, int64_t split, span rows)
{
    WITH_FUNCTION(op->activation, write_dx_with, op, split, rows);
}

static void write_unpooled_dx(const rn_batch_norm *op, int64_t split, span lines)
{
    const rn_pool pooling = pooling_of(op);

    (pools_quads(&pooling) ? unpool_normalized_quads : unpool_normalized)(
        &pooling, lines, record_of(op, split).scale, through_statistics_of(op, split));
}

static void add_parameter_gradients(const rn_batch_norm *op, int64_t split)
{
    const channel_sums sums = split_sums(op, split);
    const float *inverse_std = record_of(op, split).inverse_std;

    if (op->dweight)
#pragma omp simd
        for (int64_t c = 0; c < op->in.c; c++)
            op->dweight[c] += (float)sums.second[c] * inverse_std[c];
    if (op->dbias)
#pragma omp simd
        for (int64_t c = 0; c < op->in.c; c++)
            op->dbias[c] += (float)sums.first[c];
}

static void find_slope_and_offset(const rn_batch_norm *op, int64_t split)
{
    const channel_sums sums = split_sums(op, split);
    const norm_record record = record_of(op, split);
    const float share = op->training ? (float)(-1 / *sums.count) : 0;

#pragma omp simd
    for (int64_t c = 0; c < op->in.c; c++) {
        const float factor = share * record.scale[c], inverse_std = record.inverse_std[c];

        record.slope[c] = factor * (float)sums.second[c] * inverse_std * inverse_std;
        record.offset[c] = factor * (float)sums.first[c];
    }
}

void norm_backward(rn_backend *backend, const void *arguments)
{
    const rn_batch_norm *op = arguments;
    const int64_t occupied = least(rn_splits(op), op->in.n), lines = op->in.t * op->in.h;

    sum_channels(summation_of(op, op->out), op->has_pool ? add_pooled_products : add_products, op,
                 backend->threads);
    for (int64_t split = 0; split < occupied; split++)
        add_parameter_gradients(op, split);
    share_sums(op);
    if (!op->dx.f32 && !op->dresidual.f32)
        return;
    for (int64_t split = 0; split < occupied; split++)
        find_slope_and_offset(op, split);
    if (op->has_pool)
        run_norm_pass(op, write_unpooled_dx, lines, backend->threads);
    else
        run_norm_pass(op, write_dx, lines * op->in.w, backend->threads);
}
