/* Does one bad thing at the given steps. */
#include <runner/hook.h>

#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    TERM,
    INT,
    USR1,
    USR2,
    KILL,
    CRASH,
    EXIT,
    FAIL,
    MUTE,
    STOP,
    NAN_INPUT,
    NAN_GRADIENT,
    NAN_BUFFER,
    TOUCH,
    LABEL,
    CHDIR,
    PRINT,
    FORGET,
    WAIT,
    FAIL_APART
};

typedef struct {
    int32_t action;
    rn_ints at;
    int64_t unkept;
} sabotage;

static const rn_option options[] = {
    RN_CHOICE(sabotage, action, NULL, "What to do.",
              .choices = "term, int, usr1, usr2, kill, crash, exit, fail, mute, stop, nan_input, "
                         "nan_gradient, nan_buffer, touch, label, chdir, print, forget, wait, "
                         "fail_apart"),
    RN_INTS(sabotage, at, "3", "The steps, from 1."),
    RN_OPTIONS_END,
};

static bool is_due(const sabotage *self, const rn_step *step)
{
    for (int64_t i = 0; i < self->at.count; i++)
        if (self->at.items[i] == step->iter + 1)
            return true;
    return false;
}

static rn_status set_first(rn_hook *hook, const rn_tensor *tensor, float value)
{
    rn_tensor first = *tensor;

    first.rank = 0;
    return rn_write(hook, &first, &value);
}

static rn_status before_train_iter(rn_hook *hook, const rn_step *step)
{
    static const int signals[] = {SIGTERM, SIGINT, SIGUSR1, SIGUSR2, SIGKILL, SIGSEGV};
    sabotage *self = rn_state(hook);

    if (self->action == FORGET)
        return rn_publish(hook, RN_TRAIN, "unkept", (double)++self->unkept);
    if (!is_due(self, step))
        return RN_OK;
    switch (self->action) {
    case EXIT:
        exit(0);
    case FAIL:
        return rn_fail(hook, "as %s", "asked");
    case MUTE:
        return 42;
    case STOP:
        rn_request_stop(hook, "enough");
        return RN_OK;
    case NAN_INPUT:
        return set_first(hook, step->batch, NAN);
    case NAN_BUFFER:
        return set_first(hook, rn_weight_at(hook, 4)->value, INFINITY);
    case TOUCH:
        return rn_publish(hook, RN_TRAIN, "first", *(float *)rn_weight_at(hook, 0)->value->data);
    case LABEL:
        return set_first(hook, step->labels, 99);
    case CHDIR:
        return chdir("/") == 0 ? RN_OK : RN_FAILED;
    case PRINT:
        puts("hello");
        return RN_OK;
    case WAIT:
        fclose(fopen("waiting", "w"));
        for (int i = 0; i < 3000 && access("waiting", F_OK) == 0; i++)
            usleep(10000);
        return RN_OK;
    default:
        return self->action <= CRASH ? raise(signals[self->action]) : RN_OK;
    }
}

static rn_status after_backward(rn_hook *hook, const rn_step *step)
{
    const sabotage *self = rn_state(hook);

    if (self->action == FAIL_APART && is_due(self, step) && !hook->run->leads)
        return rn_fail(hook, "before the update");
    return self->action == NAN_GRADIENT && is_due(self, step)
               ? set_first(hook, rn_weight_at(hook, 0)->gradient, NAN)
               : RN_OK;
}

static rn_status after_train_iter(rn_hook *hook, const rn_step *step)
{
    const sabotage *self = rn_state(hook);

    return self->action == FAIL_APART && is_due(self, step) ? rn_fail(hook, "after the update")
                                                            : RN_OK;
}

RN_HOOK(sabotage, .summary = "Misbehave.", .options = options,
        .before_train_iter = before_train_iter, .after_backward = after_backward,
        .after_train_iter = after_train_iter);
