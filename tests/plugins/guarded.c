/* The reference kernels behind addresses that the host cannot use, as a GPU's would be.
 *
 * Touching its memory from the host faults, mixing up the two kinds of pointer aborts, and memory
 * that was never written reads as NaN. */
#include "plugins/backends/reference/reference.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define TAG ((uintptr_t)1 << 54)

static void require(bool holds, const char *name, const char *kind)
{
    if (holds)
        return;
    fprintf(stderr, "guarded: %s is not a %s pointer\n", name, kind);
    abort();
}

static void *untag(const void *pointer, const char *name)
{
    require(!pointer || (uintptr_t)pointer & TAG, name, "device");
    return (void *)((uintptr_t)pointer & ~TAG);
}

#define UNTAG(pointer) ((pointer) = untag(pointer, #pointer))
#define REQUIRE_HOST(pointer) require(!((uintptr_t)(pointer)&TAG), #pointer, "host")

static void *allocate(rn_backend *backend, size_t bytes)
{
    void *memory = reference_ops.allocate(backend, bytes);

    return memory ? (void *)((uintptr_t)memset(memory, 0xff, bytes) | TAG) : NULL;
}

static void release(rn_backend *backend, void *memory)
{
    reference_ops.release(backend, UNTAG(memory));
}

static void upload(rn_backend *backend, void *to, const void *from_host, size_t bytes)
{
    REQUIRE_HOST(from_host);
    reference_ops.upload(backend, UNTAG(to), from_host, bytes);
}

static rn_status download(rn_backend *backend, void *to_host, const void *from, size_t bytes)
{
    REQUIRE_HOST(to_host);
    return reference_ops.download(backend, to_host, UNTAG(from), bytes);
}

static void copy(rn_backend *backend, void *to, const void *from, size_t bytes)
{
    reference_ops.copy(backend, UNTAG(to), UNTAG(from), bytes);
}

static void swap(rn_backend *backend, void *first, void *second, size_t bytes)
{
    reference_ops.swap(backend, UNTAG(first), UNTAG(second), bytes);
}

static void zero(rn_backend *backend, void *memory, size_t bytes)
{
    reference_ops.zero(backend, UNTAG(memory), bytes);
}

static void combine_tagged(void *context, double *values, int64_t count, int32_t how)
{
    rn_combine(*(const rn_across *)context, (double *)((uintptr_t)values | TAG), count, how);
}

/* The caller's `combine` must see the values as back-end memory. */
static rn_across retagging(const rn_across *across)
{
    return (rn_across){across->combine ? combine_tagged : NULL, (void *)across};
}

static void untag_conv(rn_conv *conv)
{
    UNTAG(conv->x), UNTAG(conv->weight), UNTAG(conv->bias), UNTAG(conv->y), UNTAG(conv->scratch);
    UNTAG(conv->dy), UNTAG(conv->dx), UNTAG(conv->dweight), UNTAG(conv->dbias);
}

static void untag_norm(rn_norm *norm)
{
    REQUIRE_HOST(norm->pool);
    UNTAG(norm->x), UNTAG(norm->residual), UNTAG(norm->weight), UNTAG(norm->bias), UNTAG(norm->y);
    UNTAG(norm->running_mean), UNTAG(norm->running_var), UNTAG(norm->saved), UNTAG(norm->scratch);
    UNTAG(norm->dy), UNTAG(norm->dx), UNTAG(norm->dresidual);
    UNTAG(norm->dweight), UNTAG(norm->dbias), UNTAG(norm->split_mean), UNTAG(norm->split_var);
}

static void untag_pool(rn_pool *pool)
{
    UNTAG(pool->x), UNTAG(pool->y), UNTAG(pool->winners), UNTAG(pool->dy), UNTAG(pool->dx);
}

static void untag_linear(rn_linear *linear)
{
    UNTAG(linear->x), UNTAG(linear->weight), UNTAG(linear->bias), UNTAG(linear->y);
    UNTAG(linear->dy), UNTAG(linear->dx), UNTAG(linear->dweight), UNTAG(linear->dbias);
}

static void untag_shift(rn_shift *shift)
{
    UNTAG(shift->x), UNTAG(shift->y);
}

static void untag_gate(rn_gate *gate)
{
    UNTAG(gate->x), UNTAG(gate->gate), UNTAG(gate->y);
}

static void untag_axpby(rn_axpby *axpby)
{
    UNTAG(axpby->x), UNTAG(axpby->y);
}

static void untag_dropout(rn_dropout *dropout)
{
    UNTAG(dropout->x), UNTAG(dropout->y);
}

static void untag_transpose(rn_transpose *transpose)
{
    UNTAG(transpose->x), UNTAG(transpose->y);
}

static void untag_standardize(rn_standardize *standardize)
{
    UNTAG(standardize->x), UNTAG(standardize->mean), UNTAG(standardize->std), UNTAG(standardize->y);
}

static void untag_cross_entropy(rn_cross_entropy *loss)
{
    UNTAG(loss->logits), UNTAG(loss->labels), UNTAG(loss->targets), UNTAG(loss->class_weights);
    UNTAG(loss->dlogits), UNTAG(loss->health), UNTAG(loss->scratch);
}

static void untag_update(rn_update *update)
{
    REQUIRE_HOST(update->segments);
    UNTAG(update->weights), UNTAG(update->gradients), UNTAG(update->health);
    UNTAG(update->first_moment), UNTAG(update->second_moment);
}

/* Defines the operation `name`, whose arguments are an rn_`kind`. */
#define GUARD_WITH(name, kind, last_step) \
    static void name(rn_backend *backend, const rn_##kind *tagged) \
    { \
        rn_##kind op = *tagged; \
\
        untag_##kind(&op); \
        (last_step); \
        reference_ops.name(backend, &op); \
    }
#define GUARD(name, kind) GUARD_WITH(name, kind, (void)0)
#define GUARD_ACROSS(name, kind) GUARD_WITH(name, kind, op.across = retagging(&tagged->across))

GUARD(conv_forward, conv)
GUARD(conv_backward, conv)
GUARD_ACROSS(norm_forward, norm)
GUARD_ACROSS(norm_backward, norm)
GUARD(pool_forward, pool)
GUARD(pool_backward, pool)
GUARD(linear_forward, linear)
GUARD(linear_backward, linear)
GUARD(shift, shift)
GUARD(gate, gate)
GUARD(axpby, axpby)
GUARD(dropout, dropout)
GUARD(transpose, transpose)
GUARD(standardize, standardize)
GUARD_ACROSS(cross_entropy, cross_entropy)
GUARD_ACROSS(update, update)

static rn_status open_guarded(rn_backend *backend)
{
    backend->ops = (rn_backend_ops){
        .available = reference_ops.available,
        .allocate = allocate,
        .release = release,
        .upload = upload,
        .download = download,
        .copy = copy,
        .swap = swap,
        .zero = zero,
        .wait = reference_ops.wait,
        .conv_scratch = reference_ops.conv_scratch,
        .conv_forward = conv_forward,
        .conv_backward = conv_backward,
        .norm_saved = reference_ops.norm_saved,
        .norm_scratch = reference_ops.norm_scratch,
        .norm_forward = norm_forward,
        .norm_backward = norm_backward,
        .pool_forward = pool_forward,
        .pool_backward = pool_backward,
        .linear_forward = linear_forward,
        .linear_backward = linear_backward,
        .shift = shift,
        .gate = gate,
        .axpby = axpby,
        .dropout = dropout,
        .transpose = transpose,
        .standardize = standardize,
        .cross_entropy = cross_entropy,
        .update = update,
    };
    backend->device = RN_DEVICE;
    snprintf(backend->description, sizeof backend->description, "memory the host cannot touch");
    return RN_OK;
}

RN_BACKEND(guarded, 0, .summary = "A stand-in for a GPU, for tests", .open = open_guarded);
