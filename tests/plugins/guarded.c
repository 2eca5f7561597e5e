/* Memory at addresses that the host cannot use, as a GPU's would be, and no kernels at all.
 *
 * Touching its memory from the host faults, mixing up the two kinds of pointer aborts, and memory
 * that was never written reads as NaN. */
#include "plugins/operations/host_memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define TAG ((uintptr_t)1 << 54)

static void require(bool holds, const char *name, const char *kind)
{
    if (holds)
        return;
    fprintf(stderr, "guarded: %s is not a %s pointer\n", name, kind);
    abort();
}

static void *untag(const void *pointer, const char *name)
{
    require(!pointer || (uintptr_t)pointer & TAG, name, "device");
    return (void *)((uintptr_t)pointer & ~TAG);
}

#define UNTAG(pointer) ((pointer) = untag(pointer, #pointer))
#define REQUIRE_HOST(pointer) require(!((uintptr_t)(pointer)&TAG), #pointer, "host")

static void *allocate(rn_backend *backend, size_t bytes)
{
    void *memory = rn_host_memory.allocate(backend, bytes);

    return memory ? (void *)((uintptr_t)memset(memory, 0xff, bytes) | TAG) : NULL;
}

static void release(rn_backend *backend, void *memory)
{
    rn_host_memory.release(backend, UNTAG(memory));
}

static void upload(rn_backend *backend, void *to, const void *from_host, size_t bytes)
{
    REQUIRE_HOST(from_host);
    rn_host_memory.upload(backend, UNTAG(to), from_host, bytes);
}

static rn_status download(rn_backend *backend, void *to_host, const void *from, size_t bytes)
{
    REQUIRE_HOST(to_host);
    return rn_host_memory.download(backend, to_host, UNTAG(from), bytes);
}

static void copy(rn_backend *backend, void *to, const void *from, size_t bytes)
{
    rn_host_memory.copy(backend, UNTAG(to), UNTAG(from), bytes);
}

static void swap(rn_backend *backend, void *first, void *second, size_t bytes)
{
    rn_host_memory.swap(backend, UNTAG(first), UNTAG(second), bytes);
}

static void zero(rn_backend *backend, void *memory, size_t bytes)
{
    rn_host_memory.zero(backend, UNTAG(memory), bytes);
}

static rn_status open_guarded(rn_backend *backend)
{
    backend->ops = (rn_backend_ops){
        .available = rn_host_memory.available,
        .allocate = allocate,
        .release = release,
        .upload = upload,
        .download = download,
        .copy = copy,
        .swap = swap,
        .zero = zero,
        .wait = rn_host_memory.wait,
    };
    backend->device = RN_DEVICE;
    snprintf(backend->description, sizeof backend->description, "memory the host cannot touch");
    return RN_OK;
}

RN_BACKEND(guarded, 0, .summary = "A stand-in for a GPU, for tests", .open = open_guarded);
