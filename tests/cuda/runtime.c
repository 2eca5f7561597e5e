/* The CUDA runtime's devices and memory. */
#include "stand_in.h"

#include <malloc.h>
#include <stdio.h>
#include <sys/mman.h>

enum { PAGE = 4096, MOST_WRITTEN_WHEN_DRY = 1 << 20 };

static size_t taken;
static int current_device;

int64_t setting(const char *name, int64_t usual)
{
    char variable[64];

    snprintf(variable, sizeof variable, "STAND_IN_%s", name);
    const char *text = getenv(variable);

    return text ? strtoll(text, NULL, 10) : usual;
}

bool is_dry(void)
{
    return setting("DRY", 0);
}

bool is_worth_writing(size_t bytes)
{
    return bytes <= MOST_WRITTEN_WHEN_DRY || !is_dry();
}

int gpu_of_host(void)
{
    return (int)setting("FIRST_GPU", 0) + current_device;
}

void *zeroed(size_t bytes)
{
    void *memory = calloc(1, bytes + 1);

    assert(memory);
    return memory;
}

cudaError_t cudaDriverGetVersion(int *version)
{
    *version = (int)setting("DRIVER", CUDART_VERSION);
    return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int *count)
{
    if (setting("DRIVER", CUDART_VERSION) / 1000 < CUDART_VERSION / 1000)
        return cudaErrorInsufficientDriver;
    *count = (int)setting("GPUS", 8);
    return *count ? cudaSuccess : cudaErrorNoDevice;
}

static size_t capacity(void)
{
    return (size_t)setting("MIB", 4096) << 20;
}

cudaError_t cudaGetDeviceProperties(struct cudaDeviceProp *properties, int device)
{
    *properties =
        (struct cudaDeviceProp){.totalGlobalMem = capacity(), .major = (int)setting("MAJOR", 9)};
    snprintf(properties->name, sizeof properties->name, "stand-in %d", device);
    return cudaSetDevice(device);
}

cudaError_t cudaDeviceGetAttribute(int *value, enum cudaDeviceAttr attribute, int device)
{
    assert(attribute == cudaDevAttrMemoryClockRate);
    *value = 0;
    return cudaSetDevice(device);
}

cudaError_t cudaSetDevice(int device)
{
    start_driver();
    current_device = device;
    return device < setting("GPUS", 8) ? cudaSuccess : cudaErrorInvalidDevice;
}

const char *cudaGetErrorString(cudaError_t status)
{
    return status == cudaErrorMemoryAllocation ? "out of memory" : "an illegal memory access";
}

cudaError_t cudaGetLastError(void)
{
    return fault();
}

cudaError_t cudaMemGetInfo(size_t *unused, size_t *total)
{
    *total = capacity();
    *unused = taken < *total ? *total - taken : 0;
    return cudaSuccess;
}

/* Pages that are never touched cost nothing. The first holds the size. */
static void *reserve(size_t bytes)
{
    size_t *pages = mmap(NULL, PAGE + bytes, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

    assert(pages != MAP_FAILED);
    taken += *pages = bytes;
    return (char *)pages + PAGE;
}

cudaError_t cudaMalloc(void **memory, size_t bytes)
{
    if (bytes > capacity() || taken + bytes > capacity())
        return cudaErrorMemoryAllocation;
    if (is_dry())
        *memory = reserve(bytes);
    else if (posix_memalign(memory, 256, bytes) == 0)
        taken += malloc_usable_size(memset(*memory, NAN_BYTE, bytes));
    else
        return cudaErrorMemoryAllocation;
    return cudaSuccess;
}

/* As NVIDIA's does, it waits for the whole device. */
cudaError_t cudaFree(void *memory)
{
    const cudaError_t status = cudaDeviceSynchronize();

    if (memory && is_dry()) {
        size_t *pages = (size_t *)((char *)memory - PAGE);

        taken -= *pages;
        munmap(pages, PAGE + *pages);
    } else {
        taken -= malloc_usable_size(memory);
        free(memory);
    }
    return status;
}

cudaError_t cudaMallocHost(void **memory, size_t bytes)
{
    *memory = zeroed(bytes);
    return cudaSuccess;
}

cudaError_t cudaFreeHost(void *memory)
{
    free(memory);
    return cudaSuccess;
}

typedef struct transfer {
    void *to;
    const void *from; /* NULL to fill */
    size_t bytes;
    int filling;
} transfer;

static void move_bytes(const void *arguments)
{
    const transfer *t = arguments;

    counted.bytes += (double)t->bytes * (t->from ? 2 : 1);
    if (!is_worth_writing(t->bytes))
        return;
    if (t->from)
        memcpy(t->to, t->from, t->bytes);
    else
        memset(t->to, t->filling, t->bytes);
}

/* The back end downloads to pageable memory, and then the call blocks. */
cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, enum cudaMemcpyKind kind,
                            cudaStream_t stream)
{
    assert(to && from && kind != cudaMemcpyHostToHost);
    const cudaError_t status =
        launch(stream, move_bytes, &(transfer){to, from, bytes, 0}, sizeof(transfer));

    return kind == cudaMemcpyDeviceToHost ? cudaStreamSynchronize(stream) : status;
}

cudaError_t cudaMemsetAsync(void *to, int filling, size_t bytes, cudaStream_t stream)
{
    return launch(stream, move_bytes, &(transfer){to, NULL, bytes, filling}, sizeof(transfer));
}
