/* Fine-tuning that can still say how good it is. There is a round for each fold. A round starts
 * from the pretrained weights and the head that has not seen its fold, trains without that fold,
 * and then answers it. The model is the mean of the rounds' weights, and so has learnt from every
 * sample. If the held-out answers say so, it goes only part of the way there, or stays as it was.
 */
#include "probe.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define WARMUP 0.15 /* of a round */

enum { BLENDS = 3 }; /* none of the way, half, and all */

/* A head is all but certain of the samples that it was fitted to, which would leave nothing to
 * learn from them. So the rounds train against a softer one. */
static const calibration softened = {.sharpness = 0.4};

static rn_status keep_tensor(rn_hook *hook, const char *kind, const rn_weight *weight,
                             const rn_tensor **made)
{
    char name[256];

    snprintf(name, sizeof name, "%s/%s", kind, weight->name);
    RN_TRY(rn_new_tensor(hook, weight->value, made));
    return rn_keep(hook, name, *made);
}

static rn_status keep_weights(rn_hook *hook, probe *self)
{
    const rn_weight *weight;
    size_t count = 0;

    while (rn_weight_at(hook, (int64_t)count))
        count++;
    NEED(hook, self->weights = calloc(count + 1, sizeof *self->weights));
    for (int64_t i = 0; (weight = rn_weight_at(hook, i)); i++) {
        tuned_weight *tuned = &self->weights[self->weight_count];

        if (!weight->gradient)
            continue;
        tuned->live = weight->value;
        self->weight_count++;
        RN_TRY(keep_tensor(hook, "first", weight, &tuned->first));
        RN_TRY(keep_tensor(hook, "change", weight, &tuned->change));
    }
    return RN_OK;
}

rn_status prepare_tuning(rn_hook *hook)
{
    probe *self = rn_state(hook);
    const lesson *lesson = &self->lesson;
    const int64_t logits = lesson->samples * lesson->classes;
    const rn_layer_info *layer;

    NEED(hook, self->tuned_logits = calloc((size_t)logits, sizeof(float)));
    const struct {
        const char *name;
        rn_tensor tensor;
    } kept[] = {
        {"epochs", rn_vector(&self->epochs, RN_I64, 1)},
        {"rounds", rn_vector(&self->rounds, RN_I64, 1)},
        {"originals", rn_vector(lesson->originals, RN_I64, lesson->samples)},
        {"heads", rn_vector(self->found.heads, RN_F32, FITS * head_size(lesson))},
        {"held_out", rn_vector(self->found.held_out, RN_F32, logits)},
        {"tuned_logits", rn_vector(self->tuned_logits, RN_F32, logits)},
    };

    for (size_t i = 0; i < sizeof kept / sizeof *kept; i++)
        RN_TRY(rn_keep(hook, kept[i].name, &kept[i].tensor));
    /* The head was fitted to the features that the pretrained statistics give. */
    for (int64_t i = 0; (layer = rn_layer_at(hook, i)); i++)
        if (layer->is_scorer || strcmp(layer->type, "batchnorm") == 0)
            RN_TRY(rn_freeze(hook, layer->name, true));
    return keep_weights(hook, self);
}

rn_status begin_tuning(rn_hook *hook)
{
    probe *self = rn_state(hook);

    self->epochs = hook->run->epochs / FOLDS;
    rn_log(hook, RN_INFO, "fine-tuning in %d rounds, each of which leaves out a fold", FOLDS);
    for (int64_t i = 0; i < self->weight_count; i++)
        RN_TRY(rn_copy(hook, self->weights[i].first, self->weights[i].live));
    return install_head(hook, 0, softened);
}

void plan_rate(rn_hook *hook, rn_step_plan *plan)
{
    const double steps = fmax(1, (double)plan->iters / FOLDS);
    const double done = (fmod((double)plan->iter, steps) + 0.5) / steps;

    (void)hook;
    plan->lr_factor *=
        done < WARMUP ? done / WARMUP : (1 + cos(M_PI * (done - WARMUP) / (1 - WARMUP))) / 2;
}

static bool is_left_out(const probe *self, int64_t sample)
{
    const int64_t original = self->lesson.originals[sample];

    return original != ABSENT && self->lesson.folds[original] == self->rounds;
}

/* The sampler cannot know that a sample is a copy of one that the round leaves out. Such a copy
 * gives its place in the batch to another sample. */
rn_status leave_out_copies(rn_hook *hook, const rn_step *step)
{
    const probe *self = rn_state(hook);
    const lesson *lesson = &self->lesson;
    const rn_tensor *const parts[] = {step->batch, step->targets ? step->targets : step->labels};
    int64_t other = 0;

    while (hook->run->job == RN_JOB_TRAIN && other < step->count &&
           is_left_out(self, step->samples[other]))
        other++;
    for (int64_t i = 0; lesson->samples && other < step->count && i < step->count; i++)
        for (int part = 0; part < 2 && is_left_out(self, step->samples[i]); part++) {
            const rn_tensor to = rn_slice(parts[part], i, 1),
                            from = rn_slice(parts[part], other, 1);

            RN_TRY(rn_copy(hook, &to, &from));
        }
    return RN_OK;
}

/* From the pretrained weights, `share` of the way to the mean of the rounds'. */
static rn_status move_weights(rn_hook *hook, const probe *self, double share)
{
    for (const tuned_weight *one = self->weights; one < self->weights + self->weight_count; one++) {
        RN_TRY(rn_copy(hook, one->live, one->first));
        RN_TRY(rn_blend(hook, one->live, 1, one->change, share));
    }
    return RN_OK;
}

static rn_status finish(rn_hook *hook, probe *self)
{
    const lesson *lesson = &self->lesson;
    const int64_t count = lesson->samples * lesson->classes;
    float *halfway = malloc((size_t)count * sizeof *halfway);
    float *const blends[BLENDS] = {self->found.held_out, halfway, self->tuned_logits};
    calibration calibrated;

    NEED(hook, halfway);
    for (int64_t i = 0; i < count; i++)
        halfway[i] = (blends[0][i] + blends[BLENDS - 1][i]) / 2;
    const int best = best_candidate(lesson, blends, BLENDS, ON_ALL, &calibrated);

    answer_held_out(lesson, blends, BLENDS, self->found.answers);
    rn_log(hook, RN_INFO,
           "the held-out loss is %.4f without fine-tuning and %.4f with it, so the model takes %s",
           calibrate(lesson, blends[0], ON_ALL).loss,
           calibrate(lesson, blends[BLENDS - 1], ON_ALL).loss,
           (const char *[]){"none of it; data.flip or data.crop_scale may not suit these labels",
                            "half of it", "all of it"}[best]);
    free(halfway);
    offer_answers(hook, self->found.answers);
    RN_TRY(move_weights(hook, self, (double)best / (BLENDS - 1)));
    return install_head(hook, ON_ALL, calibrated);
}

rn_status settle_rounds(rn_hook *hook, const rn_step *step)
{
    probe *self = rn_state(hook);
    const lesson *lesson = &self->lesson;
    const int fold = (int)self->rounds;

    if (!self->epochs || self->rounds >= FOLDS ||
        step->iter < hook->run->iters / FOLDS * (fold + 1))
        return RN_OK;
    RN_TRY(gather_features(hook, &lesson->head, false, lesson->folds, fold));
    if (!self->features.is_complete)
        return RN_OK;
    for (int64_t sample = 0; sample < lesson->samples; sample++)
        if (lesson->folds[sample] == fold)
            apply_head(lesson, self->found.heads + fold * head_size(lesson), sample,
                       self->tuned_logits + sample * lesson->classes);
    free_features(&self->features);
    for (const tuned_weight *one = self->weights; one < self->weights + self->weight_count; one++) {
        RN_TRY(rn_blend(hook, one->live, 1, one->first, -1));
        RN_TRY(rn_blend(hook, one->change, 1, one->live, 1.0 / FOLDS));
    }
    if (++self->rounds == FOLDS)
        return finish(hook, self);
    RN_TRY(move_weights(hook, self, 0));
    RN_TRY(rn_restart_optimizer(hook)); /* its moments know the next fold */
    return install_head(hook, fold + 1, softened);
}
