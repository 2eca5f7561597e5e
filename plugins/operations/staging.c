#include "staging.h"

#include <stdlib.h>

typedef struct copy {
    void *on_device, *on_host;
    size_t bytes;
    bool is_written;
} copy;

typedef struct staging {
    rn_backend *backend;
    copy copies[2 * RN_MAX_OPERANDS];
    int count;
    rn_across callers;
    rn_status status;
} staging;

/* Even an output is read first, since the operation may add to it or leave parts as they are. */
static void bring(staging *self, void *field, size_t bytes, bool is_read, bool is_written)
{
    void *on_device = rn_pointer_in(field);

    if (!on_device || self->status != RN_OK)
        return;
    void *on_host = malloc(bytes + 1);

    self->copies[self->count++] = (copy){on_device, on_host, bytes, is_written};
    rn_set_pointer(field, on_host);
    if (!on_host)
        self->status = rn_fail(self->backend, "out of memory");
    else if (is_read && bytes)
        self->status = self->backend->ops.download(self->backend, on_host, on_device, bytes);
}

/* The caller's `combine` works on back-end memory. */
static void combine_on_device(void *context, double *values, int64_t count, int32_t how)
{
    staging *self = context;
    rn_backend *backend = self->backend;
    const size_t bytes = (size_t)count * sizeof *values;
    double *there = backend->ops.allocate(backend, bytes + 1);

    if (!there) {
        self->status = rn_fail(backend, "out of memory");
        return;
    }
    backend->ops.upload(backend, there, values, bytes);
    rn_combine(self->callers, there, count, how);
    if (backend->ops.download(backend, values, there, bytes) != RN_OK)
        self->status = RN_FAILED;
    backend->ops.release(backend, there);
}

static bool is_written(rn_role role, rn_direction direction)
{
    return role == RN_SAVED ||
           (direction == RN_GOING_FORWARD && (role == RN_OUTPUT || role == RN_STATE));
}

rn_status rn_call_on_host(rn_backend *backend, const rn_choice *choice, rn_direction direction,
                          const void *arguments)
{
    const rn_operation *operation = choice->operation;
    rn_arguments own;
    const rn_operands operands = operation->operands(memcpy(&own, arguments, operation->size));
    staging self = {.backend = backend};

    EACH_OPERAND(operand, operands) {
        const size_t bytes = rn_operand_bytes(operand, choice, direction);

        bring(&self, operand->field, bytes, operand->role != RN_SCRATCH,
              is_written(operand->role, direction));
        if (direction == RN_GOING_BACKWARD)
            bring(&self, operand->gradient, bytes, true, operand->role != RN_OUTPUT);
    }
    if (operands.across && operands.across->combine) {
        self.callers = *operands.across;
        *operands.across = (rn_across){combine_on_device, &self};
    }
    if (self.status == RN_OK)
        (direction == RN_GOING_FORWARD ? choice->kernel->forward
                                       : choice->kernel->backward)(backend, &own);
    for (const copy *copy = self.copies; copy < self.copies + self.count; copy++) {
        if (self.status == RN_OK && copy->is_written && copy->bytes)
            backend->ops.upload(backend, copy->on_device, copy->on_host, copy->bytes);
        free(copy->on_host);
    }
    return self.status;
}
