#include "weights.h"

region region_of(const parameter *parameter)
{
    const rn_named_tensor *tensor = &parameter->tensor;

    if (tensor->placement.elsewhere)
        return ELSEWHERE;
    if (parameter->trained)
        return tensor->placement.whole[0] ? SHARDED : WHOLE;
    return tensor->role == RN_BUFFER && !parameter->layer->frozen ? MOVING : FIXED;
}

/* Only a tensor that is named as its layer can take another's name: layers' names differ. */
static rn_status check_own_name(const weights *self, const parameter *parameter)
{
    if (same(parameter->tensor.name, "__metadata__"))
        return refuse("a weights file has its own use for that name");
    EACH(other, self->parameters)
        if (*other != parameter && same((*other)->tensor.name, parameter->tensor.name))
            return refuse("that name is taken by a tensor of the layer %s", (*other)->layer->name);
    return RN_OK;
}

static rn_status list_parameters(weights *self, definition *layers)
{
    const bool trains = layers->spec->trains;
    bool any_trained = false;

    EACH(layer, *layers)
        EACH(each, layer->parameters) {
            parameter *parameter = *each;
            rn_named_tensor *tensor = &parameter->tensor;

            parameter->trained = trains && tensor->role == RN_PARAMETER && !layer->frozen;
            tensor->per_channel = !self->parameters.count && parameter->is_matrix &&
                                  !layer->instance && tensor->value.rank > 2;
            any_trained |= parameter->trained;
            APPEND(layers->pool, self->parameters, parameter);
        }
    EACH(each, self->parameters)
        if ((*each)->has_layers_name)
            TRY(blame((*each)->layer, check_own_name(self, *each)));
    if (trains && !any_trained)
        return refuse("there is nothing to train: every layer is frozen or has no weights");
    return RN_OK;
}

static int64_t floats_for(const rn_tensor *value)
{
    return howmany(rn_elements(value) * rn_dtype_size(value->dtype), (int64_t)sizeof(float));
}

rn_status lay_out_weights(weights *self, definition *layers, const groups *groups)
{
    int64_t used = 0;

    TRY(list_parameters(self, layers));
    for (region region = WHOLE; region < ELSEWHERE; self->ends[region++] = used)
        EACH(each, self->parameters) {
            rn_placement *placement = &(*each)->tensor.placement;
            const group *holders = placement->whole[0] ? &groups->tile_replicas : &groups->replicas;

            if (region_of(*each) != region)
                continue;
            placement->is_copy = holders->ranks.rank > 0;
            (*each)->first = used;
            used += roundup(floats_for(&(*each)->tensor.value), WEIGHT_ALIGNMENT);
        }
    return RN_OK;
}

static bool has_split_statistics(const layer *layer)
{
    return layer->split_channels && region_of(LAST(layer->parameters)) == MOVING;
}

static rn_status allocate_splits(weights *self, definition *layers, device *device)
{
    EACH(layer, *layers)
        if (has_split_statistics(layer))
            self->split_floats += 2 * self->most_splits * layer->split_channels;
    TRY(take_memory(device, (size_t)self->split_floats * sizeof(float), &self->split_statistics));
    float *next = self->split_statistics;

    EACH(layer, *layers) {
        if (!has_split_statistics(layer))
            continue;
        const int64_t shape[] = {2, self->most_splits, layer->split_channels};
        rn_named_tensor state = {.name = pool_format(layers->pool, "splits/%s", layer->name),
                                 .role = RN_OPTIMIZER_STATE,
                                 .value = rn_array(next, RN_F32, 3, shape),
                                 .placement = LAST(layer->parameters)->tensor.placement};

        NEED(state.name);
        state.value.device = device->backend->device;
        APPEND(layers->pool, self->split_tensors, state);
        layer->split_means = next;
        layer->split_variances = next + shape[1] * shape[2];
        next += rn_elements(&state.value);
    }
    return RN_OK;
}

rn_status allocate_weights(weights *self, definition *layers, device *device)
{
    TRY(take_memory(device, (size_t)self->ends[FIXED] * sizeof(float), &self->values));
    TRY(take_memory(device, (size_t)self->ends[SHARDED] * sizeof(float), &self->gradients));
    EACH(each, self->parameters) {
        const parameter *parameter = *each;
        rn_named_tensor *tensor = &(*each)->tensor;

        if (tensor->placement.elsewhere)
            continue;
        tensor->value.device = device->backend->device;
        tensor->gradient = tensor->value;
        tensor->gradient.data = parameter->trained ? self->gradients + parameter->first : NULL;
        tensor->value.data = self->values + parameter->first;
    }
    return self->most_splits > 1 ? allocate_splits(self, layers, device) : RN_OK;
}

static void move_statistics(const weights *self, device *device, bool back)
{
    const int64_t counts[] = {self->ends[MOVING] - self->ends[SHARDED], self->split_floats};
    float *live[] = {self->values + self->ends[SHARDED], self->split_statistics};
    float *spare[] = {self->set_aside, self->set_aside + counts[0]};

    for (size_t i = 0; i < COUNT(counts); i++)
        if (counts[i])
            BACKEND(device, copy, back ? live[i] : spare[i], back ? spare[i] : live[i],
                    (size_t)counts[i] * sizeof(float));
}

rn_status set_statistics_aside(weights *self, device *device)
{
    const int64_t count = self->ends[MOVING] - self->ends[SHARDED] + self->split_floats;

    if (!self->set_aside)
        TRY(take_memory(device, (size_t)count * sizeof(float), &self->set_aside));
    move_statistics(self, device, false);
    return RN_OK;
}

void put_statistics_back(const weights *self, device *device)
{
    move_statistics(self, device, true);
}

void restart_splits(const definition *layers, device *device, int64_t splits)
{
    EACH(layer, *layers)
        for (int64_t split = 0; layer->split_means && split < splits; split++) {
            const int64_t first = split * layer->split_channels;
            const size_t bytes = (size_t)layer->split_channels * sizeof(float);

            BACKEND(device, copy, layer->split_means + first,
                    find_parameter(layer, "running_mean")->tensor.value.data, bytes);
            BACKEND(device, copy, layer->split_variances + first,
                    find_parameter(layer, "running_var")->tensor.value.data, bytes);
        }
}
