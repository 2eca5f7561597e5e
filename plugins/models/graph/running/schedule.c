#include "schedule.h"

#include "../nodes/folded_node.h"

/* Below this, the time that recomputing takes matters more than the memory that it saves. */
#define RECOMPUTE_ABOVE ((size_t)768 << 20)

static size_t slot_count(const schedule *self)
{
    return (size_t)layout_of(&self->pass)->micro_batches;
}

static rn_status infer(schedule *self, const rn_tensor *batch)
{
    return infer_shapes(&self->graph, batch, self->layers->spec->classes);
}

rn_status select_micro_batch(schedule *self, int part)
{
    const int32_t recompute = self->settings->recompute;
    pass *pass = &self->pass;
    rn_tensor input = pass->batch;

    pass->micro_batch = part;
    pass->slot = self->arena ? self->arena + (size_t)part * self->slot_bytes : NULL;
    input.shape[0] = own_micro_batch(pass).count;
    if (self->is_planned && self->planned_rows == samples_on_grid(pass) &&
        self->graph.items->shape.extent.n == input.shape[0])
        return RN_OK;
    self->is_planned = false;
    self->planned_rows = samples_on_grid(pass);
    TRY(infer(self, &input));
    TRY(plan_memory(&self->memory, &self->graph, pass, recompute == RECOMPUTE_YES));
    if (recompute == RECOMPUTE_AUTO &&
        self->memory.bytes * slot_count(self) >
            MAX(RECOMPUTE_ABOVE, pass->device->backend->room_for_activations))
        TRY(plan_memory(&self->memory, &self->graph, pass, true));
    self->is_planned = true;
    return RN_OK;
}

/* What is fused may depend on anything but the number of samples. */
static bool is_alike(const pass *last, const rn_tensor *batch, rn_pass request)
{
    return request.purpose == last->request.purpose &&
           request.is_further == last->request.is_further && request.aims == last->request.aims &&
           request.has_added_loss == last->request.has_added_loss &&
           request.start == last->request.start && request.stop == last->request.stop &&
           request.splits == last->request.splits && batch->dtype == last->batch.dtype &&
           batch->rank == last->batch.rank &&
           memcmp(batch->shape + 1, last->batch.shape + 1,
                  (size_t)(batch->rank - 1) * sizeof *batch->shape) == 0;
}

static rn_status take_batch(schedule *self, const rn_tensor *batch, rn_pass request)
{
    pass *pass = &self->pass;

    self->is_compiled &= is_alike(pass, batch, request);
    pass->batch = *batch;
    pass->request = request;
    pass->training =
        request.is_further ? request.aims & RN_AS_TRAINING : request.purpose != RN_EVALUATE;
    pass->learns = request.is_further ? request.aims & RN_TO_WEIGHTS : request.purpose == RN_LEARN;
    pass->splits_loss =
        self->loss_has_kernel && pass->learns && !request.is_further && !request.has_added_loss;
    pass->going_backward = false;
    pass->micro_batch = 0;
    if (self->is_compiled)
        return RN_OK;
    self->is_planned = false;
    self->graph.part = (graph_part){.start = (int)request.start, .stop = (int)request.stop};
    if (request.start)
        TRY(find_layer_shape(self->layers, batch, (int)request.start - 1, &self->graph.part.given));
    TRY(compile(&self->graph, self->layers, &self->hooks));
    TRY(infer(self, batch));
    if (self->settings->fuse) {
        TRY(hoist_last_pick(&self->graph));
        TRY(infer(self, batch));
        fuse(&self->graph, pass);
    } else
        fold_products(&self->graph, pass, false);
    if (pass->device->backend->has_bfloat16_activations)
        TRY(narrow_activations(&self->graph, pass));
    self->has_run = false;
    self->is_compiled = true;
    return RN_OK;
}

rn_status plan_batch(schedule *self, const rn_tensor *batch, rn_pass request)
{
    size_t slot_bytes = 0;

    TRY(take_batch(self, batch, request));
    self->slot_bytes = 0;
    for (int part = (int)slot_count(self); part-- > 0;) {
        TRY(select_micro_batch(self, part));
        slot_bytes = MAX(slot_bytes, self->memory.bytes);
    }
    self->slot_bytes = slot_bytes;
    self->step_bytes = slot_count(self) * slot_bytes;
    if (slot_count(self) > 1 && has_logits(&self->graph))
        self->step_bytes +=
            (size_t)(batch->shape[0] * last_node(&self->graph)->shape.extent.c) * sizeof(float);
    self->largest_step = MAX(self->largest_step, self->step_bytes);
    return RN_OK;
}

rn_status fit_arena(schedule *self)
{
    if (self->arena && self->largest_step <= self->arena_bytes)
        return RN_OK;
    give_back_memory(self->pass.device, self->arena);
    self->arena = NULL;
    TRY(take_memory(self->pass.device, self->largest_step, &self->arena));
    self->arena_bytes = self->largest_step;
    return RN_OK;
}

rn_status check_batches(schedule *self, const rn_tensor *batch, rn_pass request)
{
    rn_tensor sample = *batch;
    pass pass = self->pass;

    sample.shape[0] = 1;
    pass.request = request;
    self->is_compiled = false;
    TRY(infer(self, &sample));
    EACH(node, self->graph)
        if (node->type && node->type->check_batch)
            TRY(blame(node->layer, node->type->check_batch(node, &pass, batch->shape[0])));
    return RN_OK;
}

float *logits_of(const schedule *self)
{
    return slot_count(self) == 1 ? data_of(&self->pass, last_node(&self->graph))
                                 : (void *)(self->arena + slot_count(self) * self->slot_bytes);
}
