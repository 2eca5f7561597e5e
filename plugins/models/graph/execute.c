/* Runs the planned nodes. */
#include "graph.h"

#include <time.h>

rn_status fit_arena(graph *self)
{
    if (self->largest_plan <= self->arena_bytes)
        return RN_OK;
    if (self->arena)
        self->backend->ops.release(self->backend, self->arena);
    self->arena_bytes = 0;
    TRY(take_memory(self, self->largest_plan, &self->arena));
    self->arena_bytes = self->largest_plan;
    return RN_OK;
}

/* Seconds, once the device has caught up; 0 unless profiling. */
static double clock_reading(graph *self)
{
    struct timespec now;

    if (!self->profiling || self->backend->ops.wait(self->backend) != RN_OK)
        return 0;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

rn_status forward(graph *self, const rn_tensor *batch, rn_pass pass, rn_tensor *logits)
{
    TRY(plan(self, batch, pass));
    TRY(fit_arena(self));
    const buffer *on_device = &self->nodes->out.data;

    self->going_backward = false;
    self->step = pass.purpose == RN_LEARN ? pass.step : self->step;
    self->input = on_device->bytes ? address(self, on_device) : batch->data;
    if (on_device->bytes)
        self->backend->ops.upload(self->backend, address(self, on_device), batch->data,
                                  on_device->bytes);
    for (node *node = self->nodes + 1; node <= last_node(self); node++) {
        const double started = clock_reading(self);

        TRY(node->type->forward(self, node));
        node->forward_seconds += clock_reading(self) - started;
    }
    *logits = view_of(self, last_node(self), data_of(self, last_node(self)), RN_F32);
    return RN_OK;
}

/* With labels the mean is weighted by their classes; with probabilities it is not. */
static double divisor_of(const graph *self, const int32_t *labels, const float *targets)
{
    const rn_reals weights = self->spec->recipe->class_weights;
    double divisor = 0;

    for (int64_t i = 0; i < self->nodes->out.extent.n; i++)
        divisor += self->training && weights.count && !targets ? weights.items[labels[i]] : 1;
    return divisor;
}

void measure_loss(graph *self, const int32_t *labels, const float *targets, double gradient_scale)
{
    const rn_backend_ops *ops = &self->backend->ops;
    const node *logits = last_node(self);
    const rn_cross_entropy op = {
        .rows = logits->out.extent.n,
        .classes = logits->out.extent.c,
        .all_classes = logits->out.extent.c,
        .divisor = divisor_of(self, labels, targets),
        .scratch = address(self, &self->loss_scratch),
        .logits = data_of(self, logits),
        .labels = address(self, &self->labels),
        .targets = targets ? address(self, &self->targets) : NULL,
        .class_weights = self->training ? self->class_weights : NULL,
        .smoothing = self->training ? (float)self->spec->recipe->label_smoothing : 0,
        .dlogits = gradient_of(self, logits),
        .gradient_scale = (float)gradient_scale,
        .step = self->training ? self->step : 0,
        .health = self->health,
    };

    ops->upload(self->backend, address(self, &self->labels), labels, self->labels.bytes);
    if (targets)
        ops->upload(self->backend, address(self, &self->targets), targets, self->targets.bytes);
    ops->cross_entropy(self->backend, &op);
}

static void add_spare_gradients(graph *self, const node *node)
{
    for (int input = 0; input < MAX_INPUTS; input++)
        if (node->spare[input].bytes)
            self->backend->ops.axpby(self->backend,
                                     &(rn_axpby){rn_volume(node->in[input]->out.extent), 1, 1,
                                                 address(self, &node->spare[input]),
                                                 gradient_of(self, node->in[input])});
}

static rn_status replay_for(graph *self, const node *reader)
{
    for (node *node = self->nodes + 1; node <= reader; node++)
        if (node->out.replayed.bytes && node->out.replayed.first == backward_moment(self, reader)) {
            const double started = clock_reading(self);

            TRY(node->type->forward(self, node));
            node->backward_seconds += clock_reading(self) - started;
        }
    return RN_OK;
}

rn_status backward(graph *self)
{
    self->going_backward = true;
    for (node *node = last_node(self); node > self->nodes; node--) {
        if (!node->out.needs_gradient)
            continue;
        TRY(replay_for(self, node));
        const double started = clock_reading(self);

        TRY(node->type->backward(self, node));
        add_spare_gradients(self, node);
        node->backward_seconds += clock_reading(self) - started;
    }
    return RN_OK;
}
