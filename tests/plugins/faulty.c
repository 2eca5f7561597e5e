/* The reference back end with defects, for the conformance suite to find. */
#include "plugins/backends/reference/reference.h"

#include <stdio.h>
#include <string.h>

typedef struct faulty {
    bool crashes;
    int64_t precision, calls;
} faulty;

static const rn_option options[] = {
    RN_BOOL(faulty, crashes, "no", "Whether it also crashes."),
    RN_INT(faulty, precision, "0", "The precision that it owns up to."),
    RN_OPTIONS_END,
};

static void overrunning_transpose(rn_backend *backend, const rn_transpose *op)
{
    reference_ops.transpose(backend, op);
    op->y[op->count * op->rows * op->columns] = 0;
}

static void forgetful_linear(rn_backend *backend, const rn_linear *op)
{
    rn_linear changed = *op;

    changed.add_to_y = false;
    reference_ops.linear_forward(backend, &changed);
}

static void lonely_norm(rn_backend *backend, const rn_norm *op)
{
    rn_norm changed = *op;

    changed.across.combine = NULL;
    reference_ops.norm_backward(backend, &changed);
}

/* Cuts the results down to bfloat16. */
static void rough_conv(rn_backend *backend, const rn_conv *op)
{
    reference_ops.conv_forward(backend, op);
    for (int64_t i = 0; i < rn_volume(op->out); i++) {
        uint32_t bits;

        memcpy(&bits, &op->y[i], sizeof bits);
        bits &= 0xffff0000;
        memcpy(&op->y[i], &bits, sizeof bits);
    }
}

static void drifting_axpby(rn_backend *backend, const rn_axpby *op)
{
    faulty *self = rn_state(backend);

    reference_ops.axpby(backend, op);
    op->y[0] += 1e-6f * (float)(self->calls++ % 3);
}

static void crashing_gate(rn_backend *backend, const rn_gate *op)
{
    (void)backend, (void)op;
    __builtin_trap();
}

static rn_status open_faulty(rn_backend *backend)
{
    const faulty *self = rn_state(backend);
    rn_backend_ops *ops = &backend->ops;

    *ops = reference_ops;
    ops->transpose = overrunning_transpose;
    ops->linear_forward = forgetful_linear;
    ops->norm_backward = lonely_norm;
    ops->conv_forward = rough_conv;
    ops->axpby = drifting_axpby;
    ops->shift = NULL;
    if (self->crashes)
        ops->gate = crashing_gate;
    backend->device = RN_HOST;
    backend->precision = (int32_t)self->precision;
    snprintf(backend->description, sizeof backend->description, "a faulty back end");
    return RN_OK;
}

RN_BACKEND(faulty, sizeof(faulty), .summary = "A back end with defects, for tests",
           .options = options, .open = open_faulty);
