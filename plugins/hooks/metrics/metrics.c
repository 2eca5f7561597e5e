/* Loss and accuracy, weighted by sample. Evaluation reports plain cross-entropy, without the
 * smoothing or class weights of training, so that recipes can be compared. */
#include "confusion.h"

#include <runner/scores.h>

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { SAMPLES, CORRECT, IN_TOP_K, COUNTS };

typedef struct {
    int64_t top_k;
    char top_k_name[32]; /* empty if k covers every class */

    const rn_tensor *epoch_loss; /* on the device, so that adding to it stalls nothing */
    int64_t epoch_samples;

    int64_t counts[COUNTS];
    double loss;
    verdict *verdicts; /* in a test */
} metrics;

static const rn_option options[] = {
    RN_INT(metrics, top_k, "5", "Also report top-k, if there are more than k classes.",
           .range = "[1, inf)"),
    RN_OPTIONS_END,
};

static rn_status create(rn_hook *hook)
{
    metrics *self = rn_state(hook);

    if (self->top_k > 1 && self->top_k < hook->run->classes)
        snprintf(self->top_k_name, sizeof self->top_k_name, "top%" PRId64, self->top_k);
    for (int32_t phase = RN_VAL; phase <= RN_TEST; phase++) {
        if (!hook->run->samples[phase])
            continue;
        RN_TRY(rn_declare(hook, phase, "samples", RN_NEITHER));
        RN_TRY(rn_declare(hook, phase, "correct", RN_GREATER));
        RN_TRY(rn_declare(hook, phase, "top1", RN_GREATER));
        if (*self->top_k_name)
            RN_TRY(rn_declare(hook, phase, self->top_k_name, RN_GREATER));
        RN_TRY(rn_declare(hook, phase, "loss", RN_LESS));
        RN_TRY(rn_declare(hook, phase, "views", RN_NEITHER));
    }
    return rn_declare(hook, RN_TRAIN_EPOCH, "loss", RN_LESS);
}

static rn_status before_run(rn_hook *hook, const rn_step *step)
{
    metrics *self = rn_state(hook);
    const rn_tensor one_float = rn_vector(NULL, RN_F32, 1);

    (void)step;
    RN_TRY(rn_new_tensor(hook, &one_float, &self->epoch_loss));
    RN_TRY(rn_keep(hook, "epoch_loss", self->epoch_loss));
    return rn_keep_int(hook, "epoch_samples", &self->epoch_samples);
}

static rn_status after_load_checkpoint(rn_hook *hook, const rn_step *step)
{
    metrics *self = rn_state(hook);

    (void)step;
    /* No run counts so far, and adding to it could overflow. */
    if (self->epoch_samples < 0 || self->epoch_samples > INT64_MAX / 2)
        self->epoch_samples = 0;
    return RN_OK;
}

static rn_status after_train_iter(rn_hook *hook, const rn_step *step)
{
    metrics *self = rn_state(hook);
    const double share =
        (double)step->total / fmax(1, (double)(self->epoch_samples += step->total));

    return rn_blend(hook, self->epoch_loss, 1 - share, step->loss, share);
}

static rn_status after_train_epoch(rn_hook *hook, const rn_step *step)
{
    metrics *self = rn_state(hook);
    float loss;

    (void)step;
    self->epoch_samples = 0;
    RN_TRY(rn_read(hook, self->epoch_loss, &loss));
    return rn_publish(hook, RN_TRAIN_EPOCH, "loss", loss);
}

static rn_status before_pass(rn_hook *hook, const rn_step *step)
{
    metrics *self = rn_state(hook);

    self->counts[SAMPLES] = self->counts[CORRECT] = self->counts[IN_TOP_K] = 0;
    self->loss = 0;
    if (step->phase == RN_TEST && !self->verdicts &&
        !(self->verdicts = calloc((size_t)hook->run->samples[RN_TEST], sizeof(verdict))))
        return rn_fail(hook, "out of memory");
    return RN_OK;
}

/* Of equal logits, the lowest class ranks first. */
static int32_t first_class(const float *logits, int32_t classes)
{
    int32_t first = 0;

    for (int32_t c = 1; c < classes; c++)
        first = logits[c] > logits[first] ? c : first;
    return first;
}

static int32_t classes_ahead_of(int32_t label, const float *logits, int32_t classes)
{
    int32_t ahead = 0;

    for (int32_t c = 0; c < label; c++)
        ahead += !(logits[c] < logits[label]);
    for (int32_t c = label; c < classes; c++)
        ahead += !(logits[c] <= logits[label]);
    return ahead;
}

static void score(metrics *self, const float *logits, const double *log_scores, int32_t classes,
                  int32_t label)
{
    const int32_t ahead = classes_ahead_of(label, logits, classes);

    self->loss -= log_scores[label];
    if (self->verdicts)
        self->verdicts[self->counts[SAMPLES]] = (verdict){label, first_class(logits, classes)};
    self->counts[SAMPLES]++;
    self->counts[CORRECT] += ahead == 0;
    self->counts[IN_TOP_K] += ahead < self->top_k;
}

static rn_status after_batch(rn_hook *hook, const rn_step *step)
{
    const int64_t classes = hook->run->classes;
    const rn_scores *scores = rn_model_scores(hook);
    rn_tensor logits, labels;

    RN_TRY(rn_fetch(hook, step->logits, RN_F32, &logits));
    RN_TRY(rn_fetch(hook, step->labels, RN_I32, &labels));
    for (int64_t i = 0; i < step->count; i++) {
        const float *row = (float *)logits.data + i * classes;

        score(rn_state(hook), row, scores->log_scores(hook, row), (int32_t)classes,
              ((int32_t *)labels.data)[i]);
    }
    return RN_OK;
}

static rn_status publish_all_verdicts(rn_hook *hook)
{
    const metrics *self = rn_state(hook);
    uint64_t size;
    void *all;

    RN_TRY(rn_gather(hook, "world", self->verdicts,
                     (uint64_t)self->counts[SAMPLES] * sizeof(verdict), &all, &size));
    return hook->run->leads ? publish_tables(hook, all, (int64_t)(size / sizeof(verdict))) : RN_OK;
}

/* Whatever the layout, the host shows each sample to one rank, with its whole row of logits. */
static rn_status after_pass(rn_hook *hook, const rn_step *step)
{
    metrics *self = rn_state(hook);
    const rn_tensor counts = rn_vector(self->counts, RN_I64, COUNTS);
    const rn_tensor loss = rn_vector(&self->loss, RN_F64, 1);
    const int32_t phase = step->phase;

    if (self->verdicts)
        RN_TRY(publish_all_verdicts(hook));
    RN_TRY(rn_sum_over(hook, "world", &counts));
    RN_TRY(rn_sum_over(hook, "world", &loss));
    const double samples = (double)self->counts[SAMPLES];

    RN_TRY(rn_publish(hook, phase, "samples", samples));
    RN_TRY(rn_publish(hook, phase, "correct", (double)self->counts[CORRECT]));
    RN_TRY(rn_publish(hook, phase, "top1", (double)self->counts[CORRECT] / samples));
    if (*self->top_k_name)
        RN_TRY(rn_publish(hook, phase, self->top_k_name, (double)self->counts[IN_TOP_K] / samples));
    RN_TRY(rn_publish(hook, phase, "loss", self->loss / samples));
    return rn_publish(hook, phase, "views", (double)hook->run->views);
}

static void destroy(rn_hook *hook)
{
    free(((metrics *)rn_state(hook))->verdicts);
}

RN_HOOK(metrics, .summary = "Loss, top-1, top-k, and in a test the scores of each class.",
        .options = options, .priority = "highest", .create = create, .destroy = destroy,
        .before_run = before_run, .after_load_checkpoint = after_load_checkpoint,
        .after_train_iter = after_train_iter, .after_train_epoch = after_train_epoch,
        .before_val_epoch = before_pass, .after_val_iter = after_batch,
        .after_val_epoch = after_pass, .before_test_epoch = before_pass,
        .after_test_iter = after_batch, .after_test_epoch = after_pass);
