/* Chooses a convolution's algorithms from its shapes, and runs them. */
#include "conv.h"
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
    if (op->groups == 1 && op->in.c < FEW_CHANNELS && op->out.c % LANES == 0)
        return (algorithm){&stem_pass, &taps_pass, &stem_gradient};
    if (op->groups == op->in.c && op->groups == op->out.c)
        return (algorithm){&depthwise_pass, &depthwise_pass, &depthwise_gradient};
    return (algorithm){&taps_pass, &taps_pass, &taps_gradient};
}

static const pass_method *pass_method_for(const conv_pass *pass, int workers)
{
    const algorithm chosen = algorithm_for(pass->op, workers);

    return pass->backward ? chosen.backward : chosen.forward;
}

static conv_pass pass_of(const rn_conv *op, bool backward)
{
    if (backward)
        return (conv_pass){op, true, op->out, op->in, op->dy.f32, op->dx.f32, op->add_to_dx};
    return (conv_pass){op, false, op->in, op->out, op->x.f32, op->y.f32, op->bias != NULL};
}

static int64_t pass_scratch(const conv_pass *pass, int workers)
{
    return round_up(pass_method_for(pass, workers)->scratch(pass), CACHE_LINE);
}

static void run_pass(const rn_conv *op, bool backward, int workers)
{
    const conv_pass pass = pass_of(op, backward);
    const int64_t each = pass_scratch(&pass, workers);

    EACH_WORKER(worker, workers)
        pass_method_for(&pass, workers)
            ->run(&pass, worker, workers, (float *)op->scratch + worker * each);
}

/* The scratch memory holds each worker's own, then a gradient for every part but the first. */
typedef struct gradient_plan {
    const gradient_method *method;
    int64_t blocks, parts, weights, each;
} gradient_plan;

static gradient_plan plan_gradient(const rn_conv *op, int workers)
{
    const gradient_method *method = algorithm_for(op, workers).gradient;
    const int64_t blocks = method->blocks(op);

    return (gradient_plan){.method = method,
                           .blocks = blocks,
                           .parts = parts_for(blocks, 1, lines_in(op->out), workers),
                           .weights = op->out.c * rn_taps(&op->window) * (op->in.c / op->groups),
                           .each = round_up(method->scratch(op), CACHE_LINE)};
}

static void add_weight_gradient(const rn_conv *op, int workers)
{
    const gradient_plan plan = plan_gradient(op, workers);
    float *scratch = op->scratch, *spares = scratch + workers * plan.each;
    const int64_t spare_floats = (plan.parts - 1) * plan.weights;
    const int helpers = workers_for(spare_floats, workers);

    EACH_WORKER(worker, helpers) {
        const span mine = part_of(spare_floats, worker, helpers);

        memset(spares + mine.first, 0, (size_t)length(mine) * sizeof *spares);
    }
    EACH_WORKER(worker, workers) {
        const span tasks = part_of(plan.blocks * plan.parts, worker, workers);

        for (int64_t task = tasks.first; task < tasks.end; task++) {
            const int64_t part = task / plan.blocks;

            plan.method->run(op, task % plan.blocks, part, plan.parts,
                             part == 0 ? op->dweight : spares + (part - 1) * plan.weights,
                             scratch + worker * plan.each);
        }
    }
    EACH_WORKER(worker, helpers) {
        const span mine = part_of(plan.weights, worker, helpers);

        for (const float *spare = spares; spare < spares + spare_floats; spare += plan.weights)
            for (int64_t i = mine.first; i < mine.end; i += LANES)
                add_some(op->dweight + i, load_some(spare + i, mine.end - i), mine.end - i);
    }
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

static size_t scratch_bytes(const rn_conv *op, bool backward, int workers)
{
    const conv_pass pass = pass_of(op, backward);
    int64_t floats = workers * pass_scratch(&pass, workers);

    if (backward) {
        const gradient_plan plan = plan_gradient(op, workers);

        floats = most(floats, workers * plan.each + (plan.parts - 1) * plan.weights);
        floats = most(floats, sums_scratch((summation){op->out, 1, NULL}, workers));
    }
    return (size_t)floats * sizeof(float);
}

rn_room conv_room(rn_backend *backend, const void *op)
{
    return (rn_room){.forward_scratch = scratch_bytes(op, false, backend->threads),
                     .backward_scratch = scratch_bytes(op, true, backend->threads)};
}

void conv_forward(rn_backend *backend, const void *arguments)
{
    const rn_conv *op = arguments;

    if (op->bias)
        fill_with_bias(op, backend->threads);
    run_pass(op, false, backend->threads);
}

void conv_backward(rn_backend *backend, const void *arguments)
{
    const rn_conv *op = arguments;

    if (op->dbias)
        add_bias_gradient(op, backend->threads);
    if (op->dweight)
        add_weight_gradient(op, backend->threads);
    if (op->dx.f32)
        run_pass(op, true, backend->threads);
}

RN_KERNEL(conv, RN_F32, .room = conv_room, .forward = conv_forward, .backward = conv_backward);
