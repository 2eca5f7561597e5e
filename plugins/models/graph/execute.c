/* Runs the planned nodes. */
#include "parallel/parallel.h"

#include <time.h>

/* Seconds, once the device has caught up; 0 unless profiling. */
static double clock_reading(graph *self)
{
    struct timespec now;

    if (!self->profiling || self->backend->ops.wait(self->backend) != RN_OK)
        return 0;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static rn_status run_forward(graph *self)
{
    const buffer *on_device = &self->nodes->out.data;
    const node *last = last_node(self);

    if (on_device->bytes)
        BACKEND(self, upload, address(self, on_device), input_on_host(self), on_device->bytes);
    for (node *node = self->first_own; node <= self->last_own; node++) {
        const double started = clock_reading(self);

        if (is_busy(self, node))
            TRY(node->type->forward(self, node));
        node->forward_seconds += clock_reading(self) - started;
    }
    if (micro_batch_count(self) > 1 && has_logits(self) && float_bytes(last))
        BACKEND(self, copy, logits_of(self) + own_micro_batch(self).first * last->out.extent.c,
                data_of(self, last), float_bytes(last));
    return RN_OK;
}

/* In a pipeline, all micro-batches go forward and then all go back, as in GPipe. */
rn_status forward(graph *self, const rn_tensor *batch, rn_pass pass, rn_tensor *logits)
{
    if (pass.splits > self->most_splits)
        return fail("a hook now plans %d splits, more than it did before the run",
                    (int)pass.splits);
    rn_share(&self->grid.group, batch->shape[0], self->grid_samples);
    TRY(plan(self, batch, pass));
    TRY(fit_arena(self));
    self->going_backward = false;
    self->step = pass.purpose == RN_LEARN ? pass.step : self->step;
    for (int part = 0; part < micro_batch_count(self); part++) {
        TRY(select_micro_batch(self, part));
        TRY(run_forward(self));
    }
    if (self->training)
        average_buffers(self);
    if (pass.purpose == RN_REHEARSE)
        finish_sums(self);
    const rn_extent rows = {has_logits(self) ? batch->shape[0] : 0, 1, 1, 1, self->spec->classes};

    *logits = rn_view_of(rows.n ? logits_of(self) : (void *)self->arena, RN_F32,
                         self->backend->device, rows, 2);
    return check_teams(self);
}

static void add_spare_gradients(graph *self, const node *node)
{
    for (int input = 0; input < MAX_INPUTS; input++)
        if (node->spare[input].bytes)
            BACKEND(self, axpby,
                    &(rn_axpby){rn_volume(node->in[input]->out.extent), 1, 1,
                                address(self, &node->spare[input]),
                                gradient_of(self, node->in[input])});
}

static rn_status replay_for(graph *self, const node *reader)
{
    for (node *node = self->first_own; node <= reader; node++)
        if (node->out.replayed.bytes && node->out.replayed.first == backward_moment(self, reader)) {
            const double started = clock_reading(self);

            TRY(node->type->forward(self, node));
            node->backward_seconds += clock_reading(self) - started;
        }
    return RN_OK;
}

static rn_status run_backward(graph *self, bool is_last_part)
{
    for (node *node = self->last_own; node >= self->first_own; node--) {
        if (!node->out.needs_gradient)
            continue;
        TRY(replay_for(self, node));
        const double started = clock_reading(self);

        if (is_busy(self, node))
            TRY(node->type->backward(self, node));
        add_spare_gradients(self, node);
        node->backward_seconds += clock_reading(self) - started;
        if (is_last_part)
            sum_gradients_from(self, node);
    }
    return RN_OK;
}

rn_status backward(graph *self)
{
    self->going_backward = true;
    begin_gradient_sums(self);
    for (int part = micro_batch_count(self); part-- > 0;) {
        TRY(select_micro_batch(self, part));
        TRY(run_backward(self, part == 0));
    }
    sum_gradients_from(self, NULL);
    finish_sums(self);
    return check_teams(self);
}
