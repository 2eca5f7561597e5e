/* Hinton's distillation. A share of the loss is the divergence of the model's scores from a
 * teacher's on the same batch, both softened by a temperature. */
#include "pairing.h"

#include <runner/models.h>
#include <runner/network.h>

#include <math.h>
#include <stdlib.h>

typedef struct {
    const char *teacher;
    double temperature, share;
    const rn_other_model *model;
    int64_t *matches; /* for each of our classes, the teacher's */
    double *rows;     /* room for a sample's scores, and then for the teacher's */
} distill;

static const rn_option options[] = {
    RN_PATH(distill, teacher, NULL, "A model that `predict` runs, and that has all our classes."),
    RN_REAL(distill, temperature, "4", "Both models' logits are divided by this.",
            .range = "(0, inf)"),
    RN_REAL(distill, share, "0.5", "The teacher's part of the loss.", .range = "[0, 1]"),
    RN_OPTIONS_END,
};

/* The log-softmax of values / temperature, in place. */
static void soften(double *values, int64_t count, double temperature)
{
    double highest = -INFINITY, total = 0;

    for (int64_t c = 0; c < count; c++)
        highest = fmax(highest, values[c]);
    for (int64_t c = 0; c < count; c++)
        total += exp(values[c] = (values[c] - highest) / temperature);
    for (int64_t c = 0; c < count; c++)
        values[c] -= log(total);
}

static rn_status add_divergence(rn_hook *hook, const rn_step *step, rn_loss_term *term)
{
    const distill *self = rn_state(hook);
    const int64_t classes = hook->run->classes, width = self->model->info->classes;
    const double heat = self->temperature;
    double *ours = self->rows, *theirs = ours + classes;
    const rn_other_answers *answers;

    RN_TRY(rn_run_model(hook, self->model, step->batch, &answers));
    for (int64_t i = 0; i < step->count; i++) {
        for (int64_t c = 0; c < classes; c++) {
            ours[c] = term->logits[i * classes + c];
            theirs[c] = answers->log_scores[i * width + self->matches[c]];
        }
        soften(ours, classes, heat);
        soften(theirs, classes, heat);
        /* The temperature's square keeps the gradient's size as it is. */
        for (int64_t c = 0; c < classes; c++) {
            const double wanted = exp(theirs[c]);

            term->value += wanted ? self->share * heat * heat * wanted * (theirs[c] - ours[c]) : 0;
            term->gradient[i * classes + c] +=
                (float)(self->share * heat * (exp(ours[c]) - wanted));
        }
    }
    return RN_OK;
}

static rn_status create(rn_hook *hook)
{
    distill *self = rn_state(hook);

    if (hook->run->job != RN_JOB_TRAIN) /* the student needs no teacher afterwards */
        return RN_OK;
    RN_TRY(rn_open_model(hook, self->teacher, &self->model));
    return rn_add_loss_term(hook, self->share, add_divergence);
}

static rn_status before_run(rn_hook *hook, const rn_step *step)
{
    distill *self = rn_state(hook);
    const size_t classes = (size_t)hook->run->classes;

    (void)step;
    if (!self->model)
        return RN_OK;
    self->matches = calloc(classes, sizeof *self->matches);
    self->rows = calloc(2 * classes, sizeof *self->rows);
    if (!self->matches || !self->rows)
        return rn_fail(hook, "out of memory");
    if (self->model->info->task != RN_SINGLE_LABEL)
        return rn_refuse(hook, "the teacher %s gives tags or numbers, and not one label a sample",
                         self->teacher);
    RN_TRY(require_softmax(hook));
    return match_classes(hook, self->teacher, self->model->info, self->matches);
}

static void destroy(rn_hook *hook)
{
    const distill *self = rn_state(hook);

    free(self->matches);
    free(self->rows);
}

RN_HOOK(distill, .summary = "Learn from another model's scores, as well as from the labels.",
        .options = options, .create = create, .before_run = before_run, .destroy = destroy,
        .tasks = RN_TASK(RN_SINGLE_LABEL));
