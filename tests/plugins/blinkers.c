/* Changes what the model sees or computes, with state that it gathers in training. */
#include <runner/hook.h>

#include <math.h>

enum { OUTPUT, TRAINING_OUTPUT, BATCH };

typedef struct {
    int32_t changes;
    const char *table;
    int64_t steps, handle;
} blinkers;

static const rn_option options[] = {
    RN_CHOICE(blinkers, changes, "output", "What.", .choices = "output, training_output, batch"),
    RN_PATH(blinkers, table, "", "A file that it would need."),
    RN_OPTIONS_END,
};

static rn_status scale_output(rn_hook *hook, rn_module_call *call)
{
    const blinkers *self = rn_state(hook);

    call->replaced =
        self->changes == OUTPUT || (self->changes == TRAINING_OUTPUT && call->training);
    return call->replaced ? rn_blend(hook, call->replacement, 0, call->output,
                                     1 / sqrt(1 + (double)self->steps))
                          : RN_OK;
}

static rn_status create(rn_hook *hook)
{
    return rn_attach(hook, "backbone", RN_FORWARD, scale_output,
                     &((blinkers *)rn_state(hook))->handle);
}

static rn_status before_run(rn_hook *hook, const rn_step *step)
{
    (void)step;
    return rn_keep_int(hook, "steps", &((blinkers *)rn_state(hook))->steps);
}

static rn_status count_step(rn_hook *hook, const rn_step *step)
{
    (void)step;
    ((blinkers *)rn_state(hook))->steps++;
    return RN_OK;
}

#ifdef BLINKERS_SEE_BATCHES
static rn_status darken(rn_hook *hook, const rn_step *step)
{
    float *values = step->batch->data;

    for (int64_t i = 0;
         ((blinkers *)rn_state(hook))->changes == BATCH && i < rn_elements(step->batch); i++)
        values[i] /= 2;
    return RN_OK;
}
#else
#define darken NULL
#endif

#ifndef IN_VALIDATION
#define IN_VALIDATION darken
#endif
#ifndef IN_TESTS
#define IN_TESTS darken
#endif

RN_HOOK(blinkers, .summary = "Change the model's answers.", .options = options, .create = create,
        .before_run = before_run, .after_train_iter = count_step, .before_train_iter = darken,
        .before_val_iter = IN_VALIDATION, .before_test_iter = IN_TESTS);
