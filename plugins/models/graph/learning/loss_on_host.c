/* A loss that no kernel computes, or that a hook adds to: the plugin gets each sample in turn. */
#include "../loans.h"
#include "loss.h"

typedef struct workspace {
    float *logits, *gradients;                 /* of all this rank's samples */
    float *targets, *gradient, *class_weights; /* for one */
} workspace;

static rn_status prepare(const loss *self, loans *loans, const schedule *schedule,
                         const loss_terms *terms, workspace *work)
{
    const int64_t classes = last_node(&schedule->graph)->shape.extent.c;
    const size_t bytes = (size_t)(schedule->pass.batch.shape[0] * classes) * sizeof(float);

    TRY(borrow(loans, bytes ? logits_of(schedule) : NULL, bytes, TO_READ, &work->logits));
    NEED((work->gradients = NEW(&loans->memory, bytes / sizeof(float), float)) &&
         (work->targets = NEW(&loans->memory, 3 * classes, float)));
    work->gradient = work->targets + classes;
    work->class_weights = work->gradient + classes;
    if (terms->request->added_gradient)
        memcpy(work->gradients, terms->request->added_gradient, bytes);
    for (int64_t c = 0; c < self->classes; c++)
        work->class_weights[c] =
            terms->training && self->class_weights ? (float)self->class_weights[c] : 1;
    return RN_OK;
}

static rn_status add_sample(const loss *self, const loss_terms *terms, const workspace *work,
                            int64_t sample, double *sum)
{
    const rn_loss_descriptor *calls = self->plugin->calls;
    const rn_loss_request *request = terms->request;
    const int64_t classes = self->classes, first = sample * classes;
    const double smoothing =
        terms->training && self->task != RN_REGRESSION ? self->recipe->label_smoothing : 0;
    const double spread = smoothing / (self->task == RN_MULTI_LABEL ? 2 : (double)classes);
    const double share = request->share / terms->divisor;
    rn_loss_call call = {sizeof call,          classes,
                         work->logits + first, work->targets,
                         work->class_weights,  request->labels[sample],
                         terms->training,      .gradient = work->gradient};

    for (int64_t c = 0; c < classes; c++) {
        const double target =
            request->targets ? request->targets[first + c] : (double)(c == call.label);

        work->targets[c] = (float)((1 - smoothing) * target + spread);
        work->gradient[c] = 0;
    }
    const activity outer = enter_instance(self->plugin, "measure");

    TRY(leave_plugin(outer, calls->measure(&self->plugin->handle, &call)));
    *sum += share * call.value;
    for (int64_t c = 0; c < classes; c++)
        work->gradients[first + c] += (float)(request->gradient_scale * share * work->gradient[c]);
    return RN_OK;
}

static rn_status give_gradients(schedule *schedule, const float *gradients)
{
    const pass *pass = &schedule->pass;

    for (int part = 0; part < layout_of(pass)->micro_batches; part++) {
        TRY(select_micro_batch(schedule, part));
        const node *last = last_node(&schedule->graph);

        if (gradient_of(pass, last))
            BACKEND(pass->device, upload, gradient_of(pass, last),
                    gradients + own_micro_batch(pass).first * last->shape.extent.c,
                    output_bytes(last));
    }
    return RN_OK;
}

static rn_status measure(const loss *self, loans *loans, schedule *schedule,
                         const loss_terms *terms)
{
    double sum = terms->request->added;
    rn_health *health;
    workspace work;

    TRY(prepare(self, loans, schedule, terms, &work));
    for (int64_t i = 0; terms->request->labels && i < schedule->pass.batch.shape[0]; i++)
        TRY(add_sample(self, terms, &work, i, &sum));
    TRY(borrow(loans, terms->health, sizeof *health, TO_CHANGE, &health));
    health->loss = (float)sum;
    if (!isfinite(health->loss) && terms->training && !health->bad_step)
        health->bad_step = self->step;
    return give_gradients(schedule, work.gradients);
}

rn_status measure_on_host(const loss *self, schedule *schedule, const loss_terms *terms)
{
    loans loans = {.device = schedule->pass.device};

    return end_loans(&loans, measure(self, &loans, schedule, terms));
}
