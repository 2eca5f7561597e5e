/* The optimizer: one pass to measure the gradient, and one to clip it, step and zero it. */
#include "plugins/operations/update.h"
#include "kernels.h"

#include <math.h>

enum { MAX_WORKERS = 256, RUN = 4096 /* values whose squares are summed as floats */ };

static span share_of(const rn_segment *segment, int worker, int workers)
{
    const span part = aligned_part_of(segment->count, CACHE_LINE, worker, workers);

    return (span){segment->first + part.first, segment->first + part.end};
}

static double sum_of_squares(const float *values, span range)
{
    double total = 0;

    for (int64_t first = range.first; first < range.end; first += RUN) {
        const int64_t end = least(first + RUN, range.end);
        vector squares = {0};

        for (int64_t i = first; i < end; i += LANES) {
            const vector value = stream_some(values + i, end - i);

            squares += value * value;
        }
        total += sum_of_lanes(squares);
    }
    return total;
}

static double squared_norm(const rn_update *op, int workers)
{
    double shares[MAX_WORKERS], total = 0;

    EACH_WORKER(worker, workers) {
        double mine = 0;

        for (int64_t i = 0; i < op->segment_count; i++)
            if (!op->segments[i].is_copy)
                mine += sum_of_squares(op->gradients, share_of(&op->segments[i], worker, workers));
        shares[worker] = mine;
    }
    for (int worker = 0; worker < workers; worker++)
        total += shares[worker];
    return total;
}

static void step_sgd(const rn_update *op, const rn_segment *segment, span range, float clip)
{
    const float rate = (float)(op->rate * segment->rate_factor), decay = segment->weight_decay;
    const float momentum = (float)op->momentum;
    const bool nesterov = op->nesterov;
    float *weights = op->weights, *gradients = op->gradients, *velocities = op->first_moment;

    for (int64_t i = range.first; i < range.end; i += LANES) {
        const int64_t left = range.end - i;
        const vector weight = stream_some(weights + i, left);
        vector direction = clip * stream_some(gradients + i, left) + decay * weight;

        if (momentum != 0) {
            const vector velocity = momentum * stream_some(velocities + i, left) + direction;

            store_some(velocities + i, velocity, left);
            direction = nesterov ? direction + momentum * velocity : velocity;
        }
        store_some(weights + i, weight - rate * direction, left);
        store_some(gradients + i, splat(0), left);
    }
}

static void step_adamw(const rn_update *op, const rn_segment *segment, span range, float clip)
{
    const double rate = op->rate * segment->rate_factor,
                 number = (double)(op->number - segment->missed);
    const float kept = (float)(1 - rate * segment->weight_decay), eps = (float)op->eps;
    const float step = (float)(rate / (1 - pow(op->beta1, number)));
    const float correction = (float)(1 / sqrt(1 - pow(op->beta2, number)));
    const float new_first = (float)(1 - op->beta1), new_second = (float)(1 - op->beta2);
    float *weights = op->weights, *gradients = op->gradients;
    float *first = op->first_moment, *second = op->second_moment;

#pragma omp simd
    for (int64_t i = range.first; i < range.end; i++) {
        const float gradient = clip * gradients[i];

        first[i] += new_first * (gradient - first[i]);
        second[i] += new_second * (gradient * gradient - second[i]);
        weights[i] = kept * weights[i] - step * first[i] / (sqrtf(second[i]) * correction + eps);
        gradients[i] = 0;
    }
}

static void update(rn_backend *backend, const void *arguments)
{
    const rn_update *op = arguments;
    const int workers = (int)least(backend->threads, MAX_WORKERS);
    double clip;

    if (!rn_judge_gradient(op, squared_norm(op, workers), &clip))
        return;
    EACH_WORKER(worker, workers)
        for (const rn_segment *s = op->segments; s < op->segments + op->segment_count; s++)
            (op->optimizer == RN_ADAMW ? step_adamw : step_sgd)(op, s, share_of(s, worker, workers),
                                                                (float)clip);
}

RN_KERNEL(update, RN_F32, .forward = update);
