/* NCCL's sums between the processes of one host, through shared memory that the unique id names.
 * As with NVIDIA's, a call returns at once, and its stream stands still until all ranks take part.
 */
#include "stand_in.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MOST_RANKS = 8, MOST_LINKS = 8, CHUNK = 4096 };

/* A rank makes two moves for each chunk: it offers its values, and it reads everyone's. */
typedef struct table {
    atomic_int arrivals, moves[MOST_RANKS];
    int gpus[MOST_RANKS];
    double offers[MOST_RANKS][CHUNK];
} table;

struct ncclComm {
    table *table; /* NULL once it is aborted */
    int rank, size;
    cudaStream_t stream;
    ncclResult_t status;
};

typedef struct sum {
    ncclComm_t link;
    void *values;
    size_t count, done;
    bool is_double, takes_maximum, breaks, is_stuck;
} sum;

static struct ncclComm links[MOST_LINKS];
static int link_count;
static const char *last_error = "";

const char *ncclGetLastError(ncclComm_t unused)
{
    (void)unused;
    return last_error;
}

ncclResult_t ncclGetUniqueId(ncclUniqueId *id)
{
    static int made;

    snprintf(id->internal, sizeof id->internal, "/runner-stand-in-%d-%d", getpid(), made++);
    return ncclSuccess;
}

static bool shares_a_gpu(const table *all, int size)
{
    for (int one = 0; one < size; one++)
        for (int other = 0; other < one; other++)
            if (all->gpus[one] == all->gpus[other])
                return true;
    return false;
}

ncclResult_t ncclCommInitRank(ncclComm_t *made, int size, ncclUniqueId id, int rank)
{
    const int file = shm_open(id.internal, O_RDWR | O_CREAT, 0600);

    if (size > MOST_RANKS || file < 0 || ftruncate(file, sizeof(table)) != 0)
        return ncclSystemError;
    table *all = mmap(NULL, sizeof(table), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);

    assert(all != MAP_FAILED && link_count < MOST_LINKS);
    close(file);
    all->gpus[rank] = gpu_of_host();
    for (all->arrivals++; all->arrivals < size;)
        usleep(100);
    shm_unlink(id.internal);
    if (shares_a_gpu(all, size)) {
        last_error = "Duplicate GPU detected";
        return ncclInvalidUsage;
    }
    lock_device();
    *made = &links[link_count++];
    **made = (struct ncclComm){all, rank, size, NULL, ncclSuccess};
    unlock_device();
    return ncclSuccess;
}

ncclResult_t ncclCommAbort(ncclComm_t self)
{
    lock_device();
    munmap(self->table, sizeof(table));
    self->table = NULL;
    unlock_device();
    return ncclSuccess;
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t self, ncclResult_t *status)
{
    assert(self->table);
    *status = self->status;
    return ncclSuccess;
}

/* How many ranks have made fewer moves than this one, or with a `sign` of 1, more. */
static int count_others(const struct ncclComm *self, int sign)
{
    int count = 0;

    for (int rank = 0; rank < self->size; rank++)
        count += sign * (self->table->moves[rank] - self->table->moves[self->rank]) > 0;
    return count;
}

bool serve_peers(void)
{
    for (ncclComm_t link = links; link < links + link_count; link++)
        if (link->table && link->stream && count_others(link, 1))
            run_while_possible(link->stream);
    return link_count > 0;
}

static void offer(const sum *it, size_t count)
{
    for (size_t i = 0, at = it->done; i < count; i++, at++)
        it->link->table->offers[it->link->rank][i] =
            it->is_double ? ((double *)it->values)[at] : ((float *)it->values)[at];
}

static void gather(sum *it, size_t count)
{
    const table *all = it->link->table;

    for (size_t i = 0; i < count; i++, it->done++) {
        double result = all->offers[0][i];

        for (int rank = 1; rank < it->link->size; rank++)
            result = it->takes_maximum ? fmax(result, all->offers[rank][i])
                                       : result + all->offers[rank][i];
        if (it->is_double)
            ((double *)it->values)[it->done] = result;
        else
            ((float *)it->values)[it->done] = (float)result;
    }
}

static bool carry_on(void *arguments)
{
    sum *it = arguments;
    ncclComm_t self = it->link;

    if (it->breaks)
        self->status = ncclRemoteError;
    while (self->table && it->done < it->count) {
        const size_t count = it->count - it->done < CHUNK ? it->count - it->done : CHUNK;

        if (it->breaks || it->is_stuck || count_others(self, -1))
            return false;
        if (self->table->moves[self->rank] % 2 == 0)
            offer(it, count);
        else
            gather(it, count);
        self->table->moves[self->rank]++;
    }
    return true;
}

ncclResult_t ncclAllReduce(const void *from, void *to, size_t count, ncclDataType_t type,
                           ncclRedOp_t how, ncclComm_t self, cudaStream_t stream)
{
    static int64_t number;

    number++;
    const sum later = {self,
                       to,
                       count,
                       0,
                       type == ncclFloat64,
                       how == ncclMax,
                       number == setting("BROKEN_SUM", 0),
                       number == setting("STUCK_SUM", 0)};

    assert(from == to && self->table);
    assert((type == ncclFloat32 || later.is_double) && (how == ncclSum || later.takes_maximum));
    /* Communicators on several streams may deadlock. */
    for (ncclComm_t link = links; link < links + link_count; link++)
        assert(!link->table || !link->stream || link->stream == stream);
    lock_device();
    self->stream = stream;
    add_gate(stream, carry_on, &later, sizeof later);
    counted.sums++;
    unlock_device();
    return ncclSuccess;
}
