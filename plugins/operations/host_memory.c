#include "host_memory.h"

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

const rn_backend_ops rn_host_memory = {
    .available = available,
    .allocate = allocate,
    .release = release,
    .upload = copy,
    .download = download,
    .copy = copy,
    .swap = swap,
    .zero = zero,
    .wait = wait_for_nothing,
};
