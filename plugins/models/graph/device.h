/* The back end, as the engine uses it. */
#ifndef RUNNER_GRAPH_DEVICE_H
#define RUNNER_GRAPH_DEVICE_H

#include "core/base/pool.h"
#include "plugins/operations/call.h"

#include <runner/private/model.h>

typedef struct device {
    pool *pool;
    rn_model *model; /* whose host hears of declined operations */
    rn_backend *backend;
    VECTOR(void *) taken;
    VECTOR(const rn_operation *) declined;
} device;

/* Calls one of the back end's memory functions. */
#define BACKEND(device, function, ...) \
    (device)->backend->ops.function((device)->backend, __VA_ARGS__)

/* Zeroed, and kept until it is given back or the device is closed. `pointer` is the address of the
 * pointer to set. */
rn_status take_memory(device *, size_t bytes, void *pointer);
void give_back_memory(device *, void *memory);
void close_device(device *);

/* Tells the user the first time that the back end declines each operation. `layer` may be NULL. */
rn_status choose_kernel(device *, const rn_operation *, const void *arguments, const char *layer,
                        rn_choice *);
/* A forward pass that needs no room but what the caller has bound. */
rn_status run_operation(device *, const rn_operation *, const void *arguments);
/* y = a * y + b * x. */
rn_status blend(device *, float *y, float a, const float *x, float b, int64_t count);

static inline bool has_kernels(const device *self)
{
    return self->backend->kernels.count > 0;
}

/* A back end with no kernels at all means to run the reference loops. */
static inline bool is_unwelcome(const device *self, const rn_choice *choice)
{
    return rn_is_declined(choice) && has_kernels(self);
}

#endif
