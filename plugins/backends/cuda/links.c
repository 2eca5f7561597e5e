/* Sums between GPUs: NCCL on a stream of its own, so that they run beside the backward pass. */
#include "calls.h"

#include <stdlib.h>

typedef struct peer_link {
    ncclComm_t communicator;
    struct peer_link *next;
} peer_link;

/* The first rank broadcasts even after a failure, so that the others do not wait for ever. */
static rn_status meet(rn_backend *backend, const rn_peers *peers, ncclUniqueId *id)
{
    gpu *self = rn_state(backend);
    const rn_status loaded = load_nccl(backend, &self->nvidia);
    struct {
        ncclUniqueId id;
        bool made;
    } invitation = {0};

    if (peers->rank == 0 && loaded == RN_OK)
        invitation.made = NCCL(self, ncclGetUniqueId, &invitation.id);
    peers->broadcast(peers->context, &invitation, sizeof invitation);
    RN_TRY(loaded);
    if (!invitation.made)
        note_failure(self, "the first rank could not start NCCL");
    *id = invitation.id;
    return report(backend);
}

static rn_status link_peers(rn_backend *backend, const rn_peers *peers, void **made)
{
    gpu *self = rn_state(backend);
    ncclUniqueId id;

    RN_TRY(meet(backend, peers, &id));
    peer_link *link = calloc(1, sizeof *link);

    if (!link)
        return rn_fail(backend, "out of memory");
    link->next = self->links;
    *made = self->links = link;
    const ncclResult_t status =
        self->nvidia.ncclCommInitRank(&link->communicator, peers->size, id, peers->rank);

    if (status == ncclInvalidUsage)
        note_failure(self,
                     "each of the %d ranks on this host needs a GPU of its own; NCCL says: %s",
                     backend->local_ranks, self->nvidia.ncclGetLastError(NULL));
    note_nccl(self, "ncclCommInitRank", status);
    return report(backend);
}

/* A wait is for the event's latest recording, so one event serves for all. */
static bool hand_over(gpu *self, cudaStream_t from, cudaStream_t to)
{
    return CUDA(self, cudaEventRecord, self->handover, from) &&
           CUDA(self, cudaStreamWaitEvent, to, self->handover, 0);
}

/* All links share one stream, since communicators that run side by side may deadlock. */
static void start_reducing(gpu *self, const peer_link *link, void *values, int64_t count,
                           ncclDataType_t type, ncclRedOp_t how)
{
    flush(self);
    if (hand_over(self, self->compute, self->sums))
        (void)NCCL(self, ncclAllReduce, values, values, (size_t)count, type, how,
                   link->communicator, self->sums);
}

static void start_sum(rn_backend *backend, void *link, float *values, int64_t count)
{
    start_reducing(rn_state(backend), link, values, count, ncclFloat32, ncclSum);
}

static void finish_sums(rn_backend *backend)
{
    gpu *self = rn_state(backend);

    flush(self);
    hand_over(self, self->sums, self->compute);
}

static void combine(rn_backend *backend, void *link, double *values, int64_t count, int32_t how)
{
    start_reducing(rn_state(backend), link, values, count, ncclFloat64,
                   how == RN_MAX ? ncclMax : ncclSum);
    finish_sums(backend);
}

bool check_links(gpu *self)
{
    ncclResult_t status;

    for (const peer_link *link = self->links; link; link = link->next)
        if (NCCL(self, ncclCommGetAsyncError, link->communicator, &status))
            note_nccl(self, "a sum between GPUs", status);
    return healthy(self);
}

/* Destroying a communicator would wait for sums that a failed peer never joins. */
void abort_links(gpu *self)
{
    for (peer_link *link = self->links; link; link = link->next) {
        RELEASE(self->nvidia.ncclCommAbort, link->communicator);
        link->communicator = NULL;
    }
}

void close_links(gpu *self)
{
    abort_links(self);
    for (peer_link *link; (link = self->links); free(link))
        self->links = link->next;
}

void install_links(rn_backend_ops *ops)
{
    ops->link = link_peers;
    ops->start_sum = start_sum;
    ops->finish_sums = finish_sums;
    ops->combine = combine;
}
