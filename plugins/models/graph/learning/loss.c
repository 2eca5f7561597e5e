#include "loss.h"

#include "../parallel/sharded_linear.h"

#include <inttypes.h>

rn_status check_loss(const loss *self)
{
    const int64_t count = self->recipe->class_weights.count;

    if (count && count != self->classes)
        return refuse("train.class_weights has %" PRId64 " values for %" PRId64 " classes", count,
                      self->classes);
    return RN_OK;
}

rn_status allocate_loss(loss *self, device *device)
{
    const rn_reals given = self->recipe->class_weights;

    if (given.count)
        TRY(take_memory(device, (size_t)given.count * sizeof(float), &self->class_weights));
    for (int64_t i = 0; i < given.count; i++)
        BACKEND(device, upload, self->class_weights + i, &(float){(float)given.items[i]},
                sizeof(float));
    return take_memory(device, sizeof *self->health, &self->health);
}

/* With labels the mean is weighted by their classes; with probabilities it is not. */
static double divisor_of(const loss *self, const pass *pass, const int32_t *labels,
                         bool has_targets)
{
    const rn_reals weights = self->recipe->class_weights;
    double divisor = 0;

    if (!pass->training)
        return (double)pass->batch.shape[0];
    if (!weights.count || has_targets)
        return (double)pass->request.total;
    for (int64_t i = 0; i < pass->batch.shape[0]; i++)
        divisor += weights.items[labels[i]];
    rn_reduce(&pass->groups->data.ranks, &divisor, 1, RN_F64, RN_SUM);
    return divisor;
}

static rn_status add_micro_batch(const schedule *schedule, rn_cross_entropy op,
                                 const int32_t *labels, const float *targets)
{
    const pass *pass = &schedule->pass;
    const memory_plan *memory = &schedule->memory;
    const node *last = last_node(&schedule->graph);
    const rn_span samples = own_micro_batch(pass);
    int32_t *labels_there = address(pass, &memory->labels);
    float *targets_there = targets ? address(pass, &memory->targets) : NULL;

    op.labels = labels_there;
    op.targets = targets_there;
    op.scratch = address(pass, &memory->loss_scratch);
    if (targets_there)
        BACKEND(pass->device, upload, targets_there, targets + samples.first * op.classes,
                memory->targets.bytes);
    if (keeps_logits_split(last, pass))
        TRY(split_loss(last, pass, &op, labels + samples.first, targets != NULL));
    else if ((op.rows = samples.count)) {
        op.logits = logits_of(schedule) + samples.first * op.classes;
        op.dlogits = gradient_of(pass, last);
        BACKEND(pass->device, upload, labels_there, labels + samples.first,
                (size_t)op.rows * sizeof *labels);
    }
    return op.rows ? run_operation(pass->device, &rn_cross_entropy_operation, &op) : RN_OK;
}

static rn_status add_own_share(const loss *self, schedule *schedule, const int32_t *labels,
                               const float *targets, double gradient_scale)
{
    const pass *pass = &schedule->pass;
    const rn_cross_entropy op = {
        .classes = self->classes,
        .all_classes = self->classes,
        .divisor = divisor_of(self, pass, labels, targets != NULL),
        .class_weights = pass->training ? self->class_weights : NULL,
        .smoothing = pass->training ? (float)self->recipe->label_smoothing : 0,
        .gradient_scale = (float)gradient_scale,
        .step = pass->training ? self->step : 0,
        .health = self->health,
        .add_to_loss = true,
    };

    for (int part = 0; part < layout_of(pass)->micro_batches; part++) {
        TRY(select_micro_batch(schedule, part));
        TRY(add_micro_batch(schedule, op, labels, targets));
    }
    return RN_OK;
}

rn_status measure_loss(loss *self, schedule *schedule, const int32_t *labels, const float *targets,
                       double gradient_scale)
{
    const pass *pass = &schedule->pass;

    BACKEND(pass->device, zero, &self->health->loss, sizeof self->health->loss);
    if (has_logits(&schedule->graph) && self->classes)
        TRY(add_own_share(self, schedule, labels, targets, gradient_scale));
    if (pass->training)
        start_sum(&pass->groups->world, &self->health->loss, 1);
    return RN_OK;
}

void find_log_scores(const loss *self, const float *logits, double *log_scores)
{
    double highest = logits[0], total = 0;

    for (int64_t c = 1; c < self->classes; c++)
        highest = MAX(highest, logits[c]);
    for (int64_t c = 0; c < self->classes; c++)
        total += exp(logits[c] - highest);
    total = log(total);
    for (int64_t c = 0; c < self->classes; c++)
        log_scores[c] = logits[c] - highest - total;
}
