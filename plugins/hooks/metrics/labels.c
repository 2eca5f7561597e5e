/* One label a sample: loss, accuracy and calibration by sample, and F1, recall and AUROC by class.
 */
#include "auroc.h"
#include "certainty.h"
#include "metrics.h"

#include <runner/config.h>
#include <runner/scores.h>

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { F1, MEAN_RECALL, AUROC, ECE, POOLED }; /* the scores that take all ranks' verdicts */
enum { AUTO, YES, NO };

/* AUROC keeps a float for each class of each sample. */
enum { MOST_SCORES_UNASKED = 10000000 };

static const char *const pooled_names[POOLED] = {"f1", "mean_recall", "auroc", "ece"};

static rn_status declare(rn_hook *hook, int32_t phase)
{
    metrics *self = rn_state(hook);

    if (self->top_k > 1 && self->top_k < hook->run->classes)
        snprintf(self->top_k_name, sizeof self->top_k_name, "top%" PRId64, self->top_k);
    RN_TRY(rn_declare(hook, phase, "correct", RN_GREATER));
    RN_TRY(rn_declare(hook, phase, "top1", RN_GREATER));
    RN_TRY(rn_declare(hook, phase, "top1_low", RN_NEITHER));
    RN_TRY(rn_declare(hook, phase, "top1_high", RN_NEITHER));
    return *self->top_k_name ? rn_declare(hook, phase, self->top_k_name, RN_GREATER) : RN_OK;
}

static bool is_auroc_wanted(rn_hook *hook, int64_t samples)
{
    const metrics *self = rn_state(hook);
    const rn_config *config = rn_config_of(hook);

    if (self->auroc != AUTO || samples * hook->run->classes <= MOST_SCORES_UNASKED)
        return self->auroc != NO;
    const char *settings = config->dump(config);

    if (!settings || strstr(settings, "\nmonitor = auroc\n"))
        return true;
    rn_log(hook, RN_DETAIL,
           "AUROC is left out for so many samples and classes; hook.%s.auroc = yes adds it",
           hook->name);
    return false;
}

static rn_status prepare(rn_hook *hook, int32_t phase)
{
    metrics *self = rn_state(hook);
    const int64_t samples = hook->run->samples[phase];
    const size_t row = (size_t)hook->run->classes * sizeof(float);

    if (!(self->verdicts = calloc((size_t)samples, sizeof(verdict))))
        return rn_fail(hook, "out of memory");
    if (is_auroc_wanted(hook, samples) && !(self->log_scores = calloc((size_t)samples, row)))
        return rn_fail(hook, "no memory for the %.0f MiB that AUROC needs; set hook.%s.auroc = no",
                       ldexp((double)samples * (double)row, -20), hook->name);
    for (int i = 0; i < POOLED; i++)
        if (i != AUROC || self->log_scores)
            RN_TRY(rn_declare(hook, phase, pooled_names[i],
                              (i == ECE ? RN_LESS : RN_GREATER) | RN_GIVES_WAY));
    return RN_OK;
}

static rn_status before_pass(rn_hook *hook, const rn_step *step)
{
    metrics *self = rn_state(hook);

    (void)step;
    self->counts[SAMPLES] = self->counts[CORRECT] = self->counts[IN_TOP_K] = 0;
    self->backlog.count = 0;
    self->loss = 0;
    return RN_OK;
}

/* Of equal scores, the lowest class ranks first. */
static int32_t first_class(const double *scores, int32_t classes)
{
    int32_t first = 0;

    for (int32_t c = 1; c < classes; c++)
        first = scores[c] > scores[first] ? c : first;
    return first;
}

static int32_t classes_ahead_of(int32_t label, const double *scores, int32_t classes)
{
    int32_t ahead = 0;

    for (int32_t c = 0; c < label; c++)
        ahead += !(scores[c] < scores[label]);
    for (int32_t c = label; c < classes; c++)
        ahead += !(scores[c] <= scores[label]);
    return ahead;
}

static void score(metrics *self, const double *log_scores, int32_t classes, int32_t label)
{
    const int32_t ahead = classes_ahead_of(label, log_scores, classes);
    const int32_t first = first_class(log_scores, classes);
    const int64_t sample = self->counts[SAMPLES]++;

    self->loss -= log_scores[label];
    self->counts[CORRECT] += ahead == 0;
    self->counts[IN_TOP_K] += ahead < self->top_k;
    self->verdicts[sample] =
        (verdict){label, first, (float)log_scores[label], (float)exp(log_scores[first])};
    for (int32_t c = 0; self->log_scores && c < classes; c++)
        self->log_scores[sample * classes + c] = (float)log_scores[c];
}

static void score_rows(rn_hook *hook, void *self, const scored_rows *rows)
{
    const int64_t classes = hook->run->classes;
    const rn_scores *scores = rn_model_scores(hook);

    for (int64_t i = 0; i < rows->count; i++)
        score(self, scores->log_scores(hook, rows->logits + i * classes), (int32_t)classes,
              rows->labels[i]);
}

static rn_status after_batch(rn_hook *hook, const rn_step *step)
{
    metrics *self = rn_state(hook);

    self->backlog.take = score_rows;
    self->backlog.context = self;
    return add_to_backlog(hook, &self->backlog, step);
}

static rn_status publish_pooled(rn_hook *hook, int32_t phase, int64_t own_count)
{
    const metrics *self = rn_state(hook);
    double values[POOLED] = {NAN, NAN, NAN, NAN};
    uint64_t size;
    void *all;

    RN_TRY(rn_gather(hook, "world", self->verdicts, (uint64_t)own_count * sizeof(verdict), &all,
                     &size));
    const int64_t count = (int64_t)(size / sizeof(verdict));

    if (phase == RN_TEST && hook->run->leads)
        RN_TRY(publish_tables(hook, all, count));
    if (isnan(self->loss)) /* the model gave no scores */
        return RN_OK;
    values[ECE] = calibration_error(all, count);
    RN_TRY(average_over_classes(hook, all, count, &values[F1], &values[MEAN_RECALL]));
    if (self->log_scores)
        RN_TRY(measure_auroc(hook, all, count,
                             (own_scores){self->verdicts, self->log_scores, own_count},
                             &values[AUROC]));
    for (int i = 0; i < POOLED; i++)
        if (!isnan(values[i]))
            RN_TRY(rn_publish(hook, phase, pooled_names[i], values[i]));
    return RN_OK;
}

/* Whatever the layout, the host shows each sample to one rank, with its whole row of logits. */
static rn_status after_pass(rn_hook *hook, const rn_step *step)
{
    metrics *self = rn_state(hook);
    const rn_tensor counts = rn_vector(self->counts, RN_I64, COUNTS);
    const rn_tensor loss = rn_vector(&self->loss, RN_F64, 1);
    const int32_t phase = step->phase;

    RN_TRY(settle_backlog(hook, &self->backlog));
    const int64_t own_count = self->counts[SAMPLES];

    RN_TRY(rn_sum_over(hook, "world", &counts));
    RN_TRY(rn_sum_over(hook, "world", &loss));
    const double samples = (double)self->counts[SAMPLES];
    const interval range = wilson_interval(self->counts[CORRECT], self->counts[SAMPLES]);

    RN_TRY(rn_publish(hook, phase, "samples", samples));
    RN_TRY(rn_publish(hook, phase, "correct", (double)self->counts[CORRECT]));
    RN_TRY(rn_publish(hook, phase, "top1", (double)self->counts[CORRECT] / samples));
    RN_TRY(rn_publish(hook, phase, "top1_low", range.low));
    RN_TRY(rn_publish(hook, phase, "top1_high", range.high));
    if (*self->top_k_name)
        RN_TRY(rn_publish(hook, phase, self->top_k_name, (double)self->counts[IN_TOP_K] / samples));
    RN_TRY(rn_publish(hook, phase, "loss", self->loss / samples));
    return publish_pooled(hook, phase, own_count);
}

const scorer label_scorer = {declare, prepare, before_pass, after_batch, after_pass};
