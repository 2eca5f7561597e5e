/* A hook that is part of the model: Liu's energy score, which is high for a sample unlike the
 * training data. Each validation sets a threshold, and each prediction says on which side of it it
 * lies. */
#include <runner/answers.h>
#include <runner/loss.h>

#include <stdlib.h>

typedef struct {
    double coverage, threshold;
    double *seen; /* the energies of this rank's validation samples */
    int64_t count;
} energy;

static const rn_option options[] = {
    RN_REAL(energy, coverage, "0.95", "The part of the validation samples to call familiar.",
            .range = "(0, 1]"),
    RN_OPTIONS_END,
};

static rn_status create(rn_hook *hook)
{
    if (hook->run->job == RN_JOB_TRAIN && !hook->run->samples[RN_VAL])
        return rn_refuse(hook,
                         "it learns its threshold in validation; set data.val or data.holdout");
    return rn_join_model(hook, RN_ADDS_FIELDS);
}

static rn_status before_run(rn_hook *hook, const rn_step *step)
{
    energy *self = rn_state(hook);

    (void)step;
    if (!(self->seen = calloc((size_t)hook->run->samples[RN_VAL] + 1, sizeof *self->seen)))
        return rn_fail(hook, "out of memory");
    self->threshold = NAN; /* until a validation, or the model's file, gives one */
    return rn_keep_real(hook, "threshold", &self->threshold);
}

static rn_status after_batch(rn_hook *hook, const rn_step *step)
{
    energy *self = rn_state(hook);
    rn_tensor logits;

    RN_TRY(rn_fetch(hook, step->logits, RN_F32, &logits));
    for (int64_t i = 0; i < step->count; i++) {
        const double value = -rn_log_sum_exp(rn_slice(&logits, i, 1).data, hook->run->classes);

        if (step->phase == RN_VAL)
            self->seen[self->count++] = value;
        else
            RN_TRY(rn_add_number(hook, i, "energy", value));
        if (step->phase == RN_TEST && !isnan(self->threshold))
            RN_TRY(rn_add_flag(hook, i, "familiar", value <= self->threshold));
    }
    return RN_OK;
}

static int rising(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static rn_status after_val_epoch(rn_hook *hook, const rn_step *step)
{
    energy *self = rn_state(hook);
    uint64_t size;
    void *all;

    (void)step;
    RN_TRY(
        rn_gather(hook, "world", self->seen, (uint64_t)self->count * sizeof(double), &all, &size));
    const size_t count = size / sizeof(double);

    qsort(all, count, sizeof(double), rising);
    self->threshold = ((double *)all)[(size_t)ceil(self->coverage * (double)count) - 1];
    self->count = 0;
    return rn_publish(hook, RN_VAL, "energy_threshold", self->threshold);
}

static void destroy(rn_hook *hook)
{
    free(((energy *)rn_state(hook))->seen);
}

RN_HOOK(energy, .summary = "Say whether a sample is like those that the model knows.",
        .options = options, .create = create, .destroy = destroy, .before_run = before_run,
        .after_val_iter = after_batch, .after_val_epoch = after_val_epoch,
        .after_test_iter = after_batch, .tasks = RN_TASK(RN_SINGLE_LABEL));
