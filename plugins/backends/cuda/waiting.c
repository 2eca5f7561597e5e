/* Waiting for the device. A sum with a rank that has failed never ends, and NCCL tells of that only
 * when it is asked. So with other ranks the host polls, and gives up after a time. */
#include "gpu.h"

#include <inttypes.h>
#include <sched.h>
#include <time.h>

static double seconds(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

/* A short wait is not worth a sleep. */
static void pause_after(double waited)
{
    if (waited < 1e-3)
        sched_yield();
    else
        nanosleep(&(struct timespec){.tv_nsec = 50000}, NULL);
}

/* For the event, or if that is NULL for the stream. */
static bool poll(gpu *self, cudaEvent_t event, cudaStream_t stream)
{
    const double started = seconds();

    while (healthy(self)) {
        const cudaError_t status = event ? cudaEventQuery(event) : cudaStreamQuery(stream);
        const double waited = seconds() - started;

        if (status != cudaErrorNotReady) {
            note_cuda(self, "the GPU's work", status);
            break;
        }
        if (check_links(self) && waited > (double)self->settings.timeout)
            note_failure(self,
                         "the GPU has waited %" PRId64 " seconds for the other ranks; one of them "
                         "may have failed, or else raise backend.cuda.timeout",
                         self->settings.timeout);
        pause_after(waited);
    }
    if (!check_links(self))
        abort_links(self);
    return healthy(self);
}

bool await_event(gpu *self, cudaEvent_t event)
{
    return self->links ? poll(self, event, NULL) : CUDA(self, cudaEventSynchronize, event);
}

bool await_stream(gpu *self, cudaStream_t stream)
{
    return self->links ? poll(self, NULL, stream) : CUDA(self, cudaStreamSynchronize, stream);
}
