/* A moving average of the weights. It is what gets validated, and what checkpoints present. */
#include <runner/hook.h>

#include <math.h>
#include <stdlib.h>

enum { CONSTANT, ANNEALED, SWA };

typedef struct {
    double momentum, gamma;
    int64_t interval, begin;
    int32_t kind, unit;
    bool update_buffers;
    const rn_tensor **averages; /* by weight */
    int64_t count, steps;
} ema;

static const rn_option options[] = {
    RN_REAL(ema, momentum, "0.0002", "The weight of the new value.", .range = "(0, 1)"),
    RN_CHOICE(ema, kind, "constant",
              "Annealed uses gamma / (gamma + step) while that is more; swa is a plain mean.",
              .choices = "constant, annealed, swa"),
    RN_REAL(ema, gamma, "100", "For annealed.", .range = "(0, inf)"),
    RN_INT(ema, interval, "1", "Iterations between updates of the average.", .range = "[1, inf)"),
    RN_INT(ema, begin, "0", "Before this epoch or iteration, the average is a copy.",
           .range = "[0, inf)", .flags = RN_DURATION),
    RN_CHOICE(ema, unit, "iter", "What begin counts.", .choices = RN_UNITS),
    RN_BOOL(ema, update_buffers, "no", "Average batch-norm statistics too, rather than copy them."),
    RN_OPTIONS_END,
};

static rn_status before_run(rn_hook *hook, const rn_step *step)
{
    ema *self = rn_state(hook);
    int64_t count = 0;

    (void)step;
    if (hook->run->job != RN_JOB_TRAIN)
        return RN_OK;
    if (self->begin > (self->unit == RN_BY_ITER ? hook->run->iters : hook->run->epochs))
        return rn_refuse(hook, "begin is past the end of the run, or in the wrong unit");
    while (rn_weight_at(hook, count))
        count++;
    if (!(self->averages = calloc((size_t)count + 1, sizeof(rn_tensor *))))
        return rn_fail(hook, "out of memory");
    for (; self->count < count; self->count++) {
        const rn_weight *weight = rn_weight_at(hook, self->count);

        RN_TRY(rn_new_tensor(hook, weight->value, &self->averages[self->count]));
        RN_TRY(rn_keep_in_place_of(hook, weight, self->averages[self->count]));
    }
    return rn_keep_int(hook, "steps", &self->steps);
}

static rn_status after_load_checkpoint(rn_hook *hook, const rn_step *step)
{
    const ema *self = rn_state(hook);

    return self->steps >= 0 && self->steps <= step->iter
               ? RN_OK
               : rn_fail(hook, "its count of steps is damaged");
}

static double momentum_now(const ema *self)
{
    const int64_t updates = self->steps / self->interval;

    if (self->steps == 0)
        return 1;
    if (self->steps % self->interval != 0)
        return 0;
    if (self->kind == SWA)
        return 1 / (double)(updates + 1);
    return self->kind == ANNEALED
               ? fmax(self->momentum, self->gamma / (self->gamma + (double)self->steps))
               : self->momentum;
}

static rn_status after_train_iter(rn_hook *hook, const rn_step *step)
{
    ema *self = rn_state(hook);
    const double momentum = momentum_now(self);

    for (int64_t i = 0; i < self->count; i++) {
        const rn_weight *weight = rn_weight_at(hook, i);
        const bool averaged = weight->is_buffer ? self->update_buffers : weight->gradient != NULL;
        const double share = averaged ? momentum : 1;

        if (share > 0)
            RN_TRY(rn_blend(hook, self->averages[i], 1 - share, weight->value, share));
    }
    if ((self->unit == RN_BY_ITER ? step->iter : step->epoch) + 1 >= self->begin)
        self->steps++;
    return RN_OK;
}

static rn_status swap(rn_hook *hook, const rn_step *step)
{
    const ema *self = rn_state(hook);

    (void)step;
    for (int64_t i = 0; i < self->count; i++)
        RN_TRY(rn_swap(hook, self->averages[i], rn_weight_at(hook, i)->value));
    return RN_OK;
}

/* A validation that is cut short has no closing points. */
static rn_status before_save_checkpoint(rn_hook *hook, const rn_step *step)
{
    return step->phase == RN_VAL ? swap(hook, step) : RN_OK;
}

static void destroy(rn_hook *hook)
{
    free(((ema *)rn_state(hook))->averages);
}

RN_HOOK(ema, .summary = "Validate and save a moving average of the weights.", .options = options,
        .destroy = destroy, .before_run = before_run,
        .after_load_checkpoint = after_load_checkpoint, .after_train_iter = after_train_iter,
        .before_val_epoch = swap, .after_val_epoch = swap,
        .before_save_checkpoint = before_save_checkpoint);
