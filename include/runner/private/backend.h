/* The back-end interface: memory, and the kernels that work in it. Versioned with the build.
 *
 * Calls take effect in order but may return before they have run. Only `download` and `wait`
 * wait, and they report any failure since the last of them. The source of an `upload` may be
 * reused as soon as the call returns. */
#ifndef RUNNER_PRIVATE_BACKEND_H
#define RUNNER_PRIVATE_BACKEND_H

#include <runner/private/kinds.h>
#include <runner/private/operations.h>

typedef struct rn_backend rn_backend;

/* Some ranks, each with a device of its own, and a way for the first to tell the others. */
typedef struct rn_peers {
    int rank, size;
    void (*broadcast)(void *context, void *host_bytes, size_t count);
    void *context;
} rn_peers;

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

    size_t (*conv_scratch)(rn_backend *, const rn_conv *, bool backward);
    void (*conv_forward)(rn_backend *, const rn_conv *);
    void (*conv_backward)(rn_backend *, const rn_conv *);
    size_t (*norm_saved)(rn_backend *, const rn_norm *);
    size_t (*norm_scratch)(rn_backend *, const rn_norm *);
    void (*norm_forward)(rn_backend *, const rn_norm *);
    void (*norm_backward)(rn_backend *, const rn_norm *);
    void (*pool_forward)(rn_backend *, const rn_pool *);
    void (*pool_backward)(rn_backend *, const rn_pool *);
    void (*linear_forward)(rn_backend *, const rn_linear *);
    void (*linear_backward)(rn_backend *, const rn_linear *);
    void (*shift)(rn_backend *, const rn_shift *);
    void (*gate)(rn_backend *, const rn_gate *);
    void (*axpby)(rn_backend *, const rn_axpby *);
    void (*dropout)(rn_backend *, const rn_dropout *);
    void (*transpose)(rn_backend *, const rn_transpose *);
    void (*standardize)(rn_backend *, const rn_standardize *);
    void (*cross_entropy)(rn_backend *, const rn_cross_entropy *);
    void (*update)(rn_backend *, const rn_update *);

    /* Optional: sums between devices that do not pass through the host. All the peers make the same
     * calls. A sum runs beside later calls until `finish_sums`. Links end with the back end. */
    rn_status (*link)(rn_backend *, const rn_peers *, void **link);
    void (*start_sum)(rn_backend *, void *link, float *values, int64_t count);
    void (*finish_sums)(rn_backend *);
} rn_backend_ops;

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
    int32_t device;        /* RN_HOST if its memory is ordinary memory */
    char description[160]; /* for the log */
    /* The bits of significand that convolutions and linear layers keep, if fewer than a float's:
     * 11 for TF32, 8 for bfloat16. Otherwise 0. */
    int32_t precision;
    bool varies; /* the same call may round differently the next time */
};

typedef struct rn_backend_descriptor {
    RN_DESCRIPTOR_FIELDS;
    rn_status (*open)(rn_backend *); /* a failure leaves nothing to close */
    void (*close)(rn_backend *);     /* optional */
    /* The conformance suite, which only the reference back end has: the name of each part, or NULL
     * after the last, and a way to run one on any open back end. */
    const char *(*suite_part)(int part);
    rn_status (*check)(rn_backend *other, int part);
} rn_backend_descriptor;

#define RN_BACKEND(name, state_size, ...) \
    RN_DESCRIBE(rn_backend_descriptor, RN_KIND_BACKEND, #name, state_size, __VA_ARGS__)

#endif
