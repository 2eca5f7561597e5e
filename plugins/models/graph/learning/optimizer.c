#include "optimizer.h"

static const char *const moment_names[][2] = {
    [RN_SGD] = {"momentum_buffer"},
    [RN_ADAMW] = {"exp_avg", "exp_avg_sq"},
};

int moment_count(const recipe *recipe)
{
    return recipe->optimizer == RN_ADAMW ? 2 : 1;
}

/* Replicas could each measure the gradient, but must clip by one figure, to the last bit. */
static bool shares_norm(const optimizer *self)
{
    const rn_layout *layout = self->groups->layout;

    return layout->stages > 1 || layout->grid_size > 1 || self->recipe->clip_norm > 0;
}

static rn_status add_segment(optimizer *self, pool *pool, const parameter *parameter)
{
    const recipe *recipe = self->recipe;
    const rn_named_tensor *weight = &parameter->tensor;
    const bool decays = recipe->decay_norm_and_bias || parameter->is_matrix;

    APPEND(pool, self->segments,
           (rn_segment){parameter->first, rn_elements(&weight->value),
                        (float)parameter->layer->rate_factor,
                        decays ? (float)recipe->weight_decay : 0,
                        shares_norm(self) && weight->placement.is_copy});
    for (int moment = 0; moment < moment_count(recipe); moment++) {
        rn_named_tensor state = {
            .name =
                pool_format(pool, "%s/%s", moment_names[recipe->optimizer][moment], weight->name),
            .role = RN_OPTIMIZER_STATE,
            .value = weight->value,
            .placement = weight->placement};

        NEED(state.name);
        state.value.data = self->moments[moment] + parameter->first;
        APPEND(pool, self->state, state);
    }
    return RN_OK;
}

rn_status allocate_optimizer(optimizer *self, device *device)
{
    const size_t bytes = (size_t)self->weights->ends[SHARDED] * sizeof(float);

    for (int moment = 0; moment < moment_count(self->recipe); moment++)
        TRY(take_memory(device, bytes, &self->moments[moment]));
    EACH(each, self->weights->parameters)
        if (region_of(*each) <= SHARDED)
            TRY(add_segment(self, device->pool, *each));
    return RN_OK;
}

rn_status step_optimizer(const optimizer *self, device *device, rn_update update)
{
    const recipe *recipe = self->recipe;

    update.optimizer = recipe->optimizer;
    update.nesterov = recipe->nesterov;
    update.momentum = recipe->momentum;
    update.beta1 = recipe->betas.items[0];
    update.beta2 = recipe->betas.items[1];
    update.eps = recipe->eps;
    update.clip_norm = recipe->clip_norm;
    update.segments = self->segments.items;
    update.segment_count = (int64_t)self->segments.count;
    update.weights = self->weights->values;
    update.gradients = self->weights->gradients;
    update.first_moment = self->moments[0];
    update.second_moment = self->moments[1];
    update.across = shares_norm(self) ? across(&self->groups->world) : (rn_across){0};
    return run_operation(device, &rn_update_operation, &update);
}
