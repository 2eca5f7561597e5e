/* Uploads that overlap earlier work.
 *
 * A batch's destination is memory that the step before is still using, so a copy straight into it
 * would have to wait for that step. Instead the bytes cross the bus at once, on the copy stream,
 * into a slot of their own; the compute stream moves them on when its turn comes. The host waits
 * only if it is a whole ring of slots ahead. */
#include "calls.h"

#include <string.h>

/* Waiting for an event that was never recorded returns at once, so a new slot is ready. */
static bool prepare(gpu *self, slot *slot, size_t bytes)
{
    return slot->emptied ||
           (CUDA(self, cudaMallocHost, &slot->pinned, bytes) &&
            CUDA(self, cudaMalloc, &slot->landing, bytes) &&
            CUDA(self, cudaEventCreateWithFlags, &slot->landed, cudaEventDisableTiming) &&
            CUDA(self, cudaEventCreateWithFlags, &slot->emptied, cudaEventDisableTiming));
}

static bool cross_the_bus(gpu *self, slot *slot, const void *from, size_t bytes)
{
    if (!await_event(self, slot->landed))
        return false;
    memcpy(slot->pinned, from, bytes);
    return CUDA(self, cudaStreamWaitEvent, self->copies, slot->emptied, 0) &&
           CUDA(self, cudaMemcpyAsync, slot->landing, slot->pinned, bytes, cudaMemcpyHostToDevice,
                self->copies) &&
           CUDA(self, cudaEventRecord, slot->landed, self->copies);
}

static bool move_on(gpu *self, slot *slot, void *to, size_t bytes)
{
    return CUDA(self, cudaStreamWaitEvent, self->compute, slot->landed, 0) &&
           CUDA(self, cudaMemcpyAsync, to, slot->landing, bytes, cudaMemcpyDeviceToDevice,
                self->compute) &&
           CUDA(self, cudaEventRecord, slot->emptied, self->compute);
}

void upload(rn_backend *backend, void *to, const void *from_host, size_t bytes)
{
    gpu *self = rn_state(backend);
    const size_t most = (size_t)self->settings.staging_mib * MIB / SLOTS;

    flush(self);
    for (size_t done = 0; done < bytes; done += most) {
        const size_t part = bytes - done < most ? bytes - done : most;
        slot *slot = &self->slots[self->next_slot];

        self->next_slot = (self->next_slot + 1) % SLOTS;
        if (!prepare(self, slot, most) ||
            !cross_the_bus(self, slot, (const char *)from_host + done, part) ||
            !move_on(self, slot, (char *)to + done, part))
            return;
    }
}

void close_slots(gpu *self)
{
    for (const slot *slot = self->slots; slot < self->slots + SLOTS; slot++) {
        RELEASE(cudaFreeHost, slot->pinned);
        RELEASE(cudaFree, slot->landing);
        RELEASE(cudaEventDestroy, slot->landed);
        RELEASE(cudaEventDestroy, slot->emptied);
    }
}
