/* The CUDA runtime's streams, events and graphs, and the driver's thread. */
#include "stand_in.h"

#include <pthread.h>
#include <signal.h>
#include <unistd.h>

enum { MOST_STREAMS = 16 };

typedef struct job {
    struct job *next;
    void (*work)(const void *); /* it has one of these two */
    bool (*passes)(void *);
    size_t size;
    _Alignas(16) char arguments[];
} job;

struct CUgraph_st {
    job *first, *last;
    bool is_spoilt;
};

struct CUstream_st {
    struct CUgraph_st queue, *capture;
    int64_t given, done, waited_for;
    bool open;
};

/* A point in a stream's work. */
struct CUevent_st {
    cudaStream_t stream;
    int64_t after;
};

static struct CUstream_st streams[MOST_STREAMS];
static int64_t launches;
static pthread_mutex_t device = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

void lock_device(void)
{
    pthread_mutex_lock(&device);
}

void unlock_device(void)
{
    pthread_mutex_unlock(&device);
}

static void *drive(void *unused)
{
    for (bool has_peers = false;; usleep(has_peers ? 500 : 20000)) {
        lock_device();
        has_peers = serve_peers();
        unlock_device();
    }
    return unused;
}

void start_driver(void)
{
    static pid_t owner;
    sigset_t all, before;
    pthread_t thread;

    if (owner == getpid())
        return;
    owner = getpid();
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    if (pthread_create(&thread, NULL, drive, NULL) != 0 || pthread_detach(thread) != 0)
        abort();
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

/* After a fault the device does nothing more. */
cudaError_t fault(void)
{
    return launches >= setting("FAULT", INT64_MAX) ? cudaErrorIllegalAddress : cudaSuccess;
}

static void append(cudaGraph_t list, const job *like, const void *arguments)
{
    job *later = zeroed(sizeof *later + like->size);

    *later = (job){NULL, like->work, like->passes, like->size};
    memcpy(later->arguments, arguments, like->size);
    *(list->first ? &list->last->next : &list->first) = later;
    list->last = later;
}

static void drop_first(cudaGraph_t list)
{
    job *old = list->first;

    list->first = old->next;
    free(old);
}

static void give(cudaStream_t stream, const job *like, const void *arguments)
{
    assert(stream && stream->open && !stream->capture);
    lock_device();
    append(&stream->queue, like, arguments);
    stream->given++;
    launches += like->work != NULL;
    counted.launches += like->work != NULL;
    unlock_device();
}

/* As on a GPU, a kernel's fault shows only in a later call. */
cudaError_t launch(cudaStream_t stream, void (*work)(const void *), const void *arguments,
                   size_t size)
{
    const job like = {.work = work, .size = size};
    const cudaError_t earlier = fault();

    counted.calls++;
    if (stream->capture)
        append(stream->capture, &like, arguments);
    else
        give(stream, &like, arguments);
    return earlier;
}

void add_gate(cudaStream_t stream, bool (*passes)(void *), const void *arguments, size_t size)
{
    give(stream, &(job){.passes = passes, .size = size}, arguments);
}

static bool reach(void *event)
{
    const struct CUevent_st *point = event;
    cudaStream_t stream = point->stream;

    while (stream && stream->done < point->after && fault() == cudaSuccess) {
        job *next = stream->queue.first;

        if (next->work)
            next->work(next->arguments);
        else if (!next->passes(next->arguments))
            return false;
        drop_first(&stream->queue);
        stream->done++;
    }
    return true;
}

void run_while_possible(cudaStream_t stream)
{
    reach(&(struct CUevent_st){stream, stream->given});
}

cudaError_t cudaEventQuery(cudaEvent_t event)
{
    lock_device();
    const bool is_reached = reach(event);

    unlock_device();
    return is_reached ? fault() : cudaErrorNotReady;
}

cudaError_t cudaEventSynchronize(cudaEvent_t event)
{
    while (cudaEventQuery(event) == cudaErrorNotReady)
        usleep(100);
    return fault();
}

/* A wait counts if the stream has been given work since the last. */
static struct CUevent_st end_of(cudaStream_t stream)
{
    assert(stream && !stream->capture);
    counted.waits += stream->waited_for < stream->given;
    stream->waited_for = stream->given;
    return (struct CUevent_st){stream, stream->given};
}

cudaError_t cudaStreamQuery(cudaStream_t stream)
{
    struct CUevent_st end = end_of(stream);

    return cudaEventQuery(&end);
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream)
{
    struct CUevent_st end = end_of(stream);

    return cudaEventSynchronize(&end);
}

cudaError_t cudaDeviceSynchronize(void)
{
    for (cudaStream_t stream = streams; stream < streams + MOST_STREAMS; stream++)
        cudaStreamSynchronize(stream);
    return fault();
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
    assert(!stream->queue.first || fault() != cudaSuccess);
    while (stream->queue.first)
        drop_first(&stream->queue);
    *stream = (struct CUstream_st){0};
    return cudaSuccess;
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
    assert(!stream->capture);
    *event = (struct CUevent_st){stream, stream->given};
    return cudaSuccess;
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags)
{
    assert(flags == 0);
    add_gate(stream, reach, event, sizeof *event);
    return cudaSuccess;
}

/* ---- Graphs. A capture keeps the arguments as they were, and runs nothing. ---- */

bool is_captured(cudaStream_t stream)
{
    return stream->capture;
}

void spoil_capture(cudaStream_t stream)
{
    stream->capture->is_spoilt = true;
}

/* In the global mode, a call from one of NCCL's threads could spoil the capture. */
cudaError_t cudaStreamBeginCapture(cudaStream_t stream, enum cudaStreamCaptureMode mode)
{
    assert(mode == cudaStreamCaptureModeThreadLocal && !stream->capture);
    stream->capture = zeroed(sizeof *stream->capture);
    return cudaSuccess;
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph)
{
    while (graph->first)
        drop_first(graph);
    free(graph);
    return cudaSuccess;
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *graph)
{
    *graph = stream->capture;
    stream->capture = NULL;
    if (!(*graph)->is_spoilt)
        return cudaSuccess;
    cudaGraphDestroy(*graph);
    *graph = NULL;
    return cudaErrorStreamCaptureInvalidated;
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t *made, cudaGraph_t graph,
                                          unsigned long long flags)
{
    cudaGraph_t copy = zeroed(sizeof *copy);

    assert(flags == 0);
    for (const job *each = graph->first; each; each = each->next)
        append(copy, each, each->arguments);
    *made = (cudaGraphExec_t)copy;
    return cudaSuccess;
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t graph)
{
    return cudaGraphDestroy((cudaGraph_t)graph);
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t graph, cudaStream_t stream)
{
    const cudaError_t earlier = fault();

    counted.calls++;
    for (const job *each = ((cudaGraph_t)graph)->first; each; each = each->next)
        give(stream, each, each->arguments);
    return earlier;
}
