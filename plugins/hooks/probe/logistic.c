#include "logistic.h"

#include "lbfgs.h"

#include <runner/loss.h>

#include <cblas.h>
#include <stdlib.h>
#include <string.h>

/* A product with few columns waits for memory, so several fits share one pass over the features. */
enum { SHARED_COLUMNS = 96, BLOCK = 128 };

/* Of the biases' unit, so that the search moves them about as fast as the weights. */
#define BIAS_SCALE 0.2f

/* The search is in units in which the penalty is alike for all features: a weight is its feature's
 * scale times a coordinate. */
typedef struct problem {
    const lesson *lesson;
    recipe recipe;
    float *scales;
    int64_t used;            /* the first so many features have a scale above 0 */
    int first_fit, fits;     /* those that are being made */
    float *weights, *logits; /* for all their classes; for a block of samples */
} problem;

static void set_scales(problem *self)
{
    const head *head = &self->lesson->head;
    const double total = 1 + self->recipe.reach * (double)(head->part_count - 1);
    int64_t feature = 0;

    for (int64_t part = 0; part < (self->recipe.reach > 0 ? head->part_count : 1); part++)
        for (int64_t i = 0; i < head->part_widths[part]; i++)
            self->scales[feature++] = (float)sqrt((part ? self->recipe.reach : 1) / total /
                                                  (double)head->part_widths[part]);
    self->scales[self->used = feature] = BIAS_SCALE;
}

/* Replaces the logits by the loss's gradient. */
static double cross_entropy(float *logits, int64_t classes, int32_t label, double weight)
{
    const double log_total = weight > 0 ? rn_log_sum_exp(logits, classes) : 0, own = logits[label];

    for (int64_t c = 0; c < classes; c++)
        logits[c] =
            weight > 0
                ? (float)(weight * (expf((float)(logits[c] - log_total)) - (float)(c == label)))
                : 0;
    return weight * (log_total - own);
}

/* Likewise, in any task. */
static double loss_of(const lesson *lesson, int64_t sample, float *logits, double weight)
{
    double loss = 0;

    if (lesson->run->task == RN_SINGLE_LABEL)
        return cross_entropy(logits, lesson->classes, lesson->labels[sample], weight);
    for (int64_t c = 0; c < lesson->classes; c++) {
        const slopes at = loss_of_logit(lesson, sample, c, logits[c]);

        loss += weight * at.loss;
        logits[c] = (float)(weight * at.first);
    }
    return loss;
}

static double measure_block(const problem *self, int64_t first, int64_t count, float *gradient)
{
    const lesson *lesson = self->lesson;
    const blasint columns = (blasint)(self->fits * lesson->classes), used = (blasint)self->used;
    const blasint width = (blasint)lesson->features->width;
    const float *block = row_of(lesson->features, first);
    double loss = 0;

    cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasTrans, (blasint)count, columns, used, 1, block,
                width, self->weights, used + 1, 0, self->logits, columns);
    for (int64_t sample = first; sample < first + count; sample++) {
        float *row = self->logits + (sample - first) * columns;
        const int32_t label = lesson->labels[sample];
        const double weight = !counts(lesson, sample) ? 0
                              : self->recipe.balances ? balancing_weight(lesson, label)
                                                      : 1;

        cblas_saxpy(columns, 1, self->weights + used, used + 1, row, 1);
        for (int fit = 0; fit < self->fits; fit++) {
            const bool learns = lesson->folds[sample] != self->first_fit + fit;

            loss += loss_of(lesson, sample, row + fit * lesson->classes, learns ? weight : 0);
        }
        cblas_saxpy(columns, 1, row, 1, gradient + used, used + 1);
    }
    cblas_sgemm(CblasRowMajor, CblasTrans, CblasNoTrans, columns, used, (blasint)count, 1,
                self->logits, columns, block, width, 1, gradient, used + 1);
    return loss;
}

static double measure(void *context, const float *point, float *gradient)
{
    const problem *self = context;
    const int64_t rows = self->lesson->samples, columns = self->fits * self->lesson->classes,
                  length = self->used + 1;
    const float penalty = (float)self->recipe.penalty;
    double loss = 0;

    for (int64_t at = 0; at < columns * length; at += length)
#pragma omp simd
        for (int64_t i = 0; i < length; i++) {
            self->weights[at + i] = self->scales[i] * point[at + i];
            gradient[at + i] = 0;
        }
    for (int64_t first = 0; first < rows; first += BLOCK)
        loss += measure_block(self, first, rows - first < BLOCK ? rows - first : BLOCK, gradient);
    /* The biases bear the penalty too, which keeps that of a class with no samples finite. */
    for (int64_t at = 0; at < columns * length; at += length)
#pragma omp simd
        for (int64_t i = 0; i < length; i++)
            gradient[at + i] = self->scales[i] * gradient[at + i] + penalty * point[at + i];
    return loss + penalty / 2 * cblas_sdot((blasint)(columns * length), point, 1, point, 1);
}

static bool solve(problem *self, float *heads, float *point)
{
    const int64_t width = self->lesson->head.width, columns = self->fits * self->lesson->classes,
                  used = self->used;

    for (int64_t column = 0; column < columns; column++)
        for (int64_t i = 0; i <= used; i++)
            point[column * (used + 1) + i] =
                heads[column * (width + 1) + (i < used ? i : width)] / self->scales[i];
    if (!minimize(measure, self, point, columns * (used + 1)))
        return false;
    memset(heads, 0, (size_t)(columns * (width + 1)) * sizeof *heads);
    for (int64_t column = 0; column < columns; column++)
        for (int64_t i = 0; i <= used; i++)
            heads[column * (width + 1) + (i < used ? i : width)] =
                point[column * (used + 1) + i] * self->scales[i];
    return true;
}

void apply_head(const lesson *lesson, const float *head, int64_t sample, float *logits)
{
    const blasint classes = (blasint)lesson->classes, width = (blasint)lesson->head.width;

    cblas_scopy(classes, head + width, width + 1, logits, 1);
    cblas_sgemv(CblasRowMajor, CblasNoTrans, classes, width, 1, head, width + 1,
                row_of(lesson->features, sample), 1, 1, logits, 1);
}

bool fit_heads(const lesson *lesson, recipe recipe, float *heads, float *held_out)
{
    const int together = (int)fmin(FITS, fmax(1, SHARED_COLUMNS / (double)lesson->classes));
    const size_t size = (size_t)(together * head_size(lesson)) * sizeof(float);
    float *point = malloc(size);
    problem self = {lesson, recipe, malloc((size_t)(lesson->head.width + 1) * sizeof(float)),
                    .weights = malloc(size),
                    .logits = malloc((size_t)(together * lesson->classes * BLOCK) * sizeof(float))};
    bool is_solved = point && self.scales && self.weights && self.logits;

    if (is_solved)
        set_scales(&self);
    for (; is_solved && self.first_fit < FITS; self.first_fit += together) {
        self.fits = together < FITS - self.first_fit ? together : FITS - self.first_fit;
        is_solved = solve(&self, heads + self.first_fit * head_size(lesson), point);
    }
    for (int64_t sample = 0; is_solved && sample < lesson->samples; sample++)
        apply_head(lesson, heads + lesson->folds[sample] * head_size(lesson), sample,
                   held_out + sample * lesson->classes);
    free(point);
    free(self.scales);
    free(self.weights);
    free(self.logits);
    return is_solved;
}
