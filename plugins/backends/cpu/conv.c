/* Chooses a convolution's algorithms from its shapes, and runs them. */
#include "conv.h"
#include "queue.h"
#include "sums.h"

#include <string.h>

enum {
    FEW_CHANNELS = 16,  /* with fewer, a product over the channels alone is too short to be fast */
    FEW_POSITIONS = 96, /* with fewer, transforming the weights costs more than it saves */
    FEW_DOTS = 4,       /* with no more positions, so does packing them */
};

typedef struct algorithm {
    const pass_method *forward, *backward;
    const gradient_method *gradient;
} algorithm;

static bool suits_winograd(const rn_conv *op)
{
    const int64_t *kernel = op->window.kernel, *stride = op->window.stride;

    return op->groups == 1 && kernel[1] == 3 && kernel[2] == 3 &&
           stride[0] * stride[1] * stride[2] == 1 && least(op->in.c, op->out.c) >= FEW_CHANNELS &&
           least(op->out.h, op->out.w) >= 3 && rn_positions(op->out) >= FEW_POSITIONS;
}

static bool suits_dots(const rn_conv *op)
{
    return op->groups == 1 && rn_is_pointwise(&op->window) && rn_positions(op->out) <= FEW_DOTS;
}

static algorithm algorithm_for(const rn_conv *op, int workers)
{
    if (suits_wide(op, workers))
        return (algorithm){&wide_pass, &wide_pass, &wide_gradient};
    if (suits_winograd(op))
        return (algorithm){&winograd_pass, &winograd_pass, &winograd_gradient};
    if (suits_dots(op))
        return (algorithm){&dots_pass, &taps_pass, &taps_gradient};
    if (suits_stem_winograd(op))
        return (algorithm){&stem_winograd_pass, &taps_pass, &stem_winograd_gradient};
    if (op->groups == 1 && op->in.c < FEW_CHANNELS && op->out.c % LANES == 0)
        return (algorithm){&stem_pass, &taps_pass, &stem_gradient};
    if (op->groups == op->in.c && op->groups == op->out.c)
        return (algorithm){&depthwise_pass, &depthwise_pass, &depthwise_gradient};
    return (algorithm){&taps_pass, &taps_pass, &taps_gradient};
}

static conv_pass pass_of(const rn_conv *op, bool backward, int workers)
{
    if (backward)
        return (conv_pass){op,         true,       op->out,       op->in,
                           op->dy.f32, op->dx.f32, op->add_to_dx, workers};
    return (conv_pass){op, false, op->in, op->out, op->x.f32, op->y.f32, op->bias != NULL, workers};
}

static int64_t forward_floats(const rn_conv *op, int workers)
{
    const conv_pass pass = pass_of(op, false, workers);

    return round_up(algorithm_for(op, workers).forward->scratch(&pass), CACHE_LINE);
}

static void find_y(const rn_conv *op, int workers)
{
    const pass_method *method = algorithm_for(op, workers).forward;
    const conv_pass pass = pass_of(op, false, workers);
    const int64_t each = forward_floats(op, workers);
    work_queue queue;

    open_queue(&queue, method->units(&pass), workers);
    EACH_WORKER(worker, workers)
        EACH_CLAIM(units, &queue, worker)
            method->run(&pass, units, (float *)op->scratch + worker * each);
}

/* The scratch memory holds each worker's own, then a spare gradient for every part but the first.
 */
typedef struct backward_plan {
    algorithm algorithm;
    conv_pass pass;
    int64_t blocks, parts, weights; /* of the weights' gradient */
    int64_t each, spare_floats;
} backward_plan;

static backward_plan plan_backward(const rn_conv *op, int workers)
{
    backward_plan plan = {algorithm_for(op, workers), pass_of(op, true, workers),
                          .weights = op->out.c * rn_taps(&op->window) * (op->in.c / op->groups)};

    plan.blocks = plan.algorithm.gradient->blocks(op);
    plan.parts = parts_for(plan.blocks, 1, lines_in(op->out), workers);
    plan.spare_floats = (plan.parts - 1) * plan.weights;
    plan.each = round_up(
        most(plan.algorithm.gradient->scratch(op), plan.algorithm.backward->scratch(&plan.pass)),
        CACHE_LINE);
    return plan;
}

static float *spares_of(const backward_plan *plan)
{
    return (float *)plan->pass.op->scratch + plan->pass.workers * plan->each;
}

static void clear_spares(const backward_plan *plan)
{
    const int workers = workers_for(plan->spare_floats, plan->pass.workers);

    EACH_WORKER(worker, workers) {
        const span mine = part_of(plan->spare_floats, worker, workers);

        memset(spares_of(plan) + mine.first, 0, (size_t)length(mine) * sizeof(float));
    }
}

static void add_spares(const backward_plan *plan)
{
    const int workers = workers_for(plan->spare_floats, plan->pass.workers);
    const float *spares = spares_of(plan);
    float *dweight = plan->pass.op->dweight;

    EACH_WORKER(worker, workers) {
        const span mine = part_of(plan->weights, worker, workers);

        for (const float *spare = spares; spare < spares + plan->spare_floats;
             spare += plan->weights)
            for (int64_t i = mine.first; i < mine.end; i += LANES)
                add_some(dweight + i, load_some(spare + i, mine.end - i), mine.end - i);
    }
}

static void add_to_weight_gradient(const backward_plan *plan, span tasks, float *scratch)
{
    const rn_conv *op = plan->pass.op;

    for (int64_t task = tasks.first; task < tasks.end; task++) {
        const int64_t part = task / plan->blocks;

        plan->algorithm.gradient->run(
            op, task % plan->blocks, part, plan->parts,
            part == 0 ? op->dweight : spares_of(plan) + (part - 1) * plan->weights, scratch);
    }
}

/* No worker waits between the two, so the finer work on dx evens out the coarse work on dweight. */
static void find_gradients(const rn_conv *op, int workers)
{
    const backward_plan plan = plan_backward(op, workers);
    work_queue for_dweight, for_dx;

    open_queue(&for_dweight, op->dweight ? plan.blocks * plan.parts : 0, workers);
    open_queue(&for_dx, op->dx.f32 ? plan.algorithm.backward->units(&plan.pass) : 0, workers);
    if (op->dweight)
        clear_spares(&plan);
    EACH_WORKER(worker, workers) {
        float *scratch = (float *)op->scratch + worker * plan.each;

        EACH_CLAIM(tasks, &for_dweight, worker)
            add_to_weight_gradient(&plan, tasks, scratch);
        EACH_CLAIM(units, &for_dx, worker)
            plan.algorithm.backward->run(&plan.pass, units, scratch);
    }
    if (op->dweight)
        add_spares(&plan);
}

static void sum_dy(const void *conv, int64_t split, span rows, float *sums, float *unused)
{
    const rn_conv *op = conv;
    const int64_t channels = op->out.c;

    (void)split, (void)unused;
    for (int64_t row = rows.first; row < rows.end; row++)
        for (int64_t c = 0; c < channels; c += LANES)
            accumulate(sums + c, load_some(op->dy.f32 + row * channels + c, channels - c));
}

static void add_bias_gradient(const rn_conv *op, int threads)
{
    const summation job = {op->out, 1, op->scratch};
    const channel_sums sums = sums_of(job, 0);

    sum_channels(job, sum_dy, op, threads);
    for (int64_t c = 0; c < op->out.c; c++)
        op->dbias[c] += (float)sums.first[c];
}

static void fill_with_bias(const rn_conv *op, int workers)
{
    EACH_WORKER(worker, workers) {
        const span rows = part_of(rn_positions(op->out), worker, workers);

        for (int64_t row = rows.first; row < rows.end; row++)
            memcpy(op->y.f32 + row * op->out.c, op->bias, (size_t)op->out.c * sizeof *op->y.f32);
    }
}

rn_room conv_room(rn_backend *backend, const void *arguments)
{
    const rn_conv *op = arguments;
    const int workers = backend->threads;
    const backward_plan plan = plan_backward(op, workers);
    const int64_t backward_floats = most(workers * plan.each + plan.spare_floats,
                                         sums_scratch((summation){op->out, 1, NULL}, workers));

    return (rn_room){.forward_scratch =
                         (size_t)(workers * forward_floats(op, workers)) * sizeof(float),
                     .backward_scratch = (size_t)backward_floats * sizeof(float)};
}

void conv_forward(rn_backend *backend, const void *arguments)
{
    const rn_conv *op = arguments;

    if (op->bias)
        fill_with_bias(op, backend->threads);
    find_y(op, backend->threads);
}

void conv_backward(rn_backend *backend, const void *arguments)
{
    const rn_conv *op = arguments;

    if (op->dbias)
        add_bias_gradient(op, backend->threads);
    find_gradients(op, backend->threads);
}

RN_KERNEL(conv, RN_F32, .room = conv_room, .forward = conv_forward, .backward = conv_backward);
