#include "optimizer.h"

enum { MAX_SCALARS = 1024 };

static const rn_optimizer_descriptor *calls_of(const optimizer *self)
{
    return self->plugin->calls;
}

static rn_status read_state_names(optimizer *self, pool *pool)
{
    const char *list = calls_of(self)->states ? calls_of(self)->states : "", *word;
    int length;

    for (int i = 0; *list && (word = word_at(list, i, &length)); i++) {
        const char *name = pool_copy(pool, word, (size_t)length);

        NEED(name);
        if (i == RN_MAX_STATES || strchr(name, '/') || position_in(list, name) != i ||
            position_in("scalars, missed, splits", name) >= 0)
            return refuse("it may have up to %d states, each with a name of its own",
                          RN_MAX_STATES);
        APPEND(pool, self->state_names, name);
    }
    return RN_OK;
}

static rn_status check_plugin(const optimizer *self)
{
    if ((uint64_t)calls_of(self)->scalar_count > MAX_SCALARS)
        return refuse("it may have up to %d scalars for each weight", MAX_SCALARS);
    if (self->groups->layout->grid_size > 1 && !calls_of(self)->is_elementwise)
        return refuse("it needs whole weights, and parallel.tensor cuts them between the ranks");
    return RN_OK;
}

rn_status open_optimizer(optimizer *self, pool *pool, const rn_instances *instances)
{
    const char *name = self->recipe->optimizer;

    TRY(instances->open(instances, RN_KIND_OPTIMIZER, name, &self->plugin));
    TRY_IN(read_state_names(self, pool), "optimizer '%s'", name);
    TRY_IN(check_plugin(self), "optimizer '%s'", name);
    return RN_OK;
}

static rn_status name_state(optimizer *self, pool *pool, const char *kind,
                            const rn_named_tensor *weight, rn_tensor value)
{
    /* A count is whole on every rank of a grid. */
    const rn_placement placement =
        value.dtype == RN_F32 ? weight->placement
                              : (rn_placement){.is_copy = self->groups->data.ranks.rank > 0};

    APPEND(pool, self->state,
           (rn_named_tensor){.name = pool_format(pool, "%s/%s", kind, weight->name),
                             .role = RN_OPTIMIZER_STATE,
                             .is_optional = value.dtype == RN_I64,
                             .value = value,
                             .placement = placement});
    NEED(LAST(self->state).name);
    return RN_OK;
}

static rn_status add_learner(optimizer *self, pool *pool, const parameter *parameter)
{
    const recipe *recipe = self->recipe;
    const rn_named_tensor *weight = &parameter->tensor;
    const int64_t scalars = calls_of(self)->scalar_count;
    const bool decays = recipe->decay_norm_and_bias || parameter->is_matrix;
    const learner fresh = {parameter,
                           {parameter->first, rn_elements(&weight->value),
                            (float)parameter->layer->rate_factor,
                            decays ? (float)recipe->weight_decay : 0,
                            shares_norm(self) && weight->placement.is_copy, 0},
                           NEW(pool, scalars, double),
                           NEW(pool, 1, int64_t)};

    NEED(fresh.scalars && fresh.missed);
    APPEND(pool, self->learners, fresh);
    for (size_t i = 0; i < self->state_names.count; i++) {
        rn_tensor value = weight->value;

        value.data = self->states[i] + parameter->first;
        TRY(name_state(self, pool, self->state_names.items[i], weight, value));
    }
    if (scalars)
        TRY(name_state(self, pool, "scalars", weight, rn_vector(fresh.scalars, RN_F64, scalars)));
    return name_state(self, pool, "missed", weight, rn_vector(fresh.missed, RN_I64, 1));
}

rn_status allocate_optimizer(optimizer *self, device *device)
{
    const size_t bytes = (size_t)self->weights->ends[SHARDED] * sizeof(float);

    for (size_t i = 0; i < self->state_names.count; i++)
        TRY(take_memory(device, bytes, &self->states[i]));
    EACH(each, self->weights->parameters)
        if (region_of(*each) <= SHARDED)
            TRY(add_learner(self, device->pool, *each));
    NEED(self->segments = NEW(device->pool, self->learners.count, rn_segment));
    return RN_OK;
}

void restart_optimizer(const optimizer *self, device *device, int64_t updates)
{
    const size_t bytes = (size_t)self->weights->ends[SHARDED] * sizeof(float);

    for (size_t i = 0; bytes && i < self->state_names.count; i++)
        BACKEND(device, zero, self->states[i], bytes);
    EACH(learner, self->learners) {
        memset(learner->scalars, 0, (size_t)calls_of(self)->scalar_count * sizeof(double));
        *learner->missed = updates;
    }
}

static bool suits_kernel(const optimizer *self, const rn_optimizer_kernel *kernel)
{
    return (kernel->kernel == RN_SGD_KERNEL && self->state_names.count == 1) ||
           (kernel->kernel == RN_ADAMW_KERNEL && self->state_names.count == 2);
}

static rn_status step_by_kernel(const optimizer *self, device *device,
                                const rn_optimizer_kernel *kernel, rn_update update)
{
    update.optimizer = kernel->kernel == RN_ADAMW_KERNEL ? RN_ADAMW : RN_SGD;
    update.nesterov = kernel->nesterov;
    update.momentum = update.beta1 = isnan(update.momentum) ? kernel->momentum : update.momentum;
    update.beta2 = kernel->beta2;
    update.eps = kernel->eps;
    update.segments = self->segments;
    EACH(learner, self->learners)
        if (!learner->parameter->layer->is_paused)
            self->segments[update.segment_count++] = segment_of(learner, &update);
    update.weights = self->weights->values;
    update.gradients = self->weights->gradients;
    update.first_moment = self->states[0];
    update.second_moment = self->states[1];
    update.across = shares_norm(self) ? across(&self->groups->world) : (rn_across){0};
    return run_operation(device, &rn_update_operation, &update);
}

rn_status step_optimizer(const optimizer *self, device *device, rn_update update)
{
    rn_optimizer_kernel kernel = {.size = sizeof kernel};

    update.clip_norm = self->recipe->clip_norm;
    if (calls_of(self)->name_kernel && has_kernels(device))
        calls_of(self)->name_kernel(&self->plugin->handle, &kernel);
    TRY(suits_kernel(self, &kernel) ? step_by_kernel(self, device, &kernel, update)
                                    : step_on_host(self, device, &update));
    EACH(learner, self->learners)
        *learner->missed += learner->parameter->layer->is_paused;
    return RN_OK;
}
