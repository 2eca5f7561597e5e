/* The loss of the latest forward pass, and the gradient of its logits. */
#include "parallel/parallel.h"

#include <inttypes.h>

rn_status check_class_weights(graph *self)
{
    const int64_t count = self->settings.recipe.class_weights.count;

    if (count && count != self->spec->classes)
        return refuse("train.class_weights has %" PRId64 " values for %" PRId64 " classes", count,
                      self->spec->classes);
    return RN_OK;
}

rn_status upload_class_weights(graph *self)
{
    const rn_reals given = self->settings.recipe.class_weights;

    if (given.count)
        TRY(take_backend_memory(self, (size_t)given.count * sizeof(float), &self->class_weights));
    for (int64_t i = 0; i < given.count; i++)
        BACKEND(self, upload, self->class_weights + i, &(float){(float)given.items[i]},
                sizeof(float));
    return RN_OK;
}

/* With labels the mean is weighted by their classes; with probabilities it is not. */
static double divisor_of(const graph *self, const int32_t *labels)
{
    const rn_reals weights = self->settings.recipe.class_weights;
    double divisor = 0;

    if (!self->training)
        return (double)self->batch.shape[0];
    if (!weights.count || self->has_targets)
        return (double)self->pass.total;
    for (int64_t i = 0; i < self->batch.shape[0]; i++)
        divisor += weights.items[labels[i]];
    rn_reduce(&self->data.group, &divisor, 1, RN_F64, RN_SUM);
    return divisor;
}

static rn_status add_micro_batch(graph *self, rn_cross_entropy op, const int32_t *labels,
                                 const float *targets)
{
    const rn_span samples = own_micro_batch(self);

    op.labels = address(self, &self->labels);
    op.targets = targets ? address(self, &self->targets) : NULL;
    op.scratch = address(self, &self->loss_scratch);
    if (op.targets)
        BACKEND(self, upload, address(self, &self->targets), targets + samples.first * op.classes,
                self->targets.bytes);
    if (scores_are_split(self))
        return measure_split_loss(self, op, labels + samples.first);
    if (!(op.rows = samples.count))
        return RN_OK;
    op.logits = logits_of(self) + samples.first * op.classes;
    op.dlogits = gradient_of(self, last_node(self));
    BACKEND(self, upload, address(self, &self->labels), labels + samples.first,
            (size_t)op.rows * sizeof *labels);
    BACKEND(self, cross_entropy, &op);
    return RN_OK;
}

static rn_status add_own_share(graph *self, const int32_t *labels, const float *targets,
                               double gradient_scale)
{
    const rn_cross_entropy op = {
        .classes = self->spec->classes,
        .all_classes = self->spec->classes,
        .divisor = divisor_of(self, labels),
        .class_weights = self->training ? self->class_weights : NULL,
        .smoothing = self->training ? (float)self->settings.recipe.label_smoothing : 0,
        .gradient_scale = (float)gradient_scale,
        .step = self->training ? self->step : 0,
        .health = self->health,
        .add_to_loss = true,
    };

    for (int part = 0; part < micro_batch_count(self); part++) {
        TRY(select_micro_batch(self, part));
        TRY(add_micro_batch(self, op, labels, targets));
    }
    return RN_OK;
}

rn_status measure_loss(graph *self, const int32_t *labels, const float *targets,
                       double gradient_scale)
{
    self->has_targets = targets;
    BACKEND(self, zero, &self->health->loss, sizeof self->health->loss);
    if (has_logits(self))
        TRY(add_own_share(self, labels, targets, gradient_scale));
    if (self->training)
        start_sum(&self->world, &self->health->loss, 1);
    return RN_OK;
}
