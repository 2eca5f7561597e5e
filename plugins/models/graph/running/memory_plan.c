#include "memory_plan.h"

#include "calls.h"
#include "plugins/operations/cross_entropy.h"
#include "slices.h"

static buffer at_moment(size_t bytes, int moment)
{
    return (buffer){.bytes = bytes, .first = moment, .last = moment};
}

static void keep_until(buffer *buffer, int moment)
{
    buffer->last = MAX(buffer->last, moment);
}

static bool needs_gradient(const pass *pass, const node *node)
{
    bool needs =
        node->attachment ? node->attachment->position == RN_BACKWARD : learns_in(pass, node);

    for (int input = 0; input < node->input_count; input++)
        needs |= node->in[input]->needs_gradient;
    return needs;
}

static rn_status plan_forward(const graph *graph, const pass *pass, node *node)
{
    const int now = forward_moment(graph, node), later = backward_moment(graph, node);
    const rn_room *room = &node->needs.room;

    node->needs_gradient = pass->request.purpose == RN_LEARN && needs_gradient(pass, node);
    node->buffers = (node_buffers){0};
    if (!is_own(graph, node))
        return RN_OK;
    TRY(prepare_node(node, pass));
    node->buffers.data = at_moment(output_bytes(node), now);
    node->buffers.saved = at_moment(room->saved, now);
    node->buffers.forward_scratch = at_moment(room->forward_scratch, now);
    node->buffers.prepared =
        at_moment(is_sliced(graph, node) ? 0 : node->choice.prepared_bytes, now);
    node->buffers.backward_scratch =
        at_moment(node->needs_gradient ? room->backward_scratch : 0, later);
    for (int input = 0; input < node->input_count; input++) {
        node->adds[input] = false;
        keep_until(&node->in[input]->buffers.data, now);
    }
    if (node->is_exit)
        keep_until(&node->partner->buffers.data, now);
    return RN_OK;
}

static bool can_replay(const node *node)
{
    return node->needs_gradient && node->type && node->type->is_cheap && node->type->is_cheap(node);
}

/* An output is either kept until then, or made again just before it is first wanted. */
static void provide_at(node *source, int moment, bool recompute)
{
    buffer *replayed = &source->buffers.replayed;

    if (!recompute || !can_replay(source)) {
        keep_until(&source->buffers.data, moment);
        return;
    }
    if (!replayed->bytes)
        *replayed = at_moment(output_bytes(source), moment);
    replayed->first = MIN(replayed->first, moment);
    keep_until(replayed, moment);
}

/* The later nodes have had their turn, so it is known when this one must be replayed. */
static void provide_for_backward(node *node, int now, bool recompute)
{
    const buffer *replayed = &node->buffers.replayed;

    keep_until(&node->buffers.saved, now);
    if (node->needs.keeps_output)
        provide_at(node, now, recompute);
    for (int input = 0; input < node->input_count; input++) {
        if (node->needs.keeps_input[input])
            provide_at(node->in[input], now, recompute);
        if (replayed->bytes)
            provide_at(node->in[input], replayed->first, recompute);
    }
    if (replayed->bytes)
        node->buffers.replay_scratch = at_moment(node->needs.room.forward_scratch, replayed->first);
}

/* An operation may write its gradients in any order, so two that are one cannot both be direct. */
static bool is_read_twice(const node *node, int input)
{
    for (int earlier = 0; earlier < input; earlier++)
        if (node->in[earlier] == node->in[input])
            return true;
    return false;
}

static void plan_gradients(const graph *graph, node *node, int now)
{
    keep_until(&node->buffers.gradient, now);
    if (node->partner && !node->is_exit)
        keep_until(&node->partner->buffers.gradient, now);
    for (int input = 0; input < node->input_count; input++) {
        struct node *source = node->in[input];

        if (!source->needs_gradient || !is_own(graph, source))
            continue;
        if (!source->buffers.gradient.bytes)
            source->buffers.gradient = at_moment(output_bytes(source), now);
        else if (node->needs.adds_to_gradient[input] && !is_read_twice(node, input))
            node->adds[input] = true;
        else
            node->buffers.spare[input] = at_moment(output_bytes(source), now);
    }
}

static void plan_loss(memory_plan *self, const graph *graph, const pass *pass)
{
    const int now = graph->count, end = backward_moment(graph, graph->items);
    const rn_cross_entropy loss = {.rows = samples_on_grid(pass)};
    node *logits = last_node(graph);

    keep_until(&logits->buffers.data, end);
    if (!pass->training)
        keep_until(&features_node(graph)->buffers.data, end);
    self->labels = at_moment((size_t)loss.rows * sizeof(int32_t), now);
    self->loss_scratch = at_moment(rn_cross_entropy_room(NULL, &loss).forward_scratch, now);
    self->targets = at_moment(pass->training ? output_bytes(logits) : 0, now);
    if (logits->needs_gradient)
        logits->buffers.gradient = at_moment(output_bytes(logits), now);
}

rn_status plan_memory(memory_plan *self, graph *graph, const pass *pass, bool recompute)
{
    node *batch = graph->items;
    const int64_t samples = batch->shape.extent.n;
    /* A back end in ordinary memory reads the batch where the loader left it. */
    const bool uploads =
        pass->device->backend->device != RN_HOST && is_own(graph, batch) && !pass->request.start;

    batch->buffers = (node_buffers){.data = at_moment(uploads ? output_bytes(batch) : 0, 0)};
    batch->needs_gradient = pass->request.aims & RN_TO_INPUT;
    choose_slices(graph, pass);
    for (node *node = batch + 1; node <= last_node(graph); node++) {
        resize_front(graph, is_sliced(graph, node) ? graph->slice : samples);
        TRY(plan_forward(graph, pass, node));
    }
    if (has_logits(graph))
        plan_loss(self, graph, pass);
    widen_lasting_outputs(graph);
    for (node *node = graph->last_own; node >= graph->first_own; node--)
        if (node->needs_gradient) {
            provide_for_backward(node, backward_moment(graph, node), recompute);
            plan_gradients(graph, node, backward_moment(graph, node));
        }
    keep_until(&batch->buffers.gradient, backward_moment(graph, batch));
    return place_buffers(self, graph);
}
