/* How an operation's calls reach the device. They are collected until the host needs their results,
 * so that a run of them that comes again can be launched as one CUDA graph. */
#ifndef CUDA_CALLS_H
#define CUDA_CALLS_H

#include "gpu.h"

/* Puts work on the compute stream. With `narrow`, the typed operands are bfloat16. */
typedef void gpu_work(gpu *, const void *arguments, bool narrow);

/* The work must depend on the arguments' bytes alone, and use no other stream. */
void defer(gpu *, gpu_work *, const void *arguments, size_t size, bool narrow);
/* Must come before anything else is put on the compute stream, or waits for it. */
void flush(gpu *);
void close_recorder(gpu *);

/* All but `forward` are optional. */
typedef struct gpu_kernel {
    rn_room (*room)(gpu *, const void *arguments, bool narrow);
    gpu_work *forward, *backward;
    /* True for a call that differs in each step or involves other ranks, and so joins no graph. */
    bool (*stands_alone)(const void *arguments);
} gpu_kernel;

void submit(gpu *, const gpu_kernel *, gpu_work *, const void *arguments, size_t size, bool narrow);
bool always(const void *arguments);

#define RN_KERNEL_LIST "rn_kernels"

#define KERNEL_FOR_TYPE(name, entry, narrow) \
    static rn_room entry##_room(rn_backend *backend, const void *op) \
    { \
        return name##_calls.room ? name##_calls.room(rn_state(backend), op, narrow) \
                                 : (rn_room){0}; \
    } \
    static void entry##_forward(rn_backend *backend, const void *op) \
    { \
        submit(rn_state(backend), &name##_calls, name##_calls.forward, op, sizeof(rn_##name), \
               narrow); \
    } \
    static void entry##_backward(rn_backend *backend, const void *op) \
    { \
        submit(rn_state(backend), &name##_calls, name##_calls.backward, op, sizeof(rn_##name), \
               narrow); \
    } \
    static const rn_kernel entry = {.operation = #name, \
                                    .dtype = (narrow) ? RN_BF16 : RN_F32, \
                                    .room = entry##_room, \
                                    .forward = entry##_forward, \
                                    .backward = entry##_backward}; \
    RN_ENLIST(RN_KERNEL_LIST, entry)

/* Each takes the fields of a gpu_kernel for the operation rn_NAME. The second serves both types. */
#define FLOAT32_KERNEL(name, ...) \
    static const gpu_kernel name##_calls = {__VA_ARGS__}; \
    KERNEL_FOR_TYPE(name, name##_in_float32, false)
#define GPU_KERNEL(name, ...) \
    FLOAT32_KERNEL(name, __VA_ARGS__); \
    KERNEL_FOR_TYPE(name, name##_in_bfloat16, true)

#endif
