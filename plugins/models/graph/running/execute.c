#include "execute.h"

#include "../int8/int8.h"
#include "calls.h"
#include "core/base/machine.h"
#include "slices.h"

/* Once the device has caught up. */
static double clock_reading(const pass *pass)
{
    rn_backend *backend = pass->device->backend;

    return backend->ops.wait(backend) == RN_OK ? seconds_now() : 0;
}

/* `seconds` is NULL unless the node is being timed. */
static rn_status run_timed(const node *node, const pass *pass, rn_direction direction,
                           double *seconds)
{
    const double started = seconds ? clock_reading(pass) : 0;

    TRY(run_node(node, pass, direction));
    if (seconds)
        *seconds += clock_reading(pass) - started;
    return RN_OK;
}

static rn_status forward_nodes(const pass *pass, node *first, const node *last, bool timed)
{
    for (node *node = first; node <= last; node++) {
        if (node->layer_count && node->layer == node->layers[0] && node->layer->ranges)
            watch_input(node, pass);
        TRY(run_timed(node, pass, RN_GOING_FORWARD, timed ? &node->forward_seconds : NULL));
        node->is_prepared = node->kept.bytes > 0;
    }
    return RN_OK;
}

static rn_status forward_slices(graph *graph, const pass *pass, bool timed)
{
    const int64_t samples = graph->items->shape.extent.n;
    rn_status status = RN_OK;

    resize_front(graph, graph->slice);
    for (int64_t first = 0; first < samples && status == RN_OK; first += graph->slice) {
        select_slice(graph, first);
        status = forward_nodes(pass, graph->first_own, graph->last_sliced, timed);
    }
    select_slice(graph, 0);
    resize_front(graph, samples);
    return status;
}

static rn_status forward_micro_batch(schedule *self, bool timed)
{
    graph *graph = &self->graph;
    const pass *pass = &self->pass;
    const buffer *on_device = &graph->items->buffers.data;
    const node *last = last_node(graph);

    if (on_device->bytes)
        BACKEND(pass->device, upload, address(pass, on_device), input_on_host(pass),
                on_device->bytes);
    if (is_sliced(graph, graph->first_own))
        TRY(forward_slices(graph, pass, timed));
    TRY(forward_nodes(pass, MAX(graph->first_own, graph->last_sliced + 1), graph->last_own, timed));
    if (layout_of(pass)->micro_batches > 1 && has_logits(graph) && output_bytes(last))
        BACKEND(pass->device, copy,
                logits_of(self) + own_micro_batch(pass).first * last->shape.extent.c,
                data_of(pass, last), output_bytes(last));
    return RN_OK;
}

rn_status run_forward(schedule *self, bool timed)
{
    for (int part = 0; part < layout_of(&self->pass)->micro_batches; part++) {
        TRY(select_micro_batch(self, part));
        TRY(forward_micro_batch(self, timed));
    }
    return RN_OK;
}

static rn_status add_spare_gradients(const node *node, const pass *pass)
{
    for (int input = 0; input < node->input_count; input++)
        if (node->buffers.spare[input].bytes && node->in[input]->is_narrow)
            BACKEND(pass->device, convert,
                    &(rn_conversion){gradient_of(pass, node->in[input]),
                                     address(pass, &node->buffers.spare[input]),
                                     rn_volume(input_extent(node, input)), RN_BF16, RN_BF16, true});
        else if (node->buffers.spare[input].bytes)
            TRY(blend(pass->device, gradient_of(pass, node->in[input]), 1,
                      address(pass, &node->buffers.spare[input]), 1,
                      rn_volume(input_extent(node, input))));
    return RN_OK;
}

static rn_status replay_for(const schedule *self, const node *reader, bool timed)
{
    const int now = backward_moment(&self->graph, reader);
    pass again = self->pass;

    again.replaying = true;
    for (node *node = self->graph.first_own; node <= reader; node++)
        if (node->buffers.replayed.bytes && node->buffers.replayed.first == now)
            TRY(run_timed(node, &again, RN_GOING_FORWARD, timed ? &node->backward_seconds : NULL));
    return RN_OK;
}

/* `sums` is NULL unless these are the last gradients of the batch. */
static rn_status backward_micro_batch(schedule *self, gradient_sums *sums, bool timed)
{
    const graph *graph = &self->graph;

    for (node *node = graph->last_own; node >= graph->first_own; node--) {
        if (!node->needs_gradient)
            continue;
        TRY(replay_for(self, node, timed));
        TRY(run_timed(node, &self->pass, RN_GOING_BACKWARD,
                      timed ? &node->backward_seconds : NULL));
        TRY(add_spare_gradients(node, &self->pass));
        if (sums)
            sum_gradients_from(sums, graph, node);
    }
    return RN_OK;
}

rn_status run_backward(schedule *self, gradient_sums *sums, bool timed)
{
    self->pass.going_backward = true;
    for (int part = layout_of(&self->pass)->micro_batches; part-- > 0;) {
        TRY(select_micro_batch(self, part));
        TRY(backward_micro_batch(self, part == 0 ? sums : NULL, timed));
    }
    return RN_OK;
}
