/* All weights lie in one block, the trained ones first, so that one call can update them. */
#include "graph.h"

enum { ALIGNMENT = 16 };

rn_status add_parameter(graph *self, layer *layer, const char *suffix, int32_t role,
                        rn_tensor shape, filling filling, double scale)
{
    parameter *fresh = host_memory(self, sizeof *fresh);
    const char *name = format(self, "%s.%s", layer->name, suffix);

    if (!fresh || !name)
        return RN_FAILED;
    *fresh = (parameter){.shown = {.name = name, .role = role, .value = shape},
                         .filling = filling,
                         .scale = scale,
                         .trained = self->spec->trains && role == RN_PARAMETER && !layer->frozen,
                         .frozen = layer->frozen};
    fresh->never_changes = role == RN_PARAMETER && (layer->frozen || layer->rate_factor == 0);
    fresh->shown.per_channel = shape.rank > 2 && self->parameter_count == 0;
    layer->parameters[layer->parameter_count++] = fresh;
    self->parameters[self->parameter_count++] = fresh;
    return RN_OK;
}

region region_of(const parameter *parameter)
{
    const rn_named_tensor *shown = &parameter->shown;

    if (shown->placement.elsewhere)
        return ELSEWHERE;
    if (parameter->trained)
        return shown->placement.whole[0] ? SHARDED : WHOLE;
    return shown->role == RN_BUFFER && !parameter->frozen ? MOVING : FIXED;
}

static int64_t weight_rank(const layer *layer)
{
    return layer->parameter_count ? layer->parameters[0]->shown.value.rank : 0;
}

static bool share_section(const layer *one, const layer *other)
{
    return strcmp(one->line->section, other->line->section) == 0;
}

/* The scores come from the last weight matrix. If that is in a section of its own, the head also
 * has the layers before it there, back to the last convolution and its batch norm. */
static int start_of_head(const graph *self, int scorer)
{
    const layer *layers = self->layers;
    int first = scorer, first_matrix = scorer;

    if (share_section(&layers[0], &layers[scorer]))
        return scorer;
    while (share_section(&layers[first - 1], &layers[scorer])) {
        if (weight_rank(&layers[--first]) > 2)
            return first_matrix;
        first_matrix = weight_rank(&layers[first]) == 2 ? first : first_matrix;
    }
    return first;
}

static void mark_head(graph *self)
{
    int scorer = self->layer_count - 1;

    while (scorer > 0 && weight_rank(&self->layers[scorer]) < 2)
        scorer--;
    for (int i = start_of_head(self, scorer); i < self->layer_count; i++)
        for (int k = 0; k < self->layers[i].parameter_count; k++) {
            self->layers[i].parameters[k]->shown.in_head = true;
            self->layers[i].parameters[k]->shown.per_class = i >= scorer;
        }
}

rn_status lay_out_parameters(graph *self)
{
    int64_t used = 0;
    bool any_trained = false;

    for (region region = WHOLE; region < ELSEWHERE; self->ends[region++] = used)
        for (int i = 0; i < self->parameter_count; i++) {
            parameter *parameter = self->parameters[i];
            rn_placement *placement = &parameter->shown.placement;
            const team *holders = placement->whole[0] ? &self->block_replicas : &self->replicas;

            any_trained |= parameter->trained;
            if (region_of(parameter) != region)
                continue;
            placement->is_copy = holders->group.rank > 0;
            parameter->first = used;
            used += roundup(rn_elements(&parameter->shown.value), ALIGNMENT);
        }
    mark_head(self);
    if (self->spec->trains && !any_trained)
        return refuse("there is nothing to train: every layer is frozen or has no weights");
    return RN_OK;
}

rn_status take_backend_memory(graph *self, size_t bytes, void *pointer)
{
    void *memory = BACKEND(self, allocate, MAX(1, bytes));

    memcpy(pointer, &memory, sizeof memory);
    if (!memory)
        return fail("the model is too large for memory: %.0f MiB more could not be had",
                    (double)bytes / (1 << 20));
    if (bytes)
        BACKEND(self, zero, memory, bytes);
    return RN_OK;
}

rn_status allocate_parameters(graph *self)
{
    TRY(take_backend_memory(self, (size_t)self->ends[FIXED] * sizeof(float), &self->weights));
    TRY(take_backend_memory(self, (size_t)self->ends[SHARDED] * sizeof(float), &self->gradients));
    TRY(take_backend_memory(self, sizeof *self->health, &self->health));
    for (int i = 0; i < self->parameter_count; i++) {
        parameter *parameter = self->parameters[i];
        rn_named_tensor *shown = &parameter->shown;

        if (shown->placement.elsewhere)
            continue;
        shown->value.device = self->backend->device;
        shown->gradient = shown->value;
        shown->gradient.data = parameter->trained ? self->gradients + parameter->first : NULL;
        shown->value.data = self->weights + parameter->first;
    }
    return RN_OK;
}
