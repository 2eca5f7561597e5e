/* The hooks of a run, and for each point those that have a callback there, in order. */
#ifndef RUNNER_HOOK_TABLE_H
#define RUNNER_HOOK_TABLE_H

#include "core/config/config.h"

#include <runner/answers.h>
#include <runner/private/store.h>

/* In the order of the descriptor's fields. */
typedef enum point {
    BEFORE_RUN,
    AFTER_LOAD_CHECKPOINT,
    BEFORE_TRAIN,
    BEFORE_TRAIN_EPOCH,
    BEFORE_TRAIN_ITER,
    AFTER_BACKWARD,
    AFTER_TRAIN_ITER,
    AFTER_TRAIN_EPOCH,
    AFTER_TRAIN,
    BEFORE_VAL,
    BEFORE_VAL_EPOCH,
    BEFORE_VAL_ITER,
    AFTER_VAL_ITER,
    AFTER_VAL_EPOCH,
    AFTER_VAL,
    BEFORE_TEST,
    BEFORE_TEST_EPOCH,
    BEFORE_TEST_ITER,
    AFTER_TEST_ITER,
    AFTER_TEST_EPOCH,
    AFTER_TEST,
    BEFORE_SAVE_CHECKPOINT,
    AFTER_SAVE_CHECKPOINT,
    AFTER_RUN,
    POINT_COUNT
} point;

extern const char *const point_names[POINT_COUNT];
rn_callback *callback_at(const rn_hook_descriptor *, point);

typedef struct hook {
    rn_hook handle; /* first, for the host's functions to find the rest */
    struct run *run;
    const rn_hook_descriptor *calls;
    int priority;
    bool created, is_bundled;
    int32_t influence; /* RN_CHANGES_NOTHING or a fellow */
    bool writes_batch; /* in a way that is no mere augmentation */
    bool adds_fields;  /* and so is part of the model */
    uint8_t *freezing; /* by layer: what it has asked for; or NULL */
    VECTOR(int64_t) attachments;
    int models;     /* that it has opened */
    uint64_t ticks; /* spent in its callbacks */
} hook;

typedef struct subscription {
    rn_callback *callback;
    hook *hook;
} subscription;

typedef struct hook_table {
    VECTOR(hook) all;    /* by priority, then config order */
    const hook *visitor; /* the first that has called rn_visit */
    VECTOR(subscription) at[POINT_COUNT];
    pool lent;         /* to the callbacks that are under way */
    bool hides_labels; /* some hook would misread those of this task */
    bool timed;        /* reading the clock costs more than the call, so it waits to be asked for */
    bool relaying;     /* a message is on its way to the hooks */
} hook_table;

/* `pattern` has the fields that all hooks share. Destroy the table even after a failure. */
rn_status hooks_create(hook_table *, config *, hook pattern);
void hooks_destroy(hook_table *);

/* What such a hook gets in place of a step's labels and logits. The host's functions refuse it. */
rn_status refuse_misreading(const rn_hook *);
bool is_hidden(const rn_tensor *);

/* Calls `count` of a point's subscribers, from `first` on. */
rn_status hooks_fire_some(hook_table *, point, const rn_step *, size_t first, size_t count);

static inline rn_status hooks_fire(hook_table *table, point point, const rn_step *step)
{
    return hooks_fire_some(table, point, step, 0, table->at[point].count);
}

/* Hooks that change the model's answers, by replacing a layer's input or output or by writing to
 * the batch, are part of the model. They are found by watching. */
void record_influence(hook *, bool is_training);
/* After a validation, in which those that changed training alone have left the answers as they are.
 */
void settle_influences(hook_table *);
rn_status hooks_fire_watching(hook_table *, point, const rn_step *, const rn_tensor *batch);
/* Of hooks whose writes to the batch reach only some of training, validation and prediction. */
void warn_of_lost_writes(const hook_table *, const listener *, bool had_batches);

void hooks_relay(hook_table *, int32_t level, const char *text);

/* Goes before any other call into a hook, and leave_plugin after. */
static inline activity enter_hook(const hook *hook, const char *point)
{
    return enter_plugin("hook", hook->handle.name, point);
}

#endif
