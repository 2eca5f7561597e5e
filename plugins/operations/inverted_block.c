/* The reference runs the parts' own reference loops, one step after the other.
 *
 * `saved` holds each step's output and what the step saves. `scratch` holds the gradient of each
 * output, and each step's scratch memory. */
#include "inverted_block.h"

#include "binary.h"
#include "trial/trial.h"

static int64_t weight_count(const rn_conv *conv)
{
    return conv->groups ? conv->out.c * rn_taps(&conv->window) * (conv->in.c / conv->groups) : 0;
}

/* clang-format off */
#define WEIGHT(part) \
    {#part ".weight", RN_WEIGHT, &op->part.weight, weight_count(&op->part), .gradient = &op->part.dweight}
#define BIAS(part) \
    {#part ".bias", RN_WEIGHT, &op->part.bias, op->part.out.c, &op->part.dbias, .dtype = RN_F32}
#define NORM(part) \
    {#part ".weight", RN_WEIGHT, &op->part.weight, op->part.out.c, &op->part.dweight, .dtype = RN_F32}, \
    BIAS(part), \
    {#part ".running_mean", RN_STATE, &op->part.running_mean, op->part.out.c, .dtype = RN_F32}, \
    {#part ".running_var", RN_STATE, &op->part.running_var, op->part.out.c, .dtype = RN_F32}
/* clang-format on */

static rn_operands operands(void *arguments)
{
    rn_inverted_block *op = arguments;

    return (rn_operands){
        .items = {
            {"x", RN_INPUT, &op->x, rn_volume(rn_block_input(op)), &op->dx, .kept = true,
             .adds = &op->add_to_dx},
            WEIGHT(expand),
            NORM(norm1),
            WEIGHT(filter),
            NORM(norm2),
            WEIGHT(squeeze),
            BIAS(squeeze),
            WEIGHT(excite),
            BIAS(excite),
            WEIGHT(project),
            {"y", RN_OUTPUT, &op->y, rn_volume(op->project.out), .gradient = &op->dy},
            {"saved", RN_SAVED, .field = &op->saved},
            {"scratch", RN_SCRATCH, .field = &op->scratch},
        }};
}

static double flops(const void *arguments)
{
    const rn_inverted_block *op = arguments;
    const rn_conv *parts[] = {&op->expand, &op->filter, &op->squeeze, &op->excite, &op->project};
    double sum = 0;

    for (int i = 0; i < 5; i++)
        sum += 2 * (double)rn_positions(parts[i]->out) * (double)weight_count(parts[i]);
    return sum;
}

enum { MAX_STEPS = 11 };

typedef struct step {
    const rn_operation *operation;
    void *arguments;
    float *y, *dy;
} step;

/* The steps, bound to their memory. Where the block has none yet, it is only measured. */
typedef struct chain {
    rn_inverted_block op;
    rn_pool mean;
    rn_activation squeezed, gate;
    rn_binary gated;
    step input, steps[MAX_STEPS];
    int count;
    size_t saved, scratch; /* the bytes used */
} chain;

static void *take(void *memory, size_t *used, size_t bytes)
{
    const size_t offset = *used;

    *used += (bytes + 63) / 64 * 64;
    return memory && bytes ? (char *)memory + offset : NULL;
}

/* The step reads the one before it, and then `other`. */
static step add_step(chain *c, const rn_operation *operation, void *arguments, const step *other)
{
    const rn_operands operands = operation->operands(arguments);
    const rn_room room =
        operation->reference.room ? operation->reference.room(NULL, arguments) : (rn_room){0};
    const step *source = c->count ? &c->steps[c->count - 1] : &c->input;
    step added = {.operation = operation, .arguments = arguments};

    EACH_OPERAND(operand, operands)
        if (operand->role == RN_INPUT && source) {
            rn_set_pointer(operand->field, source->y);
            rn_set_pointer(operand->gradient, source->dy);
            source = other;
        } else if (operand->role == RN_OUTPUT) {
            const size_t bytes = (size_t)operand->count * sizeof(float);

            rn_set_pointer(operand->field, added.y = take(c->op.saved, &c->saved, bytes));
            rn_set_pointer(operand->gradient, added.dy = take(c->op.scratch, &c->scratch, bytes));
        } else if (operand->role == RN_SAVED)
            rn_set_pointer(operand->field, take(c->op.saved, &c->saved, room.saved));
        else if (operand->role == RN_SCRATCH)
            rn_set_pointer(operand->field, take(c->op.scratch, &c->scratch,
                                                room.forward_scratch + room.backward_scratch));
    return c->steps[c->count++] = added;
}

/* `a` gets a gradient from both the mean and the product, and the first comes by way of `spare`. */
static void add_gate(chain *c, const step *a)
{
    rn_inverted_block *op = &c->op;
    const rn_extent whole = op->filter.out, means = op->squeeze.in;
    const rn_window image = {{whole.t, whole.h, whole.w}, {whole.t, whole.h, whole.w}, {0}};

    c->mean = (rn_pool){whole, means, image, .average = true};
    c->squeezed = (rn_activation){rn_volume(op->squeeze.out), .function = op->squeeze_function};
    c->gate = (rn_activation){rn_volume(means), .function = op->gate_function};
    c->gated = (rn_binary){means, whole, whole, .multiplies = true};
    add_step(c, &rn_pool_operation, &c->mean, NULL);
    add_step(c, &rn_conv_operation, &op->squeeze, NULL);
    add_step(c, &rn_activation_operation, &c->squeezed, NULL);
    add_step(c, &rn_conv_operation, &op->excite, NULL);
    add_step(c, &rn_activation_operation, &c->gate, NULL);
    add_step(c, &rn_binary_operation, &c->gated, a);
    c->mean.dx.f32 = take(op->scratch, &c->scratch, (size_t)rn_volume(whole) * sizeof(float));
}

static void link_steps(chain *c, const rn_inverted_block *block)
{
    rn_inverted_block *op = &c->op;

    *c = (chain){.op = *block, .input = {.y = (float *)block->x.f32, .dy = block->dx.f32}};
    if (op->expands) {
        add_step(c, &rn_conv_operation, &op->expand, NULL);
        add_step(c, &rn_batch_norm_operation, &op->norm1, NULL);
    }
    add_step(c, &rn_conv_operation, &op->filter, NULL);
    const step a = add_step(c, &rn_batch_norm_operation, &op->norm2, NULL);

    if (op->gates)
        add_gate(c, &a);
    add_step(c, &rn_conv_operation, &op->project, NULL);
    (op->expands ? &op->expand : &op->filter)->add_to_dx = op->add_to_dx;
    op->project.y = op->y;
    op->project.dy = op->dy;
}

static rn_room room(rn_backend *backend, const void *arguments)
{
    chain c;

    (void)backend;
    link_steps(&c, arguments);
    return (rn_room){c.saved, c.scratch, c.scratch};
}

static void forward(rn_backend *backend, const void *arguments)
{
    chain c;

    link_steps(&c, arguments);
    for (const step *s = c.steps; s < c.steps + c.count; s++)
        s->operation->reference.forward(backend, s->arguments);
}

static void backward(rn_backend *backend, const void *arguments)
{
    chain c;

    link_steps(&c, arguments);
    for (int i = c.count; i-- > 0;) {
        c.steps[i].operation->reference.backward(backend, c.steps[i].arguments);
        for (int64_t k = 0; c.steps[i].arguments == &c.mean && k < rn_volume(c.mean.in); k++)
            c.gated.db.f32[k] += c.mean.dx.f32[k];
    }
}

/* ---- Cases ---- */

typedef struct block_shape {
    rn_extent in;
    int64_t wide, outputs, side, stride; /* with no `wide`, it does not expand */
    int64_t squeezed;                    /* with none, it has no gate */
    int32_t function;
} block_shape;

static rn_conv pointwise(rn_extent in, int64_t outputs)
{
    const rn_window one = {{1, 1, 1}, {1, 1, 1}, {0}};

    return (rn_conv){in, extent_after(in, &one, outputs), one, .groups = 1};
}

static rn_batch_norm norm_of(trial *t, rn_extent in, int32_t function, bool training)
{
    return (rn_batch_norm){in,
                           in,
                           .training = training,
                           .eps = 1e-2f,
                           .momentum = 0.1f,
                           .activation = function,
                           .running_mean = noise(t, "running_mean", in.c),
                           .running_var = uniform(t, "running_var", in.c, 4, 9)};
}

static void add_gate_of(trial *t, rn_inverted_block *op, int64_t squeezed)
{
    const rn_extent whole = op->filter.out;
    const double spread = 1 / sqrt((double)whole.c);

    op->gates = true;
    op->squeeze = pointwise((rn_extent){whole.n, 1, 1, 1, whole.c}, squeezed);
    op->excite = pointwise(op->squeeze.out, whole.c);
    op->squeeze.weight.f32 = uniform(t, "squeeze.weight", whole.c * squeezed, -spread, spread);
    op->squeeze_function = toss(t) ? RN_RELU : RN_SILU;
    op->gate_function = toss(t) ? RN_HARD_SIGMOID : RN_SIGMOID;
}

/* Flags for the norms that use their running statistics, and for there being no backward pass. */
enum { FIRST_FROZEN = 1, SECOND_FROZEN = 2, INFERENCE = 4 | FIRST_FROZEN | SECOND_FROZEN };

static void try_block(trial *t, block_shape s, int64_t frozen)
{
    const rn_window window = {
        {1, s.side, s.side}, {1, s.stride, s.stride}, {0, s.side / 2, s.side / 2}};
    rn_inverted_block op = {.expands = s.wide > 0, .backward_follows = frozen != INFERENCE};
    rn_extent wide = s.in;

    set_subject(t, "%d x %dx%d, %d > %d > %d channels, %dx%d / %d, gate %d, function %d, frozen %d",
                (int)s.in.n, (int)s.in.h, (int)s.in.w, (int)s.in.c, (int)s.wide, (int)s.outputs,
                (int)s.side, (int)s.side, (int)s.stride, (int)s.squeezed, s.function, (int)frozen);
    if (op.expands) {
        op.expand = pointwise(s.in, s.wide);
        wide = op.expand.out;
        op.norm1 = norm_of(t, wide, s.function, !(frozen & FIRST_FROZEN));
    }
    op.filter = (rn_conv){wide, extent_after(wide, &window, wide.c), window, .groups = wide.c};
    op.norm2 = norm_of(t, op.filter.out, s.function, !(frozen & SECOND_FROZEN));
    if (s.squeezed)
        add_gate_of(t, &op, s.squeezed);
    op.project = pointwise(op.filter.out, s.outputs);
    op.x.f32 = uniform(t, "x", rn_volume(s.in), -0.5, 1.5);
    (op.backward_follows ? try_both_passes : try_forward)(t, &op);
}

static void any_block(trial *t)
{
    block_shape s = {.in = {.t = 1}};

    s.in.n = pick(t, 2, 5);
    s.in.h = pick(t, 3, 9);
    s.in.w = pick(t, 3, 16);
    s.in.c = pick(t, 2, 50);
    s.wide = t->number % 4 ? pick(t, 2, 60) : 0;
    s.outputs = pick(t, 1, 50);
    s.side = 1 + 2 * pick(t, 1, 3);
    s.stride = pick(t, 1, 2);
    s.squeezed = toss(t) ? pick(t, 1, 20) : 0;
    s.function = (int32_t)pick(t, RN_RELU, RN_HARD_SIGMOID);
    try_block(t, s, t->number % 3 ? 0 : t->number % 9 ? pick(t, 1, 3) : INFERENCE);
}

/* Sizes at which fast kernels take several bands, groups of samples or slabs of channels. Among so
 * many values some would lie within rounding of a kink, so the function is smooth. */
static const block_shape larger[] = {
    {{1, 1, 61, 45, 5}, 52, 7, 3, 2, 4, RN_SILU},    {{1, 1, 47, 50, 3}, 18, 9, 5, 1, 0, RN_SILU},
    {{2, 1, 53, 41, 17}, 0, 6, 5, 2, 3, RN_SILU},    {{11, 1, 5, 5, 49}, 110, 18, 3, 1, 5, RN_SILU},
    {{3, 1, 3, 3, 170}, 200, 165, 3, 1, 0, RN_SILU},
};

static void larger_block(trial *t)
{
    t->wants_every_gradient = true;
    try_block(t, larger[t->number], 0);
}

/* Fast kernels take large images a few at a time. */
static void block_in_inference(trial *t)
{
    try_block(t,
              (block_shape){{7, 1, 17, 18, 5},
                            20 * (t->number % 2),
                            6,
                            3,
                            1 + t->number % 2,
                            t->number / 2 * 3,
                            RN_SILU},
              INFERENCE);
}

static const block_shape of_models[] = {
    {{16, 1, 112, 112, 32}, 0, 16, 3, 1, 8, RN_SILU},
    {{16, 1, 112, 112, 16}, 96, 24, 3, 2, 4, RN_SILU},
    {{16, 1, 56, 56, 24}, 144, 24, 3, 1, 6, RN_SILU},
    {{16, 1, 28, 28, 40}, 240, 40, 5, 1, 10, RN_SILU},
    {{16, 1, 14, 14, 112}, 672, 112, 5, 1, 28, RN_SILU},
    {{16, 1, 7, 7, 192}, 1152, 192, 5, 1, 48, RN_SILU},
    {{16, 1, 112, 112, 16}, 64, 24, 3, 2, 0, RN_RELU},
    {{16, 1, 56, 56, 24}, 72, 24, 3, 1, 0, RN_RELU},
    {{16, 1, 7, 7, 160}, 960, 160, 5, 1, 240, RN_HARD_SWISH},
};

static void block_of_a_model(trial *t)
{
    try_block(t, of_models[t->number], 0);
}

static const rn_cases cases[] = {
    {"inverted blocks", any_block, 36, false},
    {"larger inverted blocks", larger_block, sizeof larger / sizeof *larger, false},
    {"inverted blocks in inference", block_in_inference, 4, false},
    {"the blocks of EfficientNet and MobileNetV3", block_of_a_model,
     sizeof of_models / sizeof *of_models, true},
    {0},
};

RN_OPERATION(inverted_block, .operands = operands, .flops = flops, .cases = cases,
             .reference = {.room = room, .forward = forward, .backward = backward});
