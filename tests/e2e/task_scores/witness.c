/* Appends each training batch and its targets to batch.f32 and targets.f32. Or it stands in for a
 * hook that cross-validates, and offers the values in held_out.f32. */
#include <runner/scores.h>

#include <stdio.h>
#include <stdlib.h>

typedef struct {
    bool offers;
    float *values;
} witness;

static const rn_option options[] = {
    RN_BOOL(witness, offers, "no", "Offer held-out values, in a run of no steps."),
    RN_OPTIONS_END,
};

static rn_status plan_length(rn_hook *hook, rn_length *length)
{
    length->may_be_empty = ((witness *)rn_state(hook))->offers;
    return RN_OK;
}

static rn_status before_train(rn_hook *hook, const rn_step *step)
{
    witness *self = rn_state(hook);
    const size_t count = (size_t)(hook->run->samples[RN_TRAIN] * hook->run->classes);

    if (!self->offers || step->resumed)
        return RN_OK;
    FILE *file = fopen("held_out.f32", "rb");

    if (!file)
        return rn_fail(hook, "cannot open held_out.f32");
    self->values = calloc(count, sizeof(float));
    const bool is_read = self->values && fread(self->values, sizeof(float), count, file) == count;

    fclose(file);
    rn_model_scores(hook)->offer_held_out_values(hook, self->values);
    rn_request_validation(hook);
    return is_read ? RN_OK : rn_fail(hook, "cannot read held_out.f32");
}

static rn_status append(rn_hook *hook, const char *path, const rn_tensor *tensor)
{
    rn_tensor copy;

    RN_TRY(rn_fetch(hook, tensor, RN_F32, &copy));
    FILE *file = fopen(path, "ab");

    if (!file)
        return rn_fail(hook, "cannot open %s", path);
    fwrite(copy.data, sizeof(float), (size_t)rn_elements(&copy), file);
    fclose(file);
    return RN_OK;
}

static rn_status after_train_iter(rn_hook *hook, const rn_step *step)
{
    RN_TRY(append(hook, "batch.f32", step->batch));
    return append(hook, "targets.f32", step->targets);
}

static void destroy(rn_hook *hook)
{
    free(((witness *)rn_state(hook))->values);
}

RN_HOOK(witness, .summary = "Write batches to files, or offer held-out values.", .options = options,
        .plan_length = plan_length, .before_train = before_train,
        .after_train_iter = after_train_iter, .destroy = destroy, .tasks = RN_ANY_TASK);
