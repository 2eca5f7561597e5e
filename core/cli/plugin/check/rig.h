/* A plugin of <runner/instance.h>, called directly. Each rule has a child process of its own, which
 * frees nothing. */
#ifndef RUNNER_CLI_RIG_H
#define RUNNER_CLI_RIG_H

#include "core/cli/plugin/check/check.h"

typedef struct rig {
    const checker *checker;
    config config;
    rn_run_info info;
    rn_live_instance *live;
    int64_t further_inputs; /* of a layer */
    /* A rule may set one of these: it does not apply, or why it could not be tried. */
    bool is_moot;
    const char *untried;
} rig;

typedef struct rule {
    const char *title;
    rn_status (*check)(rig *);
} rule;

/* Each is in the file of its kind, and ends with a NULL title. */
extern const rule layer_rules[], loss_rules[], optimizer_rules[], augment_rules[], sampler_rules[],
    dataset_rules[];

/* rig.c. Each rule counts on those before it, so this stops at the first that is broken. */
rn_status check_rules(checker *, const rule *);

/* The status of one of the plugin's callbacks. A crash or a failure in it is put down to it. */
#define CALL(rig, kind, callback, ...) \
    (enter_instance((rig)->live, #callback), \
     leave_plugin((activity){0}, CALLS(rig, kind)->callback(&(rig)->live->handle, __VA_ARGS__)))
#define CALLS(rig, kind) ((const rn_##kind##_descriptor *)(rig)->live->calls)

/* arrays.c: memory with a fence on either side, which a stray write breaks. */
typedef struct fenced_array {
    const char *name;
    uint8_t *start;
    size_t size;
} fenced_array;

typedef struct fences {
    pool pool;
    VECTOR(fenced_array) arrays;
} fences;

void *fenced(fences *, const char *name, int64_t count, size_t size); /* zeroed; or NULL */
rn_status check_fences(const fences *);

#define FLOATS(fences, name, count) ((float *)fenced(fences, name, count, sizeof(float)))

void fill_with(float *, int64_t count, float value);
void fill_normal(float *, int64_t count, rn_random *, double deviation);
bool are_finite(const float *, int64_t count);
/* To within that part of the largest value, or of `least_scale` if that is more. */
bool are_near(const float *, const float *, int64_t count, double tolerance, double least_scale);
uint64_t digest_of(uint64_t earlier, const void *bytes, size_t size);

/* purity.c: for callbacks whose answer may depend only on what they are asked. */
typedef struct questions {
    rig *rig;
    const void *context;
    int64_t count;
    /* Nothing that `round` changes may matter to the answer. */
    rn_status (*ask)(const struct questions *, int64_t question, int round, uint64_t *digest);
} questions;

rn_status check_alike_again(const questions *);
rn_status check_alike_on_threads(const questions *);

/* gradient.c */
typedef struct function {
    rn_status (*evaluate)(void *context, double *outputs);
    void *context;
    int64_t count;
    const float *output_gradient;
} function;

/* `values` is an array that the function reads. It is changed, and then put back. */
rn_status check_gradient(pool *, const function *, float *values, const float *gradient,
                         int64_t count);

#endif
