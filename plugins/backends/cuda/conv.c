/* Convolution. cuDNN works on the operands where they lie, or else on copies in the scratch: in
 * bfloat16, where an address does not suit it, and for a result that is to be added. */
#include "plans.h"

typedef struct convolution {
    gpu *self;
    const rn_conv *op;
    const plan *plans[OPERANDS];
    void *copies[OPERANDS], *workspace;
    float *bias_strips;
    size_t scratch_bytes;
} convolution;

static bool is_short(const convolution *conv)
{
    return conv->self->settings.precision == BFLOAT16;
}

static int64_t count_of(const convolution *conv, operand which)
{
    return rn_volume(extent_of(conv->op, which));
}

static int64_t bias_strips_of(const rn_conv *op)
{
    return strips_for(rn_positions(op->out), quads_in(op->out.c));
}

static convolution lay_out(gpu *self, const rn_conv *op, bool backward, void *scratch)
{
    convolution conv = {.self = self, .op = op};
    carving block = {scratch, 0};
    int64_t workspace_bytes = 0;

    for (operand which = X; which < OPERANDS; which++) {
        const plan *plan = backward == (which != Y) ? plan_for(self, op, which) : NULL;

        if (plan && plan->workspace_bytes > workspace_bytes)
            workspace_bytes = plan->workspace_bytes;
        conv.plans[which] = plan;
        conv.copies[which] = carve(&block, count_of(&conv, which),
                                   is_short(&conv) ? sizeof(uint16_t) : sizeof(float));
    }
    conv.workspace = carve(&block, workspace_bytes, 1);
    conv.bias_strips = carve(&block, backward ? bias_strips_of(op) * op->out.c : 0, sizeof(float));
    conv.scratch_bytes = carved_bytes(block);
    return conv;
}

static rn_room room(rn_backend *backend, const void *arguments)
{
    const rn_conv *op = arguments;

    if (op->in.n == 0)
        return (rn_room){0};
    return (rn_room){.forward_scratch = lay_out(rn_state(backend), op, false, NULL).scratch_bytes,
                     .backward_scratch = lay_out(rn_state(backend), op, true, NULL).scratch_bytes};
}

static bool is_usable(const convolution *conv, const float *values)
{
    return !is_short(conv) && (uintptr_t)values % OPERAND_ALIGNMENT == 0;
}

static void *readable(const convolution *conv, operand which, const float *values)
{
    const conversion copy = {count_of(conv, which), values, conv->copies[which],
                             .to_short = is_short(conv)};

    if (is_usable(conv, values))
        return (void *)values;
    LAUNCH(conv->self, convert, quads_in(copy.count), &copy);
    return copy.to;
}

/* `operands` has the two that the pass reads. */
static void run_pass(const convolution *conv, void *operands[], operand which, float *result,
                     bool add)
{
    const conversion delivery = {count_of(conv, which), conv->copies[which], result,
                                 .from_short = is_short(conv), .add = add};

    operands[which] = !add && is_usable(conv, result) ? result : conv->copies[which];
    if (conv->plans[which])
        run_plan(conv->self, conv->plans[which], operands, conv->workspace);
    if (operands[which] != result)
        LAUNCH(conv->self, convert, quads_in(delivery.count), &delivery);
}

static void conv_forward(rn_backend *backend, const void *arguments)
{
    const rn_conv *op = arguments;
    gpu *self = rn_state(backend);

    if (op->in.n == 0)
        return;
    const convolution conv = lay_out(self, op, false, op->scratch);
    const biasing bias = {rn_positions(op->out), op->out.c, op->y.f32, op->bias, true};
    void *operands[OPERANDS] = {[X] = readable(&conv, X, op->x.f32)};

    operands[W] = readable(&conv, W, op->weight.f32);
    run_pass(&conv, operands, Y, op->y.f32, false);
    if (op->bias)
        LAUNCH(self, spread_bias, quads_of(op->out), &bias);
}

static void add_bias_gradient(const convolution *conv)
{
    const rn_conv *op = conv->op;
    const int64_t strips = bias_strips_of(op), channels = op->out.c;
    const summing first = {rn_positions(op->out), channels, strips, op->dy.f32, conv->bias_strips};
    const summing second = {strips, channels, 1, conv->bias_strips, op->dbias};

    LAUNCH(conv->self, sum_strips, strips * quads_in(channels), &first);
    LAUNCH(conv->self, add_columns, channels, &second);
}

static void conv_backward(rn_backend *backend, const void *arguments)
{
    const rn_conv *op = arguments;

    if (op->in.n == 0)
        return;
    const convolution conv = lay_out(rn_state(backend), op, true, op->scratch);
    void *operands[OPERANDS] = {[Y] = readable(&conv, Y, op->dy.f32)};

    if (op->dweight) {
        operands[X] = readable(&conv, X, op->x.f32);
        run_pass(&conv, operands, W, op->dweight, true);
    }
    if (op->dx.f32) {
        operands[W] = readable(&conv, W, op->weight.f32);
        run_pass(&conv, operands, X, op->dx.f32, op->add_to_dx);
    }
    if (op->dbias)
        add_bias_gradient(&conv);
}

RN_KERNEL(conv, RN_F32, .room = room, .forward = conv_forward, .backward = conv_backward);
