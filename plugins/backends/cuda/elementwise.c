/* Operations that are one launch each, or two. */
#include "gpu.h"

#define ONE_LAUNCH(name, count, ...) \
    static void name(rn_backend *backend, const void *arguments) \
    { \
        const rn_##name *op = arguments; \
        gpu *self = rn_state(backend); \
\
        LAUNCH(self, name, count, op); \
    } \
    RN_KERNEL(name, RN_F32, .forward = (name), __VA_ARGS__)

static bool drops_single_values(rn_backend *backend, const void *op)
{
    (void)backend;
    return ((const rn_dropout *)op)->run == 1;
}

ONE_LAUNCH(shift, quads_of(op->extent), .accepts = NULL);
ONE_LAUNCH(axpby, quads_in(op->count), .accepts = NULL);
ONE_LAUNCH(dropout, quads_in(op->count), .accepts = drops_single_values);
ONE_LAUNCH(transpose, op->count * op->rows * op->columns, .accepts = NULL);
ONE_LAUNCH(standardize, quads_in(op->outer * op->channels * op->inner), .accepts = NULL);

static bool is_relu(rn_backend *backend, const void *op)
{
    (void)backend;
    return ((const rn_activation *)op)->function == RN_RELU;
}

static void gate(gpu *self, gating op)
{
    LAUNCH(self, gate, quads_in(op.count), &op);
}

static void relu_forward(rn_backend *backend, const void *arguments)
{
    const rn_activation *op = arguments;

    gate(rn_state(backend), (gating){op->count, op->x.f32, op->x.f32, op->y.f32});
}

static void relu_backward(rn_backend *backend, const void *arguments)
{
    const rn_activation *op = arguments;

    gate(rn_state(backend), (gating){op->count, op->dy.f32, op->y.f32, op->dx.f32});
}

RN_KERNEL(activation, RN_F32, .accepts = is_relu, .forward = relu_forward,
          .backward = relu_backward);

static bool is_plain_sum(rn_backend *backend, const void *arguments)
{
    const rn_binary *op = arguments;

    (void)backend;
    return !op->multiplies && rn_volume(op->of_a) == rn_volume(op->out) &&
           rn_volume(op->of_b) == rn_volume(op->out);
}

static void pass_on(rn_backend *backend, const rn_binary *op, rn_in from, rn_out to, bool add)
{
    if (to.f32)
        axpby(backend, &(rn_axpby){rn_volume(op->out), add, 1, from, to});
}

static void sum_forward(rn_backend *backend, const void *arguments)
{
    const rn_binary *op = arguments;

    pass_on(backend, op, op->a, op->y, false);
    pass_on(backend, op, op->b, op->y, true);
}

static void sum_backward(rn_backend *backend, const void *arguments)
{
    const rn_binary *op = arguments;

    pass_on(backend, op, op->dy, op->da, op->add_to_da);
    pass_on(backend, op, op->dy, op->db, op->add_to_db);
}

RN_KERNEL(binary, RN_F32, .accepts = is_plain_sum, .forward = sum_forward,
          .backward = sum_backward);
