/* What layers, losses, optimizers, augmentations, samplers and data sets share. From ABI 1.1 on.
 * Include the header of the kind instead; plugin.h has the rules of ownership and errors.
 *
 * These plugins work on plain arrays in host memory, whatever the back end. None has state of its
 * own in a checkpoint: each is a function of its options and of what it is given, and so a resumed
 * run repeats it exactly. */
#ifndef RUNNER_INSTANCE_H
#define RUNNER_INSTANCE_H

#include <runner/config.h>
#include <runner/hook_abi.h>
#include <runner/random.h>

typedef struct rn_instance rn_instance;

/* rn_fail, rn_refuse and rn_log call these. Only the first is safe on the loader's threads. */
typedef struct rn_instance_host {
    uint64_t size;
    void (*explain)(const char *format, ...) RN_PRINTF(1);
    void (*log)(rn_instance *, int32_t level, const char *format, ...) RN_PRINTF(3);
    const void *(*extension)(rn_instance *, const char *name); /* NULL if there is none */
} rn_instance_host;

/* One use of a plugin. The host owns it. */
struct rn_instance {
    const rn_instance_host *host;
    void *state;
    const char *name; /* a layer's name in the model; else the plugin's */
    /* While a data set is being opened, or an augmentation created, only the job, the seed and
     * the ranks are known. The run's length is known from the first step on. */
    const rn_run_info *run;
};

/* Both are optional. `create` checks the options. If it fails, `destroy` is not called. */
#define RN_INSTANCE_FIELDS \
    RN_DESCRIPTOR_FIELDS; \
    rn_status (*create)(rn_instance *); \
    void (*destroy)(rn_instance *)

typedef struct rn_instance_descriptor {
    RN_INSTANCE_FIELDS;
} rn_instance_descriptor;

#endif
