/* The back-end interface: memory, and the kernels that work in it. Versioned with the build.
 *
 * Calls take effect in order but may return before they have run. Only `download` and `wait`
 * wait, and they report any failure since the last of them. The source of an `upload` may be
 * reused as soon as the call returns. */
#ifndef RUNNER_PRIVATE_BACKEND_H
#define RUNNER_PRIVATE_BACKEND_H

#include <runner/private/extent.h>
#include <runner/private/kinds.h>

typedef struct rn_backend rn_backend;

/* Some ranks, each with a device of its own, and a way for the first to tell the others. */
typedef struct rn_peers {
    int rank, size;
    void (*broadcast)(void *context, void *host_bytes, size_t count);
    void *context;
} rn_peers;

/* Each side is RN_F32 or RN_BF16. */
typedef struct rn_conversion {
    void *to;
    const void *from;
    int64_t count;
    int32_t to_dtype, from_dtype;
    bool adds; /* to what is there */
} rn_conversion;

typedef struct rn_backend_ops {
    size_t (*available)(rn_backend *);
    void *(*allocate)(rn_backend *, size_t bytes); /* 64-byte aligned, or NULL */
    void (*release)(rn_backend *, void *);
    void (*upload)(rn_backend *, void *to, const void *from_host, size_t bytes);
    rn_status (*download)(rn_backend *, void *to_host, const void *from, size_t bytes);
    void (*copy)(rn_backend *, void *to, const void *from, size_t bytes);
    void (*swap)(rn_backend *, void *, void *, size_t bytes);
    void (*zero)(rn_backend *, void *, size_t bytes);
    rn_status (*wait)(rn_backend *);
    /* Optional: reports a failure that is known by now, without waiting. */
    rn_status (*check)(rn_backend *);
    void (*convert)(rn_backend *, const rn_conversion *); /* with has_bfloat16_activations */

    /* Optional: sums between devices that do not pass through the host. All the peers make the same
     * calls. A sum runs beside later calls until `finish_sums`. Links end with the back end. */
    rn_status (*link)(rn_backend *, const rn_peers *, void **link);
    void (*start_sum)(rn_backend *, void *link, float *values, int64_t count);
    void (*finish_sums)(rn_backend *);
    /* As rn_across's, and like it in order with the other calls. */
    void (*combine)(rn_backend *, void *link, double *values, int64_t count, int32_t how);
} rn_backend_ops;

/* Bytes of back-end memory that a kernel asks for. What it puts there is its own affair. */
typedef struct rn_room {
    size_t saved; /* from the forward pass to the backward pass */
    size_t forward_scratch, backward_scratch;
} rn_room;

/* One way to compute an operation of plugins/operations, whose struct `arguments` points at.
 * `accepts` and `room` are optional, and see the sizes alone: the operands have no memory yet. */
typedef struct rn_kernel {
    const char *operation;
    int32_t dtype;  /* of the typed operands */
    int preference; /* of several that accept a call, the highest is taken */
    bool (*accepts)(rn_backend *, const void *arguments);
    rn_room (*room)(rn_backend *, const void *arguments);
    void (*forward)(rn_backend *, const void *arguments);
    void (*backward)(rn_backend *, const void *arguments);
    /* Optional: rearranges the weights for `forward`. The result serves every call that differs
     * only in the number of samples and asks for as many bytes. */
    size_t (*prepared_bytes)(rn_backend *, const void *arguments);
    void (*prepare)(rn_backend *, const void *arguments);
} rn_kernel;

/* A call that none of them accepts is declined, and the operation's reference loop runs. */
typedef struct rn_kernels {
    const rn_kernel *const *items;
    int64_t count;
} rn_kernels;

typedef struct rn_backend_host {
    void (*explain)(const char *format, ...) RN_PRINTF(1);
    size_t (*free_host_memory)(void);
} rn_backend_host;

struct rn_backend {
    const rn_backend_host *host;
    void *state;
    int threads;
    int local_rank, local_ranks; /* among the ranks on this host */
    /* Set by `open`: */
    rn_backend_ops ops;
    rn_kernels kernels;
    int32_t device;        /* RN_HOST if its memory is ordinary memory */
    char description[160]; /* for the log */
    /* The bits of significand that convolutions and linear layers keep, if fewer than a float's:
     * 11 for TF32, 8 for bfloat16. Otherwise 0. */
    int32_t precision;
    bool varies;        /* the same call may round differently the next time */
    bool has_byte_dots; /* one instruction multiplies and sums four pairs of bytes */
    bool keeps_threads; /* its driver's outlive `close` */
    /* It wants its RN_BF16 kernels used. Their inputs and outputs have that type, and so have the
     * gradients of those. Weights and their gradients stay float32. */
    bool has_bfloat16_activations;
    size_t room_for_activations; /* if they may take more than usual before some are recomputed */
    char detours[256];           /* what it has had to do in a slower way so far */
};

typedef struct rn_backend_descriptor {
    RN_DESCRIPTOR_FIELDS;
    rn_status (*open)(rn_backend *); /* a failure leaves nothing to close */
    void (*close)(rn_backend *);     /* optional */
    /* The conformance suite, which only the reference back end has: the name of each part, or NULL
     * after the last, and a way to run one on any open back end. */
    const char *(*suite_part)(int part);
    rn_status (*check)(rn_backend *other, int part, bool *declined);
} rn_backend_descriptor;

#define RN_BACKEND(name, state_size, ...) \
    RN_DESCRIBE(rn_backend_descriptor, RN_KIND_BACKEND, #name, state_size, __VA_ARGS__)

#endif
