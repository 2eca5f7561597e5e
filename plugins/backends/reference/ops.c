/* Host memory as back-end memory, and the table of operations. */
#include "kernels.h"

#include <stdlib.h>
#include <string.h>

static size_t available(rn_backend *backend)
{
    return backend->host->free_host_memory();
}

static void *allocate(rn_backend *backend, size_t bytes)
{
    void *memory;

    (void)backend;
    return posix_memalign(&memory, 64, bytes) == 0 ? memory : NULL;
}

static void release(rn_backend *backend, void *memory)
{
    (void)backend;
    free(memory);
}

static void copy(rn_backend *backend, void *to, const void *from, size_t bytes)
{
    (void)backend;
    memcpy(to, from, bytes);
}

static rn_status download(rn_backend *backend, void *to, const void *from, size_t bytes)
{
    copy(backend, to, from, bytes);
    return RN_OK;
}

static void swap(rn_backend *backend, void *first, void *second, size_t bytes)
{
    unsigned char *a = first, *b = second;

    (void)backend;
    for (size_t i = 0; i < bytes; i++) {
        const unsigned char held = a[i];

        a[i] = b[i];
        b[i] = held;
    }
}

static void zero(rn_backend *backend, void *memory, size_t bytes)
{
    (void)backend;
    memset(memory, 0, bytes);
}

static rn_status wait_for_nothing(rn_backend *backend)
{
    (void)backend;
    return RN_OK;
}

const rn_backend_ops reference_ops = {
    .available = available,
    .allocate = allocate,
    .release = release,
    .upload = copy,
    .download = download,
    .copy = copy,
    .swap = swap,
    .zero = zero,
    .wait = wait_for_nothing,
    .conv_scratch = reference_conv_scratch,
    .conv_forward = reference_conv_forward,
    .conv_backward = reference_conv_backward,
    .norm_saved = reference_norm_saved,
    .norm_scratch = reference_norm_scratch,
    .norm_forward = reference_norm_forward,
    .norm_backward = reference_norm_backward,
    .pool_forward = reference_pool_forward,
    .pool_backward = reference_pool_backward,
    .linear_forward = reference_linear_forward,
    .linear_backward = reference_linear_backward,
    .shift = reference_shift,
    .gate = reference_gate,
    .axpby = reference_axpby,
    .dropout = reference_dropout,
    .transpose = reference_transpose,
    .standardize = reference_standardize,
    .cross_entropy = reference_cross_entropy,
    .update = reference_update,
};
