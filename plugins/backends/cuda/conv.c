/* Convolution, by cuDNN. Its engines neither add a bias nor add to their result, which costs a pass
 * each. So for those two jobs, a 1 x 1 convolution is given to cuBLASLt as the product that it is.
 */
#include "conv_plans.h"
#include "products.h"
#include "sums.h"

#include <inttypes.h>

typedef struct convolution {
    gpu *self;
    const rn_conv *op;
    bool narrow;
    plan *plans[OPERANDS];
    /* In the scratch memory. The first holds the rounded weights, or their gradient. */
    void *weights, *bias, *dx, *workspace;
    totalling bias_sums;
    carving scratch;
} convolution;

static bool is_pointwise(const rn_conv *op)
{
    return op->groups == 1 && rn_is_pointwise(&op->window);
}

static int64_t weight_count(const rn_conv *op)
{
    return rn_volume(extent_of(op, W));
}

static convolution lay_out(gpu *self, const rn_conv *op, bool backward, bool narrow, void *scratch)
{
    const size_t size = (size_t)value_size(narrow);
    convolution conv = {self, op, narrow, .scratch = {scratch, 0}};
    int64_t workspace_bytes = 0;

    for (operand which = X; which < OPERANDS; which++) {
        plan *plan = backward == (which != Y) ? conv_plan(self, op, which, narrow) : NULL;

        if (plan && plan->workspace_bytes > workspace_bytes)
            workspace_bytes = plan->workspace_bytes;
        conv.plans[which] = plan;
    }
    conv.workspace = carve(&conv.scratch, workspace_bytes, 1);
    conv.weights = carve(&conv.scratch, narrow || backward ? weight_count(op) : 0, size);
    conv.bias = carve(&conv.scratch, op->out.c, size);
    if (backward) {
        conv.dx = carve(&conv.scratch, is_pointwise(op) ? 0 : rn_volume(op->in), size);
        conv.bias_sums = plan_sums(&conv.scratch, 1, rn_positions(op->out), op->out.c);
    }
    return conv;
}

static rn_room room(gpu *self, const void *arguments, bool narrow)
{
    const rn_conv *op = arguments;

    if (op->in.n == 0)
        return (rn_room){0};
    return (rn_room){0, carved_bytes(lay_out(self, op, false, narrow, NULL).scratch),
                     carved_bytes(lay_out(self, op, true, narrow, NULL).scratch)};
}

/* Also rounds the bias. */
static const void *weights_of(const convolution *conv)
{
    const rn_conv *op = conv->op;
    const int64_t each = weight_count(op) / op->out.c;
    const preparing change = {op->out.c, each,          op->weight.f32, op->bias,
                              NULL,      conv->weights, conv->bias};

    if (!conv->narrow)
        return op->weight.any;
    LAUNCH(conv->self, prepare_weights, op->out.c * octets_in(each), any_form(true), &change);
    return conv->weights;
}

static void run_pass(const convolution *conv, operand result, const void *x, const void *w,
                     const void *y)
{
    const rn_conv *op = conv->op;
    void *const operands[OPERANDS] = {(void *)x, (void *)w, (void *)y};

    if (conv->plans[result] &&
        !run_plan(conv->self, conv->plans[result], operands, conv->workspace))
        note_failure(conv->self,
                     "cuDNN has no engine%s that runs the convolution from %" PRId64 " to %" PRId64
                     " channels at %" PRId64 " x %" PRId64 "; try other [backend.cuda] settings",
                     conv->self->settings.deterministic ? ", among the deterministic ones," : "",
                     op->in.c, op->out.c, op->in.h, op->in.w);
}

static void forward(gpu *self, const void *arguments, bool narrow)
{
    const rn_conv *op = arguments;

    if (op->in.n == 0)
        return;
    const convolution conv = lay_out(self, op, false, narrow, op->scratch);
    const void *weights = weights_of(&conv), *bias = narrow ? conv.bias : op->bias;
    const int64_t rows = rn_positions(op->out);

    if (op->bias && is_pointwise(op)) {
        product y = product_of(op->y.any, rows, op->out.c, op->in.c, plain(op->x.any, op->in.c),
                               turned(plain(weights, op->in.c)), narrow);

        y.bias = bias;
        multiply(self, y);
        return;
    }
    run_pass(&conv, Y, op->x.any, weights, op->y.any);
    if (op->bias)
        combine(self, rows, (combining){op->out.c, same_row(bias), .add = true, .y = op->y.any},
                narrow);
}

static void find_input_gradient(const convolution *conv)
{
    const rn_conv *op = conv->op;
    const void *weights = weights_of(conv);
    const int32_t dtype = dtype_of(conv->narrow);

    if (!op->add_to_dx)
        run_pass(conv, X, op->dx.any, weights, op->dy.any);
    else if (is_pointwise(op)) {
        product dx =
            product_of(op->dx.any, rn_positions(op->in), op->in.c, op->out.c,
                       plain(op->dy.any, op->out.c), plain(weights, op->in.c), conv->narrow);

        dx.addend = op->dx.any;
        multiply(conv->self, dx);
    } else {
        run_pass(conv, X, conv->dx, weights, op->dy.any);
        convert(conv->self,
                (rn_conversion){op->dx.any, conv->dx, rn_volume(op->in), dtype, dtype, true});
    }
}

static void backward(gpu *self, const void *arguments, bool narrow)
{
    const rn_conv *op = arguments;

    if (op->in.n == 0)
        return;
    const convolution conv = lay_out(self, op, true, narrow, op->scratch);
    summing bias = {conv.bias_sums, evenly_spaced(1, 1), evenly_spaced(rn_positions(op->out), 1),
                    .values = op->dy.any};

    if (op->dweight) {
        run_pass(&conv, W, op->x.any, conv.weights, op->dy.any);
        convert(self, (rn_conversion){op->dweight, conv.weights, weight_count(op), RN_F32,
                                      dtype_of(narrow), true});
    }
    if (op->dx.any)
        find_input_gradient(&conv);
    bias.sums.first = op->dbias;
    bias.sums.add = true;
    if (op->dbias)
        sum_rows(self, &bias, narrow);
}

GPU_KERNEL(conv, .room = room, .forward = forward, .backward = backward);
