/* A run of calls is known by its bytes: the functions, the sizes and every address. The first time
 * it is simply made, which also lets the libraries settle on their algorithms. The second time it
 * is captured, and from then on it is one launch. A hook that reads or changes anything inside a
 * step only makes the runs shorter or different, so a replay is never stale. */
#include "calls.h"

#include <stdlib.h>
#include <string.h>

enum { KNOWN_RUNS = 256, FEWEST_CALLS = 3 };

/* The arguments follow it. */
typedef struct call {
    _Alignas(16) gpu_work *work;
    uint32_t size, narrow; /* the size is up to the next call */
} call;

typedef struct run {
    char *bytes;
    size_t size;
    cudaGraphExec_t graph;
    bool is_refused;
    int64_t last_used;
} run;

typedef struct recorder {
    run pending, known[KNOWN_RUNS];
    size_t capacity;
    int64_t calls, flushes;
} recorder;

static bool make_room(gpu *self, size_t size)
{
    if (!self->recorder && !(self->recorder = calloc(1, sizeof *self->recorder)))
        return false;
    recorder *recorder = self->recorder;

    if (recorder->pending.bytes && recorder->pending.size + size <= recorder->capacity)
        return true;
    char *larger = realloc(recorder->pending.bytes, 2 * (recorder->pending.size + size));

    if (larger) {
        recorder->pending.bytes = larger;
        recorder->capacity = 2 * (recorder->pending.size + size);
    }
    return larger;
}

void defer(gpu *self, gpu_work *work, const void *arguments, size_t size, bool narrow)
{
    const size_t whole = sizeof(call) + size + -size % sizeof(call);

    if (!self->settings.graphs || !make_room(self, whole)) {
        flush(self);
        work(self, arguments, narrow);
        return;
    }
    run *pending = &self->recorder->pending;
    call *next = memset(pending->bytes + pending->size, 0, whole);

    *next = (call){work, (uint32_t)whole, narrow};
    memcpy(next + 1, arguments, size);
    pending->size += whole;
    self->recorder->calls++;
}

static void make_calls(gpu *self, const run *calls)
{
    for (size_t done = 0; done < calls->size;) {
        const call *next = (const call *)(calls->bytes + done);

        next->work(self, next + 1, next->narrow);
        done += next->size;
    }
}

static void forget(run *old)
{
    RELEASE(cudaGraphExecDestroy, old->graph);
    free(old->bytes);
    *old = (run){0};
}

/* NULL the first time, when it takes the place of the run that has been unused for longest. */
static run *recognise(recorder *self)
{
    const run *pending = &self->pending;
    run *oldest = self->known;

    for (run *known = self->known; known < self->known + KNOWN_RUNS; known++) {
        if (known->size == pending->size && !memcmp(known->bytes, pending->bytes, known->size)) {
            known->last_used = ++self->flushes;
            return known;
        }
        oldest = known->last_used < oldest->last_used ? known : oldest;
    }
    forget(oldest);
    char *copy = malloc(pending->size);

    if (copy)
        *oldest = (run){memcpy(copy, pending->bytes, pending->size), pending->size,
                        .last_used = ++self->flushes};
    return NULL;
}

/* Nothing runs while it is captured, so after a failure here the calls can still be made. */
static void capture(gpu *self, run *calls)
{
    cudaGraph_t graph = NULL;

    if (cudaStreamBeginCapture(self->compute, cudaStreamCaptureModeThreadLocal) == cudaSuccess) {
        self->is_capturing = true;
        make_calls(self, calls);
        self->is_capturing = false;
        if (cudaStreamEndCapture(self->compute, &graph) != cudaSuccess || !healthy(self) ||
            cudaGraphInstantiateWithFlags(&calls->graph, graph, 0) != cudaSuccess)
            calls->graph = NULL;
        RELEASE(cudaGraphDestroy, graph);
        self->failure[0] = '\0';
    }
    calls->is_refused = !calls->graph;
    if (calls->is_refused && may_try_another(self))
        remark(self, "some calls could not be captured as a CUDA graph");
}

void flush(gpu *self)
{
    recorder *recorder = self->recorder;

    if (!recorder)
        return;
    run *known = healthy(self) && recorder->calls >= FEWEST_CALLS ? recognise(recorder) : NULL;

    if (known && !known->graph && !known->is_refused)
        capture(self, known);
    if (known && known->graph)
        (void)CUDA(self, cudaGraphLaunch, known->graph, self->compute);
    else
        make_calls(self, &recorder->pending);
    recorder->pending.size = 0;
    recorder->calls = 0;
}

void submit(gpu *self, const gpu_kernel *kernel, gpu_work *work, const void *arguments, size_t size,
            bool narrow)
{
    if (kernel->stands_alone && kernel->stands_alone(arguments)) {
        flush(self);
        work(self, arguments, narrow);
    } else
        defer(self, work, arguments, size, narrow);
}

bool always(const void *arguments)
{
    (void)arguments;
    return true;
}

void close_recorder(gpu *self)
{
    if (!self->recorder)
        return;
    for (int i = 0; i < KNOWN_RUNS; i++)
        forget(&self->recorder->known[i]);
    forget(&self->recorder->pending);
    free(self->recorder);
    self->recorder = NULL;
}
