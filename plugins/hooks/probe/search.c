#include "search.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_TRIES = 10 };

/* With the 384 features of a small transformer, this is scikit-learn's C = 0.1. */
#define USUAL_PENALTY 0.026
#define PENALTY_FOR_NUMBERS 0.5
#define PENALTY_STEP 5.0
#define UNEVEN 1.5 /* times as many samples in one class as in another */

typedef struct search {
    const lesson *lesson;
    finding *best;
    float *heads; /* of the recipe being tried */
    float *held_out[MOST_TRIES];
    int tries;
    bool lacks_memory;
} search;

/* ---- Standardising ---- */

/* A feature that hardly varies would be blown up into noise, so each deviation has a floor. */
static void floor_deviations(const head *head, double *variances)
{
    for (int64_t part = 0; part < head->part_count; variances += head->part_widths[part++]) {
        double mean = 0;

        for (int64_t i = 0; i < head->part_widths[part]; i++)
            mean += variances[i] / (double)head->part_widths[part];
        for (int64_t i = 0; i < head->part_widths[part]; i++)
            variances[i] = sqrt(variances[i] + 1e-2 * mean + 1e-12);
    }
}

static void standardize(const lesson *lesson, double *means, double *deviations)
{
    const int64_t width = lesson->head.width;
    double count = 0;

    for (int64_t sample = 0; sample < lesson->samples; sample++) {
        const float *row = row_of(lesson->features, sample);

        count += counts(lesson, sample);
        for (int64_t i = 0; counts(lesson, sample) && i < width; i++) {
            const double gap = row[i] - means[i];

            means[i] += gap / count;
            deviations[i] += (gap * (row[i] - means[i]) - deviations[i]) / count;
        }
    }
    floor_deviations(&lesson->head, deviations);
    for (int64_t sample = 0; sample < lesson->samples; sample++) {
        float *row = row_of(lesson->features, sample);

        for (int64_t i = 0; i < width; i++)
            row[i] = counts(lesson, sample) ? (float)((row[i] - means[i]) / deviations[i]) : 0;
    }
}

/* Makes the heads do the standardising themselves. */
static void fold_in(const lesson *lesson, const double *means, const double *deviations,
                    float *heads)
{
    const int64_t width = lesson->head.width;

    for (float *row = heads; row < heads + FITS * head_size(lesson); row += width + 1) {
        double bias = row[width];

        for (int64_t i = 0; i < width; i++) {
            row[i] = (float)(row[i] / deviations[i]);
            bias -= row[i] * means[i];
        }
        row[width] = (float)bias;
    }
}

/* ---- Searching ---- */

/* Starts from the best heads so far, and says whether it has bettered them. */
static bool try(search *self, recipe recipe)
{
    const lesson *lesson = self->lesson;
    const size_t bytes = (size_t)(FITS * head_size(lesson)) * sizeof(float);
    const size_t logit_bytes = (size_t)(lesson->samples * lesson->classes) * sizeof(float);
    float *held_out = self->held_out[self->tries++] = malloc(logit_bytes);

    memcpy(self->heads, self->best->heads, bytes);
    if ((self->lacks_memory |= !held_out || !fit_heads(lesson, recipe, self->heads, held_out)))
        return false;
    const calibration calibrated = calibrate(lesson, held_out, ON_ALL);

    if (self->tries > 1 && !(calibrated.loss < self->best->calibration.loss))
        return false;
    *self->best->recipes = recipe;
    self->best->calibration = calibrated;
    memcpy(self->best->heads, self->heads, bytes);
    memcpy(self->best->held_out, held_out, logit_bytes);
    return true;
}

static bool is_uneven(const lesson *lesson)
{
    double fewest = INFINITY, most = 0;

    for (int64_t c = 0; c < lesson->classes; c++)
        if (lesson->class_counts[c]) {
            fewest = fmin(fewest, (double)lesson->class_counts[c]);
            most = fmax(most, (double)lesson->class_counts[c]);
        }
    return most > UNEVEN * fewest;
}

static bool try_penalty_times(search *self, double factor)
{
    recipe next = *self->best->recipes;

    next.penalty *= factor;
    return try(self, next);
}

/* One choice after another. Each further try is a chance to fit the folds' noise, so there are few.
 */
static void try_recipes(search *self, wishes wishes)
{
    static const double reaches[] = {0.15, 0, 1};
    const bool has_parts = self->lesson->head.part_count > 1;
    recipe next = {
        wishes.reach,
        isnan(wishes.penalty)
            ? (self->lesson->run->task == RN_REGRESSION ? PENALTY_FOR_NUMBERS : USUAL_PENALTY)
            : wishes.penalty,
        wishes.balance != BALANCE_NO};

    for (int i = 0; i < (isnan(wishes.reach) && has_parts ? 3 : 1); i++) {
        next.reach = !has_parts ? 0 : isnan(wishes.reach) ? reaches[i] : wishes.reach;
        try(self, next);
    }
    if (isnan(wishes.penalty)) {
        if (try_penalty_times(self, 1 / PENALTY_STEP))
            try_penalty_times(self, 1 / PENALTY_STEP);
        else if (try_penalty_times(self, PENALTY_STEP))
            try_penalty_times(self, PENALTY_STEP);
    }
    next = *self->best->recipes;
    next.balances = false;
    if (wishes.balance == BALANCE_AUTO && is_uneven(self->lesson))
        try(self, next);
}

static bool search_together(const lesson *lesson, wishes wishes, finding *best)
{
    const size_t bytes = (size_t)(FITS * head_size(lesson)) * sizeof(float);
    search self = {lesson, best, malloc(bytes), .tries = 0};

    self.lacks_memory = !self.heads;
    if (!self.lacks_memory) {
        memset(best->heads, 0, bytes);
        try_recipes(&self, wishes);
    }
    if (!self.lacks_memory)
        answer_held_out(lesson, self.held_out, self.tries, best->answers);
    for (int i = 0; i < self.tries; i++)
        free(self.held_out[i]);
    free(self.heads);
    return !self.lacks_memory;
}

/* The column's own calibration goes into its weights. */
static void take_column(const lesson *lesson, int64_t column, const finding *own, finding *all)
{
    const int64_t length = lesson->head.width + 1, columns = lesson->classes;
    const float sharpness = (float)own->calibration.sharpness;

    for (int64_t fit = 0; fit < FITS; fit++)
        for (int64_t i = 0; i < length; i++)
            all->heads[(fit * columns + column) * length + i] =
                sharpness * own->heads[fit * length + i];
    for (int64_t sample = 0; sample < lesson->samples; sample++) {
        all->held_out[sample * columns + column] = sharpness * own->held_out[sample];
        all->answers.values[sample * columns + column] = own->answers.values[sample];
    }
    all->recipes[column] = *own->recipes;
    all->calibration.loss += own->calibration.loss / (double)columns;
}

/* One number may be plain to see and another mostly noise, and no one penalty suits both. */
static bool search_each_number(const lesson *whole, wishes wishes, finding *best)
{
    bool has_memory = true;

    best->calibration = (calibration){.sharpness = 1};
    for (int64_t column = 0; has_memory && column < whole->classes; column++) {
        const lesson part = lesson_of_column(whole, column);
        finding own;

        has_memory = finding_open(&own, &part) && search_together(&part, wishes, &own);
        if (has_memory)
            take_column(whole, column, &own, best);
        finding_close(&own);
    }
    return has_memory;
}

bool search_heads(const lesson *lesson, wishes wishes, finding *best)
{
    const size_t width = (size_t)lesson->head.width;
    double *means = calloc(2 * width, sizeof *means);

    if (!means)
        return false;
    standardize(lesson, means, means + width);
    const bool has_memory = lesson->run->task == RN_REGRESSION
                                ? search_each_number(lesson, wishes, best)
                                : search_together(lesson, wishes, best);

    fold_in(lesson, means, means + width, best->heads);
    free(means);
    return has_memory;
}

bool finding_open(finding *self, const lesson *lesson)
{
    const size_t samples = (size_t)lesson->samples, classes = (size_t)lesson->classes;

    *self = (finding){.recipes = calloc(classes, sizeof(recipe)),
                      .heads = calloc((size_t)(FITS * head_size(lesson)), sizeof(float)),
                      .held_out = calloc(samples * classes, sizeof(float))};
    if (lesson->run->task == RN_SINGLE_LABEL)
        self->answers.classes = calloc(samples, sizeof(rn_held_out));
    else
        self->answers.values = calloc(samples * classes, sizeof(float));
    return self->recipes && self->heads && self->held_out &&
           (self->answers.classes || self->answers.values);
}

void finding_close(finding *self)
{
    free(self->recipes);
    free(self->heads);
    free(self->held_out);
    free(self->answers.classes);
    free(self->answers.values);
}
