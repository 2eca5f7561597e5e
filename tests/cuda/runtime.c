/* The CUDA runtime's devices, memory, streams and events. */
#include "stand_in.h"

#include <malloc.h>
#include <stdio.h>

enum { MOST_STREAMS = 16, NAN_BYTE = 0xff };

typedef struct job {
    struct job *next;
    void (*work)(const void *);
    _Alignas(16) char arguments[];
} job;

struct CUstream_st {
    job *first, *last;
    int64_t given, done;
    bool open;
};

/* A point in a stream's work. */
struct CUevent_st {
    cudaStream_t stream;
    int64_t after;
};

static struct CUstream_st streams[MOST_STREAMS];
static size_t taken;
static int64_t launches;

static int64_t setting(const char *name, int64_t usual)
{
    const char *text = getenv(name);

    return text ? strtoll(text, NULL, 10) : usual;
}

void *zeroed(size_t bytes)
{
    void *memory = calloc(1, bytes + 1);

    assert(memory);
    return memory;
}

cudaError_t cudaDriverGetVersion(int *version)
{
    *version = (int)setting("STAND_IN_DRIVER", CUDART_VERSION);
    return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int *count)
{
    if (setting("STAND_IN_DRIVER", CUDART_VERSION) / 1000 < CUDART_VERSION / 1000)
        return cudaErrorInsufficientDriver;
    *count = (int)setting("STAND_IN_GPUS", 8);
    return *count ? cudaSuccess : cudaErrorNoDevice;
}

static size_t capacity(void)
{
    return (size_t)setting("STAND_IN_MIB", 4096) << 20;
}

cudaError_t cudaGetDeviceProperties(struct cudaDeviceProp *properties, int device)
{
    *properties = (struct cudaDeviceProp){.totalGlobalMem = capacity(),
                                          .major = (int)setting("STAND_IN_MAJOR", 9)};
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
    return device < setting("STAND_IN_GPUS", 8) ? cudaSuccess : cudaErrorInvalidDevice;
}

const char *cudaGetErrorString(cudaError_t status)
{
    return status == cudaErrorMemoryAllocation ? "out of memory" : "an illegal memory access";
}

static cudaError_t fault(void)
{
    return launches >= setting("STAND_IN_FAULT", INT64_MAX) ? cudaErrorIllegalAddress : cudaSuccess;
}

/* As on a GPU, a kernel's fault shows only in a later call. */
cudaError_t launched(void)
{
    const cudaError_t earlier = fault();

    launches++;
    return earlier;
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

cudaError_t cudaMalloc(void **memory, size_t bytes)
{
    if (bytes > capacity() || taken + bytes > capacity() || posix_memalign(memory, 256, bytes) != 0)
        return cudaErrorMemoryAllocation;
    taken += malloc_usable_size(memset(*memory, NAN_BYTE, bytes));
    return cudaSuccess;
}

cudaError_t cudaFree(void *memory)
{
    taken -= malloc_usable_size(memory);
    free(memory);
    return cudaSuccess;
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

cudaError_t cudaDeviceGetStreamPriorityRange(int *lowest, int *highest)
{
    *lowest = 0;
    *highest = -1;
    return cudaSuccess;
}

cudaError_t cudaStreamCreateWithPriority(cudaStream_t *stream, unsigned flags, int priority)
{
    assert(flags == cudaStreamNonBlocking && priority <= 0);
    for (*stream = streams; (*stream)->open; ++*stream)
        assert(*stream + 1 < streams + MOST_STREAMS);
    (*stream)->open = true;
    return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream)
{
    assert(!stream->first);
    stream->open = false;
    return cudaSuccess;
}

void enqueue(cudaStream_t stream, void (*work)(const void *), const void *arguments, size_t size)
{
    job *later = zeroed(sizeof *later + size);

    assert(stream && stream->open);
    later->work = work;
    memcpy(later->arguments, arguments, size);
    *(stream->first ? &stream->last->next : &stream->first) = later;
    stream->last = later;
    stream->given++;
}

static void reach(const void *event)
{
    const struct CUevent_st *point = event;

    while (point->stream && point->stream->done < point->after) {
        job *next = point->stream->first;

        next->work(next->arguments);
        point->stream->first = next->next;
        point->stream->done++;
        free(next);
    }
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream)
{
    reach(&(struct CUevent_st){stream, stream ? stream->given : 0});
    return fault();
}

cudaError_t cudaDeviceSynchronize(void)
{
    for (cudaStream_t stream = streams; stream < streams + MOST_STREAMS; stream++)
        cudaStreamSynchronize(stream);
    return fault();
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned flags)
{
    assert(flags == cudaEventDisableTiming);
    *event = zeroed(sizeof **event);
    return cudaSuccess;
}

cudaError_t cudaEventDestroy(cudaEvent_t event)
{
    free(event);
    return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream)
{
    *event = (struct CUevent_st){stream, stream->given};
    return cudaSuccess;
}

cudaError_t cudaEventSynchronize(cudaEvent_t event)
{
    reach(event);
    return fault();
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags)
{
    assert(flags == 0);
    enqueue(stream, reach, event, sizeof *event);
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

    if (t->from)
        memcpy(t->to, t->from, t->bytes);
    else
        memset(t->to, t->filling, t->bytes);
}

cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, enum cudaMemcpyKind kind,
                            cudaStream_t stream)
{
    assert(to && from && kind != cudaMemcpyHostToHost);
    if (fault() == cudaSuccess)
        enqueue(stream, move_bytes, &(transfer){to, from, bytes, 0}, sizeof(transfer));
    return fault();
}

cudaError_t cudaMemsetAsync(void *to, int filling, size_t bytes, cudaStream_t stream)
{
    enqueue(stream, move_bytes, &(transfer){to, NULL, bytes, filling}, sizeof(transfer));
    return fault();
}
