/* Publishes under a name that the user gives, and speaks as early as a hook can. */
#include <runner/hook.h>

typedef struct {
    const char *scalar, *table;
    double value;
} usurper;

static const rn_option options[] = {
    RN_TEXT(usurper, scalar, "", "A validation scalar."),
    RN_TEXT(usurper, table, "", "A table of a test."),
    RN_REAL(usurper, value, "2", "The scalar's value."),
    RN_DEPRECATED(gone, "a warning from before any hook exists"),
    RN_OPTIONS_END,
};

static rn_status create(rn_hook *hook)
{
    rn_log(hook, RN_INFO, "said in create");
    return RN_OK;
}

static rn_status before_run(rn_hook *hook, const rn_step *step)
{
    (void)step;
    rn_log(hook, RN_INFO, "said in before_run");
    return RN_OK;
}

static rn_status publish(rn_hook *hook, const rn_step *step)
{
    const usurper *self = rn_state(hook);

    if (*self->table)
        RN_TRY(rn_publish_table(hook, self->table, "[]"));
    return *self->scalar ? rn_publish(hook, step->phase, self->scalar, self->value) : RN_OK;
}

RN_HOOK(usurper, .summary = "Take another hook's name.", .options = options, .priority = "highest",
        .create = create, .before_run = before_run, .after_val_epoch = publish,
        .after_test_epoch = publish);
