/* Ranks that talk through MPI. Its default error handler ends the job, as the interface wants. */
#include "binding.h"

#include <runner/private/comm.h>

#include <mpi.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

/* MPI counts in ints, and its reductions take temporary memory the size of their message. */
enum { MOST_AT_ONCE = 1 << 22, MAX_PENDING = 256 };

/* A sum that is made in a longer copy of its values. */
typedef struct padded_sum {
    float *values, *copy;
    size_t bytes;
} padded_sum;

/* MPI is one to a process, and so is this. */
static struct {
    MPI_Comm exit; /* nothing else uses it, so ranks can meet there wherever each has failed */
    MPI_Request pending[MAX_PENDING];
    padded_sum padded[MAX_PENDING];
    int pending_count, padded_count;
    bool has_left;
} mpi;

static MPI_Comm comm_of(const rn_group *group)
{
    return MPI_Comm_f2c((MPI_Fint)group->handle);
}

static void adopt(MPI_Comm comm, rn_group *group)
{
    MPI_Comm_rank(comm, &group->rank);
    MPI_Comm_size(comm, &group->size);
    group->handle = MPI_Comm_c2f(comm);
}

/* A process that exits in mid-run must not wait here for ranks that are waiting for it. */
static void finalize(void)
{
    if (mpi.has_left)
        MPI_Finalize();
}

static void join(rn_group *world, rn_group *host)
{
    MPI_Comm comm;
    int started, provided;

    MPI_Initialized(&started);
    if (!started) {
        /* The default for a sum in place is a tree, whose traffic grows with the ranks. */
        setenv("OMPI_MCA_coll_libnbc_iallreduce_algorithm", "rabenseifner", 0);
        MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
        atexit(finalize);
        undo_default_binding();
    }
    mpi.has_left = false;
    MPI_Comm_dup(MPI_COMM_WORLD, &mpi.exit);
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    adopt(comm, world);
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &comm);
    adopt(comm, host);
}

static void advance(bool to_the_end)
{
    int done = 1;

    if (to_the_end)
        /* NOLINTNEXTLINE(clang-analyzer-optin.mpi.MPI-Checker): start_sum made the requests. */
        MPI_Waitall(mpi.pending_count, mpi.pending, MPI_STATUSES_IGNORE);
    else
        MPI_Testall(mpi.pending_count, mpi.pending, &done, MPI_STATUSES_IGNORE);
    if (!done)
        return;
    for (int i = 0; i < mpi.padded_count; i++) {
        memcpy(mpi.padded[i].values, mpi.padded[i].copy, mpi.padded[i].bytes);
        free(mpi.padded[i].copy);
    }
    mpi.pending_count = mpi.padded_count = 0;
}

static bool leave(double seconds)
{
    const double deadline = MPI_Wtime() + seconds;
    MPI_Request meeting;
    int met = 0;

    MPI_Ibarrier(mpi.exit, &meeting);
    while (!met || mpi.pending_count) {
        if (seconds > 0 && MPI_Wtime() > deadline)
            return false;
        usleep(200);
        MPI_Test(&meeting, &met, MPI_STATUS_IGNORE);
        advance(false);
    }
    return mpi.has_left = true;
}

static void abort_job(rn_status status)
{
    MPI_Abort(MPI_COMM_WORLD, status);
}

static void split(const rn_group *group, int colour, rn_group *made)
{
    MPI_Comm comm;

    MPI_Comm_split(comm_of(group), colour, 0, &comm);
    adopt(comm, made);
}

static int piece_of(int64_t count, int64_t done)
{
    return (int)MAX(0, MIN(count - done, MOST_AT_ONCE));
}

static MPI_Datatype type_of(int32_t dtype)
{
    switch (dtype) {
    case RN_U8:
        return MPI_UINT8_T;
    case RN_I32:
        return MPI_INT32_T;
    case RN_I64:
        return MPI_INT64_T;
    default:
        return dtype == RN_F32 ? MPI_FLOAT : MPI_DOUBLE;
    }
}

static void reduce(const rn_group *group, void *values, int64_t count, int32_t dtype, int32_t how)
{
    for (int64_t done = 0; done < count; done += MOST_AT_ONCE)
        MPI_Allreduce(MPI_IN_PLACE, (char *)values + done * rn_dtype_size(dtype),
                      piece_of(count, done), type_of(dtype), how == RN_MAX ? MPI_MAX : MPI_SUM,
                      comm_of(group));
}

static void broadcast(const rn_group *group, void *data, size_t bytes, int root)
{
    for (int64_t done = 0; done < (int64_t)bytes; done += MOST_AT_ONCE)
        MPI_Bcast((char *)data + done, piece_of((int64_t)bytes, done), MPI_BYTE, root,
                  comm_of(group));
}

static void trade(const rn_group *group, rn_parcel out, rn_parcel in)
{
    for (int64_t done = 0; done < (int64_t)MAX(out.bytes, in.bytes); done += MOST_AT_ONCE) {
        const int sent = piece_of((int64_t)out.bytes, done);
        const int due = piece_of((int64_t)in.bytes, done);

        MPI_Sendrecv(sent ? (char *)out.data + done : NULL, sent, MPI_BYTE,
                     sent ? out.rank : MPI_PROC_NULL, 0, due ? (char *)in.data + done : NULL, due,
                     MPI_BYTE, due ? in.rank : MPI_PROC_NULL, 0, comm_of(group), MPI_STATUS_IGNORE);
    }
}

/* Rabenseifner's method needs a value for each rank. With fewer, Open MPI falls back on a ring,
 * which takes 2(P - 1) rounds, and before 4.1.2 gives a wrong sum in place. */
static float *pad(float *values, int count, int length)
{
    const padded_sum sum = {values, calloc((size_t)length, sizeof *values),
                            (size_t)count * sizeof *values};

    if (!sum.copy) {
        abort_job(RN_FAILED);
        return NULL;
    }
    mpi.padded[mpi.padded_count++] = sum;
    return memcpy(sum.copy, values, sum.bytes);
}

static void start_sum(const rn_group *group, float *values, int64_t count)
{
    for (int64_t done = 0; done < count; done += MOST_AT_ONCE) {
        const int piece = piece_of(count, done), length = MAX(piece, group->size);

        if (mpi.pending_count == MAX_PENDING)
            advance(true);
        float *summed = piece < length ? pad(values + done, piece, length) : values + done;

        MPI_Iallreduce(MPI_IN_PLACE, summed, length, MPI_FLOAT, MPI_SUM, comm_of(group),
                       &mpi.pending[mpi.pending_count++]);
    }
}

RN_COMM(mpi, .summary = "Run a job on the ranks that mpirun or srun starts.", .join = join,
        .leave = leave, .abort = abort_job, .split = split, .reduce = reduce,
        .broadcast = broadcast, .trade = trade, .start_sum = start_sum, .advance = advance);
