/* Communication between the ranks of a job. Versioned with the build.
 *
 * Everything is in host memory. Nothing returns a failure: a rank that cannot be reached ends the
 * job. A group of one needs no plugin, so a single process loads none. */
#ifndef RUNNER_PRIVATE_COMM_H
#define RUNNER_PRIVATE_COMM_H

#include <runner/private/across.h>
#include <runner/private/kinds.h>
#include <runner/tensor.h>

typedef struct rn_comm_descriptor rn_comm_descriptor;

typedef struct rn_group {
    int rank, size;
    const rn_comm_descriptor *calls;
    intptr_t handle;
} rn_group;

/* Bytes on their way to or from a rank. An empty one is not sent. */
typedef struct rn_parcel {
    void *data;
    size_t bytes;
    int rank;
} rn_parcel;

struct rn_comm_descriptor {
    RN_DESCRIPTOR_FIELDS;
    /* Finds all the job's ranks, and those on this host. */
    void (*join)(rn_group *world, rn_group *host);
    /* Whether every rank has called this within that time; 0 waits for ever. */
    bool (*leave)(double seconds);
    /* Ends every rank at once. */
    void (*abort)(rn_status);

    void (*split)(const rn_group *, int colour, rn_group *made);
    void (*reduce)(const rn_group *, void *values, int64_t count, int32_t dtype, int32_t how);
    void (*broadcast)(const rn_group *, void *data, size_t bytes, int root);
    void (*trade)(const rn_group *, rn_parcel out, rn_parcel in);
    /* A sum that runs behind other work. `advance` moves all of them on, or waits for them. */
    void (*start_sum)(const rn_group *, float *values, int64_t count);
    void (*advance)(bool to_the_end);
};

#define RN_COMM(name, ...) RN_DESCRIBE(rn_comm_descriptor, RN_KIND_COMM, #name, 0, __VA_ARGS__)

/* The ranks that give the same colour, in their present order. */
static inline rn_group rn_split(const rn_group *group, int colour)
{
    rn_group made = *group;

    if (group->size > 1)
        group->calls->split(group, colour, &made);
    return made;
}

/* Gives every rank the sum or the maximum. The type is none of 16 bits. */
static inline void rn_reduce(const rn_group *group, void *values, int64_t count, int32_t dtype,
                             int32_t how)
{
    if (group->size > 1)
        group->calls->reduce(group, values, count, dtype, how);
}

static inline void rn_broadcast(const rn_group *group, void *data, size_t bytes, int root)
{
    if (group->size > 1)
        group->calls->broadcast(group, data, bytes, root);
}

/* Sends one parcel to another rank while receiving one, and waits for both. */
static inline void rn_trade(const rn_group *group, rn_parcel out, rn_parcel in)
{
    group->calls->trade(group, out, in);
}

/* Fills `all` with each rank's value. */
static inline void rn_share(const rn_group *group, int64_t mine, int64_t *all)
{
    for (int rank = 0; rank < group->size; rank++)
        all[rank] = rank == group->rank ? mine : 0;
    rn_reduce(group, all, group->size, RN_I64, RN_SUM);
}

typedef struct rn_span {
    int64_t first, count;
} rn_span;

/* One of `parts` nearly equal parts of [0, count), the larger ones first. They are cut at multiples
 * of `unit` if that divides the count. */
static inline rn_span rn_part_of(int64_t count, int64_t unit, int64_t part, int64_t parts)
{
    const int64_t step = unit > 1 && count % unit == 0 ? unit : 1;
    const int64_t each = count / step / parts, larger = count / step % parts;

    return (rn_span){step * (part * each + (part < larger ? part : larger)),
                     step * (each + (part < larger))};
}

enum { RN_NO_GRID, RN_GRID_2D, RN_GRID_2_5D, RN_GRID_3D };

/* World rank = (replica * stages + stage) * grid_size + place. */
typedef struct rn_layout {
    rn_group world;
    rn_group data; /* the ranks of this stage, among which a batch is shared out */
    int replica, stage, place;
    int stages, micro_batches;
    rn_texts cuts; /* where the later stages start; empty to balance them */
    int32_t grid;  /* on which linear layers are sharded */
    int grid_size, side;
    bool sync_norm;
} rn_layout;

#endif
