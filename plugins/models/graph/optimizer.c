/* The optimizer's state, under PyTorch's names, and its step. */
#include "parallel/parallel.h"

static const char *const moment_names[][2] = {
    [RN_SGD] = {"momentum_buffer"},
    [RN_ADAMW] = {"exp_avg", "exp_avg_sq"},
};

int moment_count(const graph *self)
{
    return self->settings.recipe.optimizer == RN_ADAMW ? 2 : 1;
}

/* Replicas could each measure the gradient, but must clip by one figure, to the last bit. */
static bool shares_norm(const graph *self)
{
    const rn_layout *layout = self->spec->layout;

    return layout->stages > 1 || layout->grid_size > 1 || self->settings.recipe.clip_norm > 0;
}

static rn_status add_segment(graph *self, const layer *layer, const parameter *parameter)
{
    const recipe *recipe = &self->settings.recipe;
    const bool decays = recipe->decay_norm_and_bias || parameter->shown.value.rank > 1;

    self->segments[self->segment_count++] =
        (rn_segment){parameter->first, rn_elements(&parameter->shown.value),
                     (float)layer->rate_factor, decays ? (float)recipe->weight_decay : 0,
                     shares_norm(self) && parameter->shown.placement.is_copy};
    for (int moment = 0; moment < moment_count(self); moment++) {
        rn_named_tensor *state = &self->optimizer_state[self->state_count++];

        *state = (rn_named_tensor){.role = RN_OPTIMIZER_STATE,
                                   .value = parameter->shown.value,
                                   .placement = parameter->shown.placement};
        state->value.data = self->moments[moment] + parameter->first;
        state->name =
            format(self, "%s/%s", moment_names[recipe->optimizer][moment], parameter->shown.name);
        if (!state->name)
            return RN_FAILED;
    }
    return RN_OK;
}

rn_status allocate_optimizer(graph *self)
{
    const size_t most = (size_t)self->parameter_count;

    self->segments = host_memory(self, most * sizeof(rn_segment));
    self->optimizer_state = host_memory(self, 2 * most * sizeof(rn_named_tensor));
    if (!self->segments || !self->optimizer_state)
        return RN_FAILED;
    for (int moment = 0; moment < moment_count(self); moment++)
        TRY(take_backend_memory(self, (size_t)self->ends[SHARDED] * sizeof(float),
                                &self->moments[moment]));
    for (const layer *layer = self->layers; layer < self->layers + self->layer_count; layer++)
        for (int i = 0; i < layer->parameter_count; i++)
            if (region_of(layer->parameters[i]) <= SHARDED)
                TRY(add_segment(self, layer, layer->parameters[i]));
    return RN_OK;
}

void update(graph *self, double rate, int64_t number)
{
    const recipe *recipe = &self->settings.recipe;
    const rn_update op = {.optimizer = recipe->optimizer,
                          .nesterov = recipe->nesterov,
                          .rate = rate,
                          .momentum = recipe->momentum,
                          .beta1 = recipe->betas.items[0],
                          .beta2 = recipe->betas.items[1],
                          .eps = recipe->eps,
                          .clip_norm = recipe->clip_norm,
                          .number = number,
                          .step = self->step,
                          .segments = self->segments,
                          .segment_count = self->segment_count,
                          .weights = self->weights,
                          .gradients = self->gradients,
                          .first_moment = self->moments[0],
                          .second_moment = self->moments[1],
                          .health = self->health,
                          .across = shares_norm(self) ? across(&self->world) : (rn_across){0}};

    BACKEND(self, update, &op);
}
