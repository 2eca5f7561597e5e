/* A moving average of the weights. It is what gets validated, and what checkpoints present. */
#include "../precise_bn/statistics.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum { CONSTANT, ANNEALED, SWA, AUTO };

#define USUAL_MOMENTUM 0.0002
/* At this part of their highest rate, the weights have all but stopped moving. */
#define SETTLED 0.02

typedef struct follower {
    const rn_weight *weight;
    const rn_tensor *average;
    bool is_trained; /* or is a statistic of a layer that is */
} follower;

typedef struct {
    measurement measurement;
    double momentum, gamma;
    int64_t interval, begin;
    int32_t kind, unit;
    bool update_buffers;
    follower *followers, *end;
    int64_t steps;
    double mean_rate, highest_rate; /* the mean is taken as that of the weights is */
    int64_t fitted_at;              /* the step for which the statistics suit the average */
    bool swapped;                   /* the model holds the average */
} ema;

static const rn_option options[] = {
    RN_REAL(ema, momentum, "",
            "The weight of the new value; setting it makes auto constant. Unset, 0.0002.",
            .range = "(0, 1)"),
    RN_CHOICE(ema, kind, "auto",
              "Auto suits any length of run, and measures batch norm's statistics; annealed uses "
              "gamma / (gamma + step) while that is more than momentum; swa is a plain mean.",
              .choices = "constant, annealed, swa, auto"),
    RN_REAL(ema, gamma, "100", "For annealed.", .range = "(0, inf)"),
    RN_INT(ema, interval, "1", "Iterations between updates of the average.", .range = "[1, inf)"),
    RN_INT(ema, begin, "0", "Before this epoch or iteration, the average is a copy.",
           .range = "[0, inf)", .flags = RN_DURATION),
    RN_CHOICE(ema, unit, "iter", "What begin counts.", .choices = RN_UNITS),
    RN_BOOL(ema, update_buffers, "no",
            "Average batch-norm statistics too, rather than copy them. Auto always does."),
    RN_OPTIONS_END,
};

/* The options stay as they were written, since checkpoints record them. */
static int32_t kind_of(const ema *self)
{
    return self->kind == AUTO && !isnan(self->momentum) ? CONSTANT : self->kind;
}

static double least_momentum(const ema *self)
{
    return isnan(self->momentum) ? USUAL_MOMENTUM : self->momentum;
}

static rn_status follow_weights(rn_hook *hook)
{
    ema *self = rn_state(hook);
    int64_t count = 0;

    while (rn_weight_at(hook, count))
        count++;
    if (!(self->end = self->followers = calloc((size_t)count + 1, sizeof(follower))))
        return rn_fail(hook, "out of memory");
    for (int64_t i = 0; i < count; i++) {
        follower *one = self->end++;
        const rn_weight *weight = one->weight = rn_weight_at(hook, i);

        RN_TRY(rn_new_tensor(hook, weight->value, &one->average));
        RN_TRY(rn_keep_in_place_of(hook, weight, one->average));
        /* A layer's statistics come after its parameters. */
        one->is_trained =
            weight->is_buffer ? i > 0 && one[-1].is_trained : weight->gradient != NULL;
    }
    return RN_OK;
}

static rn_status before_run(rn_hook *hook, const rn_step *step)
{
    ema *self = rn_state(hook);

    (void)step;
    if (hook->run->job != RN_JOB_TRAIN)
        return RN_OK;
    if (self->begin > (self->unit == RN_BY_ITER ? hook->run->iters : hook->run->epochs))
        return rn_refuse(hook, "begin is past the end of the run, or in the wrong unit");
    RN_TRY(follow_weights(hook));
    if (kind_of(self) == AUTO) {
        RN_TRY(rn_keep_real(hook, "mean_rate", &self->mean_rate));
        RN_TRY(rn_keep_real(hook, "highest_rate", &self->highest_rate));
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

static rn_status before_train(rn_hook *hook, const rn_step *step)
{
    const ema *self = rn_state(hook);
    const int64_t updates = hook->run->iters / self->interval;
    const double unmoved = pow(1 - least_momentum(self), (double)updates);

    rn_log(hook, RN_INFO, "the average of the weights is the model that is validated and saved");
    if (kind_of(self) == CONSTANT && unmoved > 0.5 && hook->run->leads)
        rn_log(hook, RN_WARNING,
               "after %" PRId64 " updates with a momentum of %g, the average will still be %.0f%% "
               "the weights that it began with; with hook.%s.kind=auto hook.%s.momentum= it suits "
               "the run",
               updates, least_momentum(self), 100 * unmoved, hook->name, hook->name);
    /* A run may be stopped, and saved, before its first step. */
    for (const follower *one = self->followers; one < self->end && step->iter == 0; one++)
        RN_TRY(rn_copy(hook, one->average, one->weight->value));
    return RN_OK;
}

/* How many updates the average trails by: a twentieth of those so far, and less in the first
 * hundreds, where each still brings more progress than noise. */
static double auto_lag(double updates)
{
    return updates / 20 * updates / (updates + 100);
}

static double momentum_now(const ema *self, bool is_last_step)
{
    const int32_t kind = kind_of(self);
    const int64_t updates = self->steps / self->interval;

    if (self->steps == 0)
        return 1;
    if (self->steps % self->interval != 0 && !(kind == AUTO && is_last_step))
        return 0;
    switch (kind) {
    case AUTO:
        return fmax(USUAL_MOMENTUM, 1 / (1 + auto_lag((double)updates)));
    case SWA:
        return 1 / (double)(updates + 1);
    case ANNEALED:
        return fmax(least_momentum(self), self->gamma / (self->gamma + (double)self->steps));
    default:
        return least_momentum(self);
    }
}

static bool is_averaged(const ema *self, const follower *one)
{
    return one->weight->is_buffer && kind_of(self) != AUTO ? self->update_buffers : one->is_trained;
}

static rn_status after_train_iter(rn_hook *hook, const rn_step *step)
{
    ema *self = rn_state(hook);
    const double momentum = momentum_now(self, step->iter + 1 == hook->run->iters);

    for (const follower *one = self->followers; one < self->end; one++) {
        const double share = is_averaged(self, one) ? momentum : 1;

        if (share > 0)
            RN_TRY(rn_blend(hook, one->average, 1 - share, one->weight->value, share));
    }
    self->mean_rate += momentum * (step->lr - self->mean_rate);
    self->highest_rate = fmax(self->highest_rate, step->lr);
    if ((self->unit == RN_BY_ITER ? step->iter : step->epoch) + 1 >= self->begin)
        self->steps++;
    return RN_OK;
}

static rn_status swap(rn_hook *hook, const rn_step *step)
{
    ema *self = rn_state(hook);

    (void)step;
    for (const follower *one = self->followers; one < self->end; one++)
        RN_TRY(rn_swap(hook, one->average, one->weight->value));
    self->swapped = !self->swapped;
    return RN_OK;
}

/* The statistics that training gathered describe the live weights. They suit the average only once
 * the two have settled in one place; until then its own are measured. */
static rn_status fit_statistics(rn_hook *hook, const rn_step *step)
{
    ema *self = rn_state(hook);
    const bool settled = self->mean_rate < SETTLED * self->highest_rate;
    int64_t unfit = 0;
    const rn_tensor unfit_on_any_rank = rn_vector(&unfit, RN_I64, 1);

    if (kind_of(self) != AUTO || self->fitted_at == step->iter)
        return RN_OK;
    self->fitted_at = step->iter;
    for (const follower *one = self->followers; one < self->end; one++)
        if (one->weight->is_buffer && one->is_trained) {
            RN_TRY(rn_copy(hook, one->average, one->weight->value));
            unfit += !settled;
        }
    RN_TRY(rn_sum_over(hook, "world", &unfit_on_any_rank));
    if (!unfit)
        return RN_OK;
    RN_TRY(swap(hook, step));
    RN_TRY(measure_statistics(hook, few_batches(hook->run)));
    return swap(hook, step);
}

static rn_status before_save_checkpoint(rn_hook *hook, const rn_step *step)
{
    const ema *self = rn_state(hook);

    /* A validation that is cut short has no closing points. */
    if (self->swapped)
        return swap(hook, step);
    return step->iter == hook->run->iters ? fit_statistics(hook, step) : RN_OK;
}

static void destroy(rn_hook *hook)
{
    free(((ema *)rn_state(hook))->followers);
}

RN_HOOK(ema, .summary = "Validate and save a moving average of the weights.", .options = options,
        .destroy = destroy, .before_run = before_run,
        .after_load_checkpoint = after_load_checkpoint, .before_train = before_train,
        .after_train_iter = after_train_iter, .before_val = fit_statistics,
        .before_val_epoch = swap, .after_val_epoch = swap,
        .before_save_checkpoint = before_save_checkpoint, .tasks = RN_ANY_TASK);
