/* How the engine, the source and the core start and call the plugins of <runner/instance.h>. */
#ifndef RUNNER_PRIVATE_INSTANCES_H
#define RUNNER_PRIVATE_INSTANCES_H

#include "core/base/error.h"

#include <runner/instance.h>

/* It has been created, and the host destroys it when the job ends. */
typedef struct rn_live_instance {
    rn_instance handle;
    const void *calls; /* the descriptor of its kind */
    const char *kind;
} rn_live_instance;

typedef struct rn_instances rn_instances;

struct rn_instances {
    /* The one of that name, with its options from [KIND.NAME]. */
    rn_status (*open)(const rn_instances *, uint32_t kind, const char *name, rn_live_instance **);
    /* For layers, of which a model has many with their own options. It gives NULL for a plain name
     * that no layer has, and then adds the names that there are to `known`. */
    rn_status (*find_layer)(const rn_instances *, const char *name, const void **descriptor,
                            rn_texts *known);
    rn_status (*start)(const rn_instances *, const void *descriptor, const char *name, void *state,
                       rn_live_instance **);
};

static inline bool suits_task(uint64_t tasks, const rn_run_info *run)
{
    return (tasks ? tasks : RN_TASK(RN_SINGLE_LABEL)) & RN_TASK(run->task);
}

static inline const char *task_name(const rn_run_info *run)
{
    return (const char *[]){"single_label", "multi_label", "regression"}[run->task];
}

/* Goes before a call into it, and leave_plugin after. */
static inline activity enter_instance(const rn_live_instance *live, const char *point)
{
    return enter_plugin(live->kind, live->handle.name, point);
}

#endif
