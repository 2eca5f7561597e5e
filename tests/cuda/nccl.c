/* NCCL's sum between the processes of one host, through shared memory that the unique id names.
 * The values are read as early as the stream allows, and the sum is delivered as late. */
#include "stand_in.h"

#include <fcntl.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MOST_RANKS = 8, CHUNK = 4096 };

typedef struct table {
    atomic_int arrivals;
    float offers[MOST_RANKS][CHUNK];
} table;

struct ncclComm {
    table *table;
    int rank, size, meetings;
};

typedef struct delivery {
    float *to, *sums;
    size_t count;
} delivery;

static void meet(ncclComm_t self)
{
    self->table->arrivals++;
    self->meetings++;
    while (self->table->arrivals < self->meetings * self->size)
        sched_yield();
}

ncclResult_t ncclGetUniqueId(ncclUniqueId *id)
{
    static int made;

    snprintf(id->internal, sizeof id->internal, "/runner-stand-in-%d-%d", getpid(), made++);
    return ncclSuccess;
}

ncclResult_t ncclCommInitRank(ncclComm_t *made, int size, ncclUniqueId id, int rank)
{
    const int file = shm_open(id.internal, O_RDWR | O_CREAT, 0600);

    if (size > MOST_RANKS || file < 0 || ftruncate(file, sizeof(table)) != 0)
        return ncclSystemError;
    *made = zeroed(sizeof **made);
    **made = (struct ncclComm){
        mmap(NULL, sizeof(table), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0), rank, size, 0};
    close(file);
    meet(*made);
    shm_unlink(id.internal);
    return ncclSuccess;
}

ncclResult_t ncclCommAbort(ncclComm_t self)
{
    munmap(self->table, sizeof(table));
    free(self);
    return ncclSuccess;
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t self, ncclResult_t *status)
{
    *status = self->table == MAP_FAILED ? ncclSystemError : ncclSuccess;
    return ncclSuccess;
}

static void deliver(const void *arguments)
{
    const delivery *d = arguments;

    memcpy(d->to, d->sums, d->count * sizeof(float));
    free(d->sums);
}

ncclResult_t ncclAllReduce(const void *from, void *to, size_t count, ncclDataType_t type,
                           ncclRedOp_t how, ncclComm_t self, cudaStream_t stream)
{
    const delivery later = {to, zeroed(count * sizeof(float)), count};

    assert(type == ncclFloat32 && how == ncclSum);
    cudaStreamSynchronize(stream);
    for (size_t done = 0; done < count; done += CHUNK) {
        const size_t part = count - done < CHUNK ? count - done : CHUNK;

        memcpy(self->table->offers[self->rank], (const float *)from + done, part * sizeof(float));
        meet(self);
        for (int rank = 0; rank < self->size; rank++)
            for (size_t i = 0; i < part; i++)
                later.sums[done + i] += self->table->offers[rank][i];
        meet(self);
    }
    enqueue(stream, deliver, &later, sizeof later);
    return ncclSuccess;
}
