#include "core/run/hook_table.h"

#include "core/base/machine.h"

#include <stdlib.h>
#include <xxhash.h>

const char *const point_names[POINT_COUNT] = {
    "before_run",
    "after_load_checkpoint",
    "before_train",
    "before_train_epoch",
    "before_train_iter",
    "after_backward",
    "after_train_iter",
    "after_train_epoch",
    "after_train",
    "before_val",
    "before_val_epoch",
    "before_val_iter",
    "after_val_iter",
    "after_val_epoch",
    "after_val",
    "before_test",
    "before_test_epoch",
    "before_test_iter",
    "after_test_iter",
    "after_test_epoch",
    "after_test",
    "before_save_checkpoint",
    "after_save_checkpoint",
    "after_run",
};

#define OFFSET_OF(point) \
    (offsetof(rn_hook_descriptor, before_run) + (point) * sizeof(rn_callback *))

_Static_assert(OFFSET_OF(AFTER_RUN) == offsetof(rn_hook_descriptor, after_run),
               "the points must match the descriptor's fields");

rn_callback *callback_at(const rn_hook_descriptor *descriptor, point point)
{
    rn_callback *callback;

    memcpy(&callback, (const char *)descriptor + OFFSET_OF(point), sizeof callback);
    return callback;
}

static rn_status insert_by_priority(hook_table *table, pool *pool, hook fresh)
{
    size_t place = table->all.count;

    APPEND(pool, table->all, fresh);
    for (; place > 0 && table->all.items[place - 1].priority > fresh.priority; place--)
        table->all.items[place] = table->all.items[place - 1];
    table->all.items[place] = fresh;
    return RN_OK;
}

static bool runs_here(const rn_hook_descriptor *calls, const rn_run_info *here)
{
    return calls->ranks == RN_LEADING_RANK    ? here->leads
           : calls->ranks == RN_SCORING_RANKS ? here->scores
                                              : true;
}

static char nothing;

bool is_hidden(const rn_tensor *tensor)
{
    return tensor && tensor->data == &nothing;
}

rn_status refuse_misreading(const rn_hook *hook)
{
    return refuse("hook '%s' was written for one label a sample, and would misread data.task = %s; "
                  "switch it off, or give its descriptor `tasks`",
                  hook->name, task_name(hook->run));
}

static rn_status call_with_labels_hidden(const subscription *subscriber, const rn_step *step)
{
    rn_step *shown = (rn_step *)step; /* a copy would be of no use to the host's functions */
    const rn_tensor *const own[] = {step->labels, step->logits};
    const rn_tensor **const fields[] = {&shown->labels, &shown->logits};
    rn_tensor hidden[COUNT(own)];

    for (size_t i = 0; i < COUNT(own); i++)
        if (own[i]) {
            hidden[i] = *own[i];
            hidden[i].data = &nothing;
            hidden[i].device = RN_DEVICE;
            hidden[i].strides[0] = 0;
            *fields[i] = &hidden[i];
        }
    const rn_status status = subscriber->callback(&subscriber->hook->handle, step);

    shown->labels = own[0];
    shown->logits = own[1];
    return status;
}

static rn_status check_task(hook_table *table, const hook *hook)
{
    const rn_hook_descriptor *calls = hook->calls;

    if (suits_task(calls->tasks, hook->handle.run))
        return RN_OK;
    if (calls->tasks)
        return refuse("hook '%s' is not for data.task = %s", hook->handle.name,
                      task_name(hook->handle.run));
    table->hides_labels = true;
    return calls->after_val_iter || calls->after_test_iter ? refuse_misreading(&hook->handle)
                                                           : RN_OK;
}

rn_status hooks_create(hook_table *table, config *config, hook pattern)
{
    EACH(settings, config->hooks) {
        pattern.handle.name = (*settings)->name;
        pattern.handle.state = (*settings)->state;
        pattern.calls = &(*settings)->module->hook;
        pattern.priority = (*settings)->priority_number;
        pattern.is_bundled = after_prefix((*settings)->type, BUNDLED_PACK "/");
        if (runs_here(pattern.calls, pattern.handle.run))
            TRY(insert_by_priority(table, &config->pool, pattern));
    }
    EACH(hook, table->all) {
        TRY(check_task(table, hook));
        const activity outer = enter_hook(hook, "create");

        TRY(leave_plugin(outer, hook->calls->create ? hook->calls->create(&hook->handle) : RN_OK));
        hook->created = true;
        for (point point = 0; point < POINT_COUNT; point++)
            if (callback_at(hook->calls, point))
                APPEND(&config->pool, table->at[point],
                       (subscription){callback_at(hook->calls, point), hook});
    }
    return RN_OK;
}

/* For calls that cannot fail, and so must leave the reason for an earlier failure alone. */
static void set_activity(const hook *hook, const char *point)
{
    *current_activity() = (activity){"hook", hook->handle.name, point};
}

void hooks_destroy(hook_table *table)
{
    for (size_t i = table->all.count; i-- > 0;) {
        hook *hook = &table->all.items[i];

        set_activity(hook, "destroy");
        if (hook->created && hook->calls->destroy)
            hook->calls->destroy(&hook->handle);
        hook->created = false;
    }
    pool_free(&table->lent);
    current_activity()->name = NULL;
}

rn_status hooks_fire_some(hook_table *table, point point, const rn_step *step, size_t first,
                          size_t count)
{
    if (!count)
        return RN_OK;
    activity *now = current_activity();
    const bool timed = table->timed;
    uint64_t started = timed ? ticks_now() : 0;

    /* Points never fire from inside plugin code, so there is no outer activity to put back. */
    now->kind = "hook";
    now->point = point_names[point];
    forget_reason();
    for (const subscription *subscriber = table->at[point].items + first; count--; subscriber++) {
        now->name = subscriber->hook->handle.name;
        const rn_status status = table->hides_labels && !subscriber->hook->calls->tasks
                                     ? call_with_labels_hidden(subscriber, step)
                                     : subscriber->callback(&subscriber->hook->handle, step);

        if (table->lent.newest)
            pool_free(&table->lent);
        if (status != RN_OK)
            return leave_plugin((activity){0}, status);
        if (timed) {
            const uint64_t ended = ticks_now();

            subscriber->hook->ticks += ended - started;
            started = ended;
        }
    }
    now->name = NULL;
    return RN_OK;
}

void record_influence(hook *hook, bool is_training)
{
    hook->influence = MAX(hook->influence, is_training ? RN_CHANGES_TRAINING : RN_CHANGES_ANSWERS);
}

void settle_influences(hook_table *table)
{
    EACH(hook, table->all)
        if (hook->influence == RN_CHANGES_TRAINING)
            hook->influence = RN_CHANGES_TRAINING_ONLY;
}

/* In training, it is an augmentation unless the hook could do the same in a test. A validation
 * settles that, if the hook takes part in it. */
static void record_write(hook *hook, bool is_training)
{
    if (is_training && !hook->calls->before_test_iter)
        return;
    hook->writes_batch = true;
    record_influence(hook, is_training && hook->calls->before_val_iter);
}

rn_status hooks_fire_watching(hook_table *table, point point, const rn_step *step,
                              const rn_tensor *batch)
{
    uint64_t before = XXH3_64bits(batch->data, tensor_bytes(batch));

    for (size_t i = 0; i < table->at[point].count; i++) {
        TRY(hooks_fire_some(table, point, step, i, 1));
        const uint64_t after = XXH3_64bits(batch->data, tensor_bytes(batch));

        if (after != before)
            record_write(table->at[point].items[i].hook, point == BEFORE_TRAIN_ITER);
        before = after;
    }
    return RN_OK;
}

#define ATTACH_INSTEAD "it can replace the first layer's input instead, with rn_attach"

void warn_of_lost_writes(const hook_table *table, const listener *listener, bool had_batches)
{
    EACH(hook, table->all) {
        const char *name = hook->handle.name;
        const bool reaches_tests = hook->calls->before_test_iter;

        if (hook->writes_batch && !reaches_tests)
            tell(listener, RN_WARNING,
                 "hook '%s' writes to the batch in validation but has no before_test_iter, so "
                 "predictions lack its changes and may be wrong",
                 name);
        else if (hook->writes_batch && hook->influence != RN_CHANGES_TRAINING_ONLY &&
                 table->visitor && table->visitor != hook)
            tell(listener, RN_WARNING,
                 "hook '%s' writes to the batch, but hook '%s' has learnt from the samples without "
                 "those changes, so predictions may be wrong; " ATTACH_INSTEAD,
                 name, table->visitor->handle.name);
        else if (!had_batches && reaches_tests && !hook->is_bundled && !hook->adds_fields &&
                 hook->influence == RN_CHANGES_NOTHING)
            tell(
                listener, RN_WARNING,
                "hook '%s' got no batch, as the run had neither steps nor validation, so the model "
                "lacks whatever it writes there; " ATTACH_INSTEAD,
                name);
    }
}

void hooks_relay(hook_table *table, int32_t level, const char *text)
{
    const activity outer = *current_activity();
    char *line = table->relaying || level == RN_PROGRESS ? NULL : printable(text);

    if (!line)
        return;
    table->relaying = true;
    EACH(hook, table->all)
        if (hook->created && hook->calls->on_message) {
            set_activity(hook, "on_message");
            hook->calls->on_message(&hook->handle, level, line);
        }
    *current_activity() = outer;
    table->relaying = false;
    free(line);
}
