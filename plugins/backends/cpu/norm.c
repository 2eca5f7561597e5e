/* Batch normalization with its residual, activation and pooling: one pass over x for the
 * statistics, and one for everything else. */
#include "norm.h"

#include "queue.h"

#include <math.h>
#include <string.h>

static rn_room room(rn_backend *backend, const void *arguments)
{
    const rn_batch_norm *op = arguments;
    const size_t pooled = op->has_pool ? (size_t)rn_volume(op->out) : 0;
    const size_t floats = (size_t)(rn_splits(op) * record_size(op)) + pooled;
    const size_t scratch =
        (size_t)sums_scratch(summation_of(op, op->in), backend->threads) * sizeof(float);
    const size_t gates =
        keeps_gates(op) ? (size_t)(rn_positions(op->in) * divide_up(op->in.c, LANES)) : 0;

    return (rn_room){floats * sizeof(float) + pooled + gates * sizeof(uint16_t), scratch, scratch};
}

void run_norm_pass(const rn_batch_norm *op, norm_pass *pass, int64_t each, int threads)
{
    const int workers = workers_for(rn_volume(op->in), threads);
    const int64_t splits = rn_splits(op), count = op->in.n * each;
    const int64_t stretch = splits == 1 ? count : each;
    work_queue queue;

    open_queue(&queue, count, workers);
    EACH_WORKER(worker, workers) {
        EACH_CLAIM(mine, &queue, worker)
            for (int64_t first = mine.first, end; first < mine.end; first = end) {
                end = least(mine.end, (first / stretch + 1) * stretch);
                pass(op, first / stretch % splits, (span){first, end});
            }
        finish_streaming();
    }
}

void share_sums(const rn_batch_norm *op)
{
    const summation job = summation_of(op, op->in);

    for (int64_t split = 0; split < job.splits; split++)
        *sums_of(job, split).count = (double)rows_of_split(op->in, split, job.splits).count;
    rn_combine(op->across, op->scratch, sums_size(job), RN_SUM);
}

/* Measuring from a value near the mean keeps the variance from cancelling away. */
static void estimate_mean(const rn_batch_norm *op, int64_t split)
{
    const split_rows rows = rows_of_split(op->in, split, rn_splits(op));
    const int64_t channels = op->in.c, samples = least(divide_up(rows.count, 64), 7);
    float *estimate = record_of(op, split).mean;

    memset(estimate, 0, (size_t)round_up(channels, LANES) * sizeof *estimate);
    for (int64_t i = 0; i < samples; i++) {
        const float *x =
            op->x.f32 + row_in_batch(rows, (2 * i + 1) * rows.count / (2 * samples)) * channels;

        for (int64_t c = 0; c < channels; c += LANES)
            accumulate(estimate + c, load_some(x + c, channels - c) / (float)samples);
    }
}

static void add_moments(const void *norm, int64_t split, span rows, float *sums, float *squares)
{
    const rn_batch_norm *op = norm;
    const int64_t channels = op->in.c;
    const float *estimate = record_of(op, split).mean, *x = op->x.f32 + rows.first * channels;

    for (int64_t row = rows.first; row < rows.end; row++, x += channels)
        for (int64_t c = 0; c < channels; c += LANES) {
            const vector deviation = load_some(x + c, channels - c) - load(estimate + c);

            fetch_ahead(x + c);
            accumulate(sums + c, deviation);
            accumulate(squares + c, deviation * deviation);
        }
}

/* Other ranks have other estimates, so shared sums are measured from zero. Doubles can bear it. */
static void forget_estimate(const rn_batch_norm *op, int64_t split)
{
    const channel_sums sums = split_sums(op, split);
    const float *estimate = record_of(op, split).mean;
    const double count = (double)rows_of_split(op->in, split, rn_splits(op)).count;

#pragma omp simd
    for (int64_t c = 0; c < op->in.c; c++) {
        sums.second[c] += estimate[c] * (2 * sums.first[c] + count * estimate[c]);
        sums.first[c] += count * estimate[c];
    }
}

static void settle_split(const rn_batch_norm *op, int64_t split)
{
    const channel_sums sums = split_sums(op, split);
    const norm_record record = record_of(op, split);
    const double count = *sums.count;

    if (count == 0)
        return;
    const double share = 1 / count;
    const float unbiased = count > 1 ? (float)(count / (count - 1)) : 1;
    const float eps = op->eps, momentum = op->momentum, *weight = op->weight;
    float *means = op->splits > 1 ? op->split_mean + split * op->in.c : op->running_mean;
    float *variances = op->splits > 1 ? op->split_var + split * op->in.c : op->running_var;

#pragma omp simd
    for (int64_t c = 0; c < op->in.c; c++) {
        const double mean = sums.first[c] * share;
        /* Rounding can leave it just under zero. */
        const float variance = fabsf((float)(sums.second[c] * share - mean * mean));

        record.mean[c] = (float)mean;
        record.inverse_std[c] = 1 / sqrtf(variance + eps);
        record.scale[c] = weight[c] * record.inverse_std[c];
        means[c] = (1 - momentum) * means[c] + momentum * record.mean[c];
        variances[c] = (1 - momentum) * variances[c] + momentum * unbiased * variance;
    }
}

static void aggregate_splits(const rn_batch_norm *op)
{
    const int64_t channels = op->in.c, size = op->splits * channels;

    for (int64_t c = 0; c < channels; c += LANES) {
        const int64_t left = channels - c;
        vector mean = {0}, variance = {0};

        for (int64_t i = c; i < size; i += channels)
            mean += load_some(op->split_mean + i, left);
        mean /= (float)op->splits;
        for (int64_t i = c; i < size; i += channels) {
            const vector deviation = load_some(op->split_mean + i, left) - mean;

            variance += load_some(op->split_var + i, left) + deviation * deviation;
        }
        store_some(op->running_mean + c, mean, left);
        store_some(op->running_var + c, variance / (float)op->splits, left);
    }
}

static void use_batch_statistics(const rn_batch_norm *op, int threads)
{
    const int64_t splits = rn_splits(op);

    for (int64_t split = 0; split < splits; split++)
        estimate_mean(op, split);
    sum_channels(summation_of(op, op->in), add_moments, op, threads);
    for (int64_t split = 0; split < splits; split++)
        forget_estimate(op, split);
    share_sums(op);
    for (int64_t split = 0; split < splits; split++)
        settle_split(op, split);
    if (splits > 1)
        aggregate_splits(op);
}

static void use_running_statistics(const rn_batch_norm *op)
{
    const norm_record record = record_of(op, 0);

#pragma omp simd
    for (int64_t c = 0; c < op->in.c; c++) {
        record.mean[c] = op->running_mean[c];
        record.inverse_std[c] = 1 / sqrtf(op->running_var[c] + op->eps);
        record.scale[c] = op->weight[c] * record.inverse_std[c];
    }
}

INLINE void normalize_with(int32_t function, const rn_batch_norm *shared, int64_t split, span rows)
{
    const rn_batch_norm op = *shared;
    const affine map = affine_of(shared, split);
    const int64_t channels = op.in.c;
    const bool streams = streams_result(shared);
    uint16_t *gates = keeps_gates(shared) ? gates_of(shared, rows.first) : NULL;

    for (int64_t row = rows.first; row < rows.end; row++)
        for (int64_t c = 0; c < channels; c += LANES) {
            const int64_t i = row * channels + c, left = channels - c;
            vector y = apply(map, stream_some(op.x.f32 + i, left), c, left);

            if (op.residual.f32)
                y += stream_some(op.residual.f32 + i, left);
            if (function == RN_RELU && gates)
                *gates++ = closed_gates(y);
            store_result(op.y.f32 + i, activate(function, y), left, streams);
        }
}

static void normalize(const rn_batch_norm *op, int64_t split, span rows)
{
    WITH_FUNCTION(op->activation, normalize_with, op, split, rows);
}

static void normalize_and_pool(const rn_batch_norm *op, int64_t split, span lines)
{
    const rn_pool pooling = pooling_of(op);

    (pools_quads(&pooling) ? pool_rectified_quads
                           : pool_rectified)(&pooling, lines, affine_of(op, split), chosen_of(op));
}

static void norm_forward(rn_backend *backend, const void *arguments)
{
    const rn_batch_norm *op = arguments;

    if (!op->replay && op->training)
        use_batch_statistics(op, backend->threads);
    else if (!op->replay)
        use_running_statistics(op);
    if (op->has_pool)
        run_norm_pass(op, normalize_and_pool, op->out.t * op->out.h, backend->threads);
    else
        run_norm_pass(op, normalize, op->in.t * op->in.h * op->in.w, backend->threads);
}

RN_KERNEL(batch_norm, RN_F32, .room = room, .forward = norm_forward, .backward = norm_backward);
