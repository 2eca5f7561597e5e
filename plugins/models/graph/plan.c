/* Gives every buffer of a step its size and lifetime, for each shape of input. */
#include "graph.h"

/* Below this, the time that recomputing takes matters more than the memory that it saves. */
#define RECOMPUTE_ABOVE ((size_t)768 << 20)

static buffer at_moment(size_t bytes, int moment)
{
    return (buffer){.bytes = bytes, .first = moment, .last = moment};
}

static void keep_until(buffer *buffer, int moment)
{
    buffer->last = MAX(buffer->last, moment);
}

static bool needs_gradient(const node *node)
{
    if (node->attachment ? node->attachment->position == RN_BACKWARD : is_trained(node))
        return true;
    return node->in[0]->out.needs_gradient || (node->in[1] && node->in[1]->out.needs_gradient);
}

static void plan_forward(graph *self, node *node)
{
    const int now = forward_moment(self, node), later = backward_moment(self, node);

    node->out.needs_gradient = self->pass.purpose == RN_LEARN && needs_gradient(node);
    if (!is_own(self, node))
        return;
    const needs needs = node->type->needs && is_busy(self, node) ? node->type->needs(self, node)
                                                                 : (struct needs){0};

    node->needs = needs;
    node->out.data = at_moment(float_bytes(node), now);
    node->saved = at_moment(needs.saved, now);
    node->forward_scratch = at_moment(needs.forward_scratch, now);
    node->backward_scratch =
        at_moment(node->out.needs_gradient ? needs.backward_scratch : 0, later);
    for (int input = 0; input < MAX_INPUTS; input++) {
        node->adds[input] = false;
        node->spare[input] = (buffer){0};
        if (node->in[input])
            keep_until(&node->in[input]->out.data, now);
    }
    if (node->is_exit)
        keep_until(&node->partner->out.data, now);
}

/* An output is either kept until then, or made again just before it is first wanted. */
static void provide_at(node *source, int moment, bool recompute)
{
    buffer *replayed = &source->out.replayed;

    if (!recompute || !source->needs.can_replay || !source->out.needs_gradient) {
        keep_until(&source->out.data, moment);
        return;
    }
    if (!replayed->bytes)
        *replayed = at_moment(float_bytes(source), moment);
    replayed->first = MIN(replayed->first, moment);
    keep_until(replayed, moment);
}

/* The later nodes have had their turn, so it is known when this one must be replayed. */
static void provide_for_backward(const graph *self, node *node, bool recompute)
{
    const int now = backward_moment(self, node);

    keep_until(&node->saved, now);
    if (node->needs.input_for_backward)
        provide_at(node->in[0], now, recompute);
    if (node->needs.output_for_backward)
        provide_at(node, now, recompute);
    for (int input = 0; input < MAX_INPUTS && node->out.replayed.bytes; input++)
        if (node->in[input])
            provide_at(node->in[input], node->out.replayed.first, recompute);
}

static void plan_backward(graph *self, node *node)
{
    const int now = backward_moment(self, node);

    keep_until(&node->out.gradient, now);
    if (node->partner && !node->is_exit)
        keep_until(&node->partner->out.gradient, now);
    for (int input = 0; input < MAX_INPUTS; input++) {
        struct node *source = node->in[input];

        if (!source || !source->out.needs_gradient || !is_own(self, source))
            continue;
        node->adds[input] = source->out.gradient.bytes > 0;
        if (!node->adds[input])
            source->out.gradient = at_moment(float_bytes(source), now);
        else if (input > 0 || !node->type->can_add_to_gradient)
            node->spare[input] = at_moment(float_bytes(source), now);
    }
}

static void plan_loss(graph *self)
{
    const int now = self->node_count;
    const size_t rows = (size_t)self->grid_rows;
    node *logits = last_node(self);

    keep_until(&logits->out.data, backward_moment(self, self->nodes));
    self->labels = at_moment(rows * sizeof(int32_t), now);
    self->loss_scratch = at_moment(3 * rows * sizeof(double), now);
    self->targets = at_moment(self->training ? float_bytes(logits) : 0, now);
    if (logits->out.needs_gradient)
        logits->out.gradient = at_moment(float_bytes(logits), now);
}

static void plan_lifetimes(graph *self, bool recompute)
{
    value *input = &self->nodes->out;

    /* A back end in ordinary memory reads the batch where the loader left it. */
    if (self->backend->device != RN_HOST && is_own(self, self->nodes))
        input->data =
            at_moment((size_t)(rn_volume(input->extent) * rn_dtype_size(input->dtype)), 0);
    for (node *node = self->nodes + 1; node <= last_node(self); node++)
        plan_forward(self, node);
    if (has_logits(self))
        plan_loss(self);
    for (node *node = self->last_own; node >= self->first_own; node--)
        if (node->out.needs_gradient) {
            provide_for_backward(self, node, recompute);
            plan_backward(self, node);
        }
}

static rn_status lay_out(graph *self, const rn_tensor *input, bool recompute)
{
    TRY(infer_shapes(self, input, false));
    plan_lifetimes(self, recompute);
    return place_buffers(self);
}

rn_status select_micro_batch(graph *self, int part)
{
    int64_t grid_rows = 0;

    self->micro_batch = part;
    for (int place = 0; place < self->spec->layout->grid_size; place++)
        grid_rows += micro_batch_of(self, place).count;
    rn_tensor input = self->batch;

    input.shape[0] = own_micro_batch(self).count;
    const rn_extent extent = rn_extent_of(&input);

    if (self->planned && self->grid_rows == grid_rows && self->nodes->out.dtype == input.dtype &&
        memcmp(&extent, &self->nodes->out.extent, sizeof extent) == 0)
        return RN_OK;
    self->planned = false;
    self->grid_rows = grid_rows;
    TRY(lay_out(self, &input, self->settings.recompute == RECOMPUTE_YES));
    if (self->settings.recompute == RECOMPUTE_AUTO &&
        self->laid_out_bytes * (size_t)micro_batch_count(self) > RECOMPUTE_ABOVE)
        TRY(lay_out(self, &input, true));
    self->planned = true;
    return RN_OK;
}

rn_status plan(graph *self, const rn_tensor *batch, rn_pass pass)
{
    const int parts = micro_batch_count(self);

    if (self->stale)
        TRY(compile(self, self->settings.fuse));
    self->planned &= pass.purpose == self->pass.purpose && pass.splits == self->pass.splits;
    self->batch = *batch;
    self->pass = pass;
    self->training = pass.purpose != RN_EVALUATE;
    self->slot_bytes = 0;
    for (int part = parts; part-- > 0;) {
        TRY(select_micro_batch(self, part));
        self->slot_bytes = MAX(self->slot_bytes, self->laid_out_bytes);
    }
    self->planned_bytes = (size_t)parts * self->slot_bytes;
    if (parts > 1 && has_logits(self))
        self->planned_bytes += (size_t)(batch->shape[0] * self->spec->classes) * sizeof(float);
    self->largest_plan = MAX(self->largest_plan, self->planned_bytes);
    return RN_OK;
}
