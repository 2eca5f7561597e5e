/* Says of each prediction whether the sample is like the training data: whether its features are as
 * near to some centre of theirs as those of nearly all held-out training samples are. */
#include "centres.h"

#include <runner/answers.h>

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    features features; /* first, for gather_features */
    double keep;

    lesson lesson;
    centres centres;                   /* none until training is over */
    double threshold, threshold_keeps; /* the latter is `keep` as it was in training */
    int64_t measured_at;               /* the step */

    float *similarities; /* of the batch that is being predicted */
    int64_t measured;    /* how many of them */
} known;

static const rn_option options[] = {
    RN_REAL(known, keep, "0.96",
            "The share of samples like the training ones that are to be called known.",
            .range = "[0.5, 1]", .flags = RN_FIXED),
    RN_OPTIONS_END,
};

/* ---- Predicting ---- */

/* Of several views or passes, the first counts. */
static rn_status see_features(rn_hook *hook, rn_module_call *call)
{
    known *self = rn_state(hook);
    rn_tensor rows;
    int64_t nearest;

    if (self->measured || !self->centres.count)
        return RN_OK;
    RN_TRY(rn_fetch(hook, call->input, RN_F32, &rows));
    free(self->similarities);
    NEED(hook, self->similarities = malloc((size_t)rows.shape[0] * sizeof(float)));
    for (; self->measured < rows.shape[0]; self->measured++) {
        float *row = rn_slice(&rows, self->measured, 1).data;

        make_unit(row, self->centres.width);
        self->similarities[self->measured] = similarity_to(&self->centres, row, &nearest);
    }
    return RN_OK;
}

static rn_status before_test_iter(rn_hook *hook, const rn_step *step)
{
    (void)step;
    ((known *)rn_state(hook))->measured = 0;
    return RN_OK;
}

static rn_status after_test_iter(rn_hook *hook, const rn_step *step)
{
    const known *self = rn_state(hook);

    for (int64_t i = 0; i < self->measured && i < step->count; i++) {
        RN_TRY(rn_add_flag(hook, i, "known", self->similarities[i] >= self->threshold));
        RN_TRY(rn_add_number(hook, i, "similarity", self->similarities[i]));
    }
    return RN_OK;
}

/* ---- Learning ---- */

static rn_status keep_centres(rn_hook *hook, known *self)
{
    const rn_tensor all = rn_array(self->centres.values, RN_F32, 2,
                                   (int64_t[]){self->centres.count, self->centres.width});

    return rn_keep(hook, "centres", &all);
}

static int ascending(const void *a, const void *b)
{
    return (*(const float *)a > *(const float *)b) - (*(const float *)a < *(const float *)b);
}

static double kth_lowest(const float *sorted, int64_t count, double k)
{
    return sorted[(int64_t)fmin(fmax(1, floor(k)), (double)count) - 1];
}

/* A new sample falls below the k-th lowest of n with a chance of k / (n + 1). Among few samples,
 * that may be a stray which resembles nothing. So the bar rises towards Tukey's fence for outliers,
 * by no more than two standard errors of k. */
static double bar_for(const known *self, float *similarities, int64_t count)
{
    if (!count)
        return NAN;
    qsort(similarities, (size_t)count, sizeof *similarities, ascending);
    const double places = (double)(count + 1), k = places * (1 - self->keep);
    const double lower_quartile = kth_lowest(similarities, count, places / 4),
                 upper_quartile = kth_lowest(similarities, count, 3 * places / 4);
    const double fence = lower_quartile - 1.5 * (upper_quartile - lower_quartile);

    return fmax(kth_lowest(similarities, count, k),
                fmin(fence, kth_lowest(similarities, count, k + 2 * sqrt(k))));
}

static bool find_threshold(known *self, float *similarities)
{
    const lesson *lesson = &self->lesson;
    int64_t count = 0, nearest;

    for (int fold = 0; fold < FOLDS; fold++) {
        if (!find_centres(lesson, fold, &self->centres))
            return false;
        for (int64_t sample = 0; self->centres.count && sample < lesson->samples; sample++)
            if (counts(lesson, sample) && lesson->folds[sample] == fold)
                similarities[count++] =
                    similarity_to(&self->centres, row_of(&self->features, sample), &nearest);
    }
    self->threshold = bar_for(self, similarities, count);
    return true;
}

static rn_status measure_validation_batch(rn_hook *hook, const rn_step *step)
{
    known *self = rn_state(hook);
    const rn_tensor *there;
    rn_tensor rows;
    int64_t nearest;

    RN_TRY(
        rn_forward_to(hook, step->batch, rn_layer_at(hook, self->lesson.head.input)->name, &there));
    RN_TRY(rn_fetch(hook, there, RN_F32, &rows));
    for (int64_t i = 0; i < step->count; i++) {
        float *row = rn_slice(&rows, i, 1).data;

        make_unit(row, self->centres.width);
        /* Shifted, so that 0 is a sample that could not be read. */
        self->similarities[step->samples[i]] = 2 + similarity_to(&self->centres, row, &nearest);
    }
    return RN_OK;
}

/* Training draws the features of its own samples together, so they set the bar too high. */
static rn_status lower_bar(rn_hook *hook, known *self, int32_t *finished)
{
    const double rounding = 1e-5; /* the sample that sets the bar must reach it with any kernels */
    const int64_t samples = hook->run->samples[RN_VAL];
    int64_t count = 0;

    free(self->similarities);
    NEED(hook, self->similarities = calloc((size_t)samples, sizeof(float)));
    const rn_tensor all = rn_vector(self->similarities, RN_F32, samples);

    RN_TRY(rn_visit(hook, RN_VAL, EXTRACTION_BATCH, measure_validation_batch, finished));
    RN_TRY(rn_sum_over(hook, "data", &all));
    for (int64_t i = 0; i < samples; i++)
        if (self->similarities[i] > 0)
            self->similarities[count++] = self->similarities[i] - 2;
    self->threshold = fmin(self->threshold, bar_for(self, self->similarities, count) - rounding);
    return RN_OK;
}

/* Only at the end of the run, and so only its last checkpoint can tell. */
static rn_status learn(rn_hook *hook, const rn_step *step)
{
    known *self = rn_state(hook);
    lesson *lesson = &self->lesson;
    int32_t finished = 1;

    if (self->measured_at == step->iter && step->iter == hook->run->iters)
        return RN_OK;
    self->centres.count = 0;
    self->measured_at = -1;
    RN_TRY(keep_centres(hook, self));
    if (step->iter < hook->run->iters)
        return RN_OK;
    RN_TRY(gather_features(hook, &lesson->head, step->iter == 0, NULL, 0));
    if (!self->features.is_complete)
        return RN_OK;
    memcpy(lesson->originals, self->features.originals, (size_t)lesson->samples * sizeof(int64_t));
    count_classes(lesson);
    for (int64_t sample = 0; sample < lesson->samples; sample++)
        make_unit(row_of(&self->features, sample), self->centres.width);
    NEED(hook, self->similarities = malloc((size_t)lesson->samples * sizeof(float)));
    NEED(hook, find_threshold(self, self->similarities) &&
                   (isnan(self->threshold) || find_centres(lesson, ON_ALL, &self->centres)));
    free_features(&self->features);
    if (step->iter && self->centres.count && hook->run->samples[RN_VAL])
        RN_TRY(lower_bar(hook, self, &finished));
    self->centres.count *= finished;
    self->measured_at = finished ? step->iter : -1;
    if (self->centres.count)
        rn_log(hook, RN_DETAIL, "a sample is known from a similarity of %.4f", self->threshold);
    return keep_centres(hook, self);
}

/* ---- Setting up ---- */

static rn_status create(rn_hook *hook)
{
    int64_t handle;
    head head;

    RN_TRY(find_head(hook, &head));
    ((known *)rn_state(hook))->centres.width = head.part_widths[0];
    if (hook->run->job == RN_JOB_PREDICT)
        RN_TRY(rn_attach(hook, head.name, RN_FORWARD_PRE, see_features, &handle));
    return rn_join_model(hook, RN_ADDS_FIELDS);
}

static rn_status before_run(rn_hook *hook, const rn_step *step)
{
    known *self = rn_state(hook);

    (void)step;
    self->measured_at = -1;
    NEED(hook, self->centres.values =
                   malloc((size_t)(most_centres(hook->run->classes) * self->centres.width) *
                          sizeof(float)));
    RN_TRY(rn_keep_real(hook, "threshold", &self->threshold));
    self->threshold_keeps = self->keep;
    RN_TRY(rn_keep_real(hook, "threshold_keeps", &self->threshold_keeps));
    RN_TRY(rn_keep_int(hook, "measured_at", &self->measured_at));
    return hook->run->job == RN_JOB_TRAIN ? lesson_open(hook, &self->lesson, &self->features)
                                          : RN_OK;
}

static rn_status after_load_checkpoint(rn_hook *hook, const rn_step *step)
{
    known *self = rn_state(hook);
    const rn_tensor *saved = rn_saved(hook, "centres");

    (void)step;
    if (!saved || !rn_elements(saved))
        return RN_OK;
    if (self->keep != self->threshold_keeps)
        return rn_refuse(hook,
                         "this model's threshold, %.4f, was set in training for keep = %g; train "
                         "again, or compare the field `similarity` with a threshold of your own",
                         self->threshold, self->threshold_keeps);
    if (saved->dtype != RN_F32 || saved->rank != 2 ||
        saved->shape[0] > most_centres(hook->run->classes) ||
        saved->shape[1] != self->centres.width)
        return rn_fail(hook, "its centres do not fit the model");
    self->centres.count = saved->shape[0];
    memcpy(self->centres.values, saved->data, (size_t)rn_elements(saved) * sizeof(float));
    return keep_centres(hook, self);
}

static void destroy(rn_hook *hook)
{
    known *self = rn_state(hook);

    free_features(&self->features);
    lesson_close(&self->lesson);
    free(self->centres.values);
    free(self->similarities);
}

RN_HOOK(known, .summary = "Have the model say whether a sample is like the training data.",
        .options = options, .priority = "above_normal", .create = create, .destroy = destroy,
        .before_run = before_run, .after_load_checkpoint = after_load_checkpoint,
        .before_train = learn, .after_train_epoch = learn, .before_test_iter = before_test_iter,
        .after_test_iter = after_test_iter, .tasks = RN_ANY_TASK);
