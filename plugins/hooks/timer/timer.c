#include <runner/hook.h>

#include <stdio.h>
#include <time.h>

typedef struct pace {
    double mark; /* when the last step ended */
    double data_time, time;
    int64_t steps;
} pace;

typedef struct {
    pace training, evaluation; /* totals: since this process began, and in this pass */
    double work_at_start;
} timer;

static double now(void)
{
    struct timespec clock;

    clock_gettime(CLOCK_MONOTONIC, &clock);
    return (double)clock.tv_sec + (double)clock.tv_nsec * 1e-9;
}

static pace *pace_of(rn_hook *hook, const rn_step *step)
{
    timer *self = rn_state(hook);

    return step->phase == RN_TRAIN ? &self->training : &self->evaluation;
}

static rn_status create(rn_hook *hook)
{
    double seconds;

    rn_time_spent(hook, 0, &seconds); /* starts the hooks' clocks */
    return RN_OK;
}

static rn_status before_train(rn_hook *hook, const rn_step *step)
{
    ((timer *)rn_state(hook))->work_at_start = step->work_done;
    return RN_OK;
}

static rn_status before_epoch(rn_hook *hook, const rn_step *step)
{
    if (step->phase != RN_TRAIN)
        *pace_of(hook, step) = (pace){0};
    pace_of(hook, step)->mark = now();
    RN_TRY(rn_declare(hook, step->phase, "data_time", RN_TIMING));
    RN_TRY(rn_declare(hook, step->phase, "time", RN_TIMING));
    return rn_declare(hook, step->phase, "eta", RN_TIMING);
}

/* Validating and saving in mid-epoch are no part of the next step. */
static rn_status after_pause(rn_hook *hook, const rn_step *step)
{
    (void)step;
    ((timer *)rn_state(hook))->training.mark = now();
    return RN_OK;
}

/* Training publishes each step's times, and evaluation its means so far. */
static rn_status publish(rn_hook *hook, const rn_step *step, const char *name, double latest,
                         double total)
{
    return rn_publish(hook, step->phase, name,
                      step->phase == RN_TRAIN ? latest
                                              : total / (double)pace_of(hook, step)->steps);
}

static rn_status before_iter(rn_hook *hook, const rn_step *step)
{
    pace *pace = pace_of(hook, step);
    const double waited = now() - pace->mark;

    pace->steps++;
    pace->data_time += waited;
    return publish(hook, step, "data_time", waited, pace->data_time);
}

/* Training steps may differ in shape, so its time is taken to follow the work. That of this step
 * is not counted yet, and passes for the mean of those to come. */
static double seconds_left(rn_hook *hook, const rn_step *step)
{
    const timer *self = rn_state(hook);

    if (step->phase != RN_TRAIN)
        return self->evaluation.time / (double)self->evaluation.steps *
               (double)(step->batches - step->index - 1);
    const double steps_left = (double)(hook->run->iters - step->iter - 1);
    const double step_work = (1 - step->work_done) / (steps_left + 1);

    return self->training.time * step_work * steps_left /
           (step->work_done - self->work_at_start + step_work);
}

static rn_status after_iter(rn_hook *hook, const rn_step *step)
{
    pace *pace = pace_of(hook, step);
    const double ended = now(), took = ended - pace->mark;

    pace->mark = ended;
    pace->time += took;
    RN_TRY(publish(hook, step, "time", took, pace->time));
    return rn_publish(hook, step->phase, "eta", seconds_left(hook, step));
}

static rn_status after_train(rn_hook *hook, const rn_step *step)
{
    char line[2048] = "";
    size_t used = 0;
    const char *name;
    double seconds;

    (void)step;
    for (int64_t i = 0; used < sizeof line && (name = rn_time_spent(hook, i, &seconds)); i++)
        used += (size_t)snprintf(line + used, sizeof line - used, "%s%s %.3f",
                                 i == RN_HOOK_TIMES ? "; hooks: "
                                 : i                ? ", "
                                                    : "",
                                 name, seconds);
    rn_log(hook, RN_DETAIL, "seconds spent: %s", line);
    return RN_OK;
}

RN_HOOK(timer, .summary = "Time the data, the compute and each hook; estimate the time left.",
        .create = create, .before_train = before_train, .before_train_epoch = before_epoch,
        .before_train_iter = before_iter, .after_train_iter = after_iter,
        .after_train = after_train, .before_val_epoch = before_epoch,
        .before_val_iter = before_iter, .after_val_iter = after_iter, .after_val = after_pause,
        .before_test_epoch = before_epoch, .before_test_iter = before_iter,
        .after_test_iter = after_iter, .after_save_checkpoint = after_pause, .tasks = RN_ANY_TASK);
