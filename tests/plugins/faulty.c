/* The reference back end with defects, for the conformance suite to find. */
#include "plugins/operations/axpby.h"
#include "plugins/operations/batch_norm.h"
#include "plugins/operations/conv.h"
#include "plugins/operations/host_memory.h"
#include "plugins/operations/linear.h"
#include "plugins/operations/transpose.h"

#include <stdio.h>
#include <string.h>

typedef struct faulty {
    bool crashes;
    int64_t precision, calls;
    rn_kernel kernels[6];
    const rn_kernel *list[6];
} faulty;

static const rn_option options[] = {
    RN_BOOL(faulty, crashes, "no", "Whether it also crashes."),
    RN_INT(faulty, precision, "0", "The precision that it owns up to."),
    RN_OPTIONS_END,
};

#define REFERENCE(name) rn_##name##_operation.reference

static void overrunning_transpose(rn_backend *backend, const void *arguments)
{
    const rn_transpose *op = arguments;

    REFERENCE(transpose).forward(backend, op);
    op->y.f32[op->count * op->rows * op->columns] = 0;
}

static void forgetful_linear(rn_backend *backend, const void *op)
{
    rn_linear changed = *(const rn_linear *)op;

    changed.add_to_y = false;
    REFERENCE(linear).forward(backend, &changed);
}

static void lonely_norm(rn_backend *backend, const void *op)
{
    rn_batch_norm changed = *(const rn_batch_norm *)op;

    changed.across.combine = NULL;
    REFERENCE(batch_norm).backward(backend, &changed);
}

/* Cuts the results down to bfloat16. */
static void rough_conv(rn_backend *backend, const void *arguments)
{
    const rn_conv *op = arguments;

    REFERENCE(conv).forward(backend, op);
    for (int64_t i = 0; i < rn_volume(op->out); i++) {
        uint32_t bits;

        memcpy(&bits, &op->y.f32[i], sizeof bits);
        bits &= 0xffff0000;
        memcpy(&op->y.f32[i], &bits, sizeof bits);
    }
}

static void drifting_axpby(rn_backend *backend, const void *op)
{
    faulty *self = rn_state(backend);

    REFERENCE(axpby).forward(backend, op);
    ((const rn_axpby *)op)->y.f32[0] += 1e-6f * (float)(self->calls++ % 3);
}

static void crash(rn_backend *backend, const void *op)
{
    (void)backend, (void)op;
    __builtin_trap();
}

/* Adds a kernel that is the reference, for the caller to spoil. */
static rn_kernel *copy_of(rn_backend *backend, const rn_operation *operation)
{
    faulty *self = rn_state(backend);
    rn_kernel *kernel = &self->kernels[backend->kernels.count];

    *kernel = operation->reference;
    kernel->operation = operation->name;
    kernel->dtype = RN_F32;
    self->list[backend->kernels.count++] = kernel;
    backend->kernels.items = self->list;
    return kernel;
}

static rn_status open_faulty(rn_backend *backend)
{
    const faulty *self = rn_state(backend);

    backend->ops = rn_host_memory;
    copy_of(backend, &rn_transpose_operation)->forward = overrunning_transpose;
    copy_of(backend, &rn_linear_operation)->forward = forgetful_linear;
    copy_of(backend, &rn_batch_norm_operation)->backward = lonely_norm;
    copy_of(backend, &rn_conv_operation)->forward = rough_conv;
    copy_of(backend, &rn_axpby_operation)->forward = drifting_axpby;
    if (self->crashes)
        copy_of(backend, &rn_activation_operation)->forward = crash;
    backend->device = RN_HOST;
    backend->precision = (int32_t)self->precision;
    snprintf(backend->description, sizeof backend->description, "a faulty back end");
    return RN_OK;
}

RN_BACKEND(faulty, sizeof(faulty), .summary = "A back end with defects, for tests",
           .options = options, .open = open_faulty);
