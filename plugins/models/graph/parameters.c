/* All weights lie in one block, the trained ones first, so that one call can update them. */
#include "graph.h"

#include <runner/random.h>

#include <inttypes.h>

enum { ALIGNMENT = 16, FILL_CHUNK = 4096 };

rn_status add_parameter(graph *self, layer *layer, const char *suffix, int32_t role,
                        rn_tensor shape, filling filling, double scale)
{
    parameter *fresh = self->model->host->allocate(self->model, sizeof *fresh);
    const char *name = format(self, "%s.%s", layer->name, suffix);

    if (!fresh || !name)
        return RN_FAILED;
    if ((double)shape.shape[0] * (double)shape.strides[0] > 0x1p44)
        return refuse(self, "its weights are too large for any memory");
    *fresh = (parameter){.shown = {.name = name, .role = role, .value = shape},
                         .filling = filling,
                         .scale = scale,
                         .trained = self->spec->trains && role == RN_PARAMETER && !layer->frozen};
    layer->parameters[layer->parameter_count++] = fresh;
    self->parameters[self->parameter_count++] = fresh;
    return RN_OK;
}

rn_status lay_out_parameters(graph *self)
{
    const int64_t class_weights = self->spec->recipe->class_weights.count;

    for (int trained = 1; trained >= 0; trained--) {
        self->trained_count = self->weight_count;
        for (int i = 0; i < self->parameter_count; i++)
            if (self->parameters[i]->trained == trained) {
                self->parameters[i]->first = self->weight_count;
                self->weight_count +=
                    roundup(rn_elements(&self->parameters[i]->shown.value), ALIGNMENT);
            }
    }
    /* The head is the last weight matrix, and whatever comes after it. */
    for (int i = self->parameter_count; i-- > 0;) {
        self->parameters[i]->shown.per_class = true;
        if (self->parameters[i]->shown.value.rank > 1)
            break;
    }
    if (self->spec->trains && !self->trained_count)
        return refuse(self, "there is nothing to train: every layer is frozen or has no weights");
    if (class_weights && class_weights != self->spec->classes)
        return refuse(self, "train.class_weights has %" PRId64 " values for %" PRId64 " classes",
                      class_weights, self->spec->classes);
    return RN_OK;
}

rn_status take_memory(graph *self, size_t bytes, void *pointer)
{
    void *memory = self->backend->ops.allocate(self->backend, MAX(1, bytes));

    memcpy(pointer, &memory, sizeof memory);
    if (!memory)
        return fail(self, "the model is too large for memory: %.0f MiB more could not be had",
                    (double)bytes / (1 << 20));
    self->backend->ops.zero(self->backend, memory, bytes);
    return RN_OK;
}

/* The draws depend on the parameter's name, so adding a layer leaves the others as they were. */
static void fill(graph *self, const parameter *parameter)
{
    rn_random random = rn_random_for(self->spec->seed, parameter->shown.name, 0, 0);
    const int64_t total = rn_elements(&parameter->shown.value);
    const double scale = parameter->scale;
    float chunk[FILL_CHUNK];

    for (int64_t done = 0; done < total && scale != 0; done += FILL_CHUNK) {
        const size_t count = (size_t)MIN(FILL_CHUNK, total - done);

        for (size_t i = 0; i < count; i++)
            chunk[i] = (float)(parameter->filling == NORMAL    ? scale * rn_normal(&random)
                               : parameter->filling == UNIFORM ? rn_uniform(&random, -scale, scale)
                                                               : scale);
        self->backend->ops.upload(self->backend, self->weights + parameter->first + done, chunk,
                                  count * sizeof(float));
    }
}

static rn_status upload_class_weights(graph *self)
{
    const rn_reals given = self->spec->recipe->class_weights;

    if (given.count)
        TRY(take_memory(self, (size_t)given.count * sizeof(float), &self->class_weights));
    for (int64_t i = 0; i < given.count; i++)
        self->backend->ops.upload(self->backend, self->class_weights + i,
                                  &(float){(float)given.items[i]}, sizeof(float));
    return RN_OK;
}

rn_status allocate_parameters(graph *self)
{
    TRY(take_memory(self, (size_t)self->weight_count * sizeof(float), &self->weights));
    TRY(take_memory(self, (size_t)self->trained_count * sizeof(float), &self->gradients));
    TRY(take_memory(self, sizeof *self->health, &self->health));
    for (int i = 0; i < self->parameter_count; i++) {
        parameter *parameter = self->parameters[i];
        rn_named_tensor *shown = &parameter->shown;

        shown->value.device = self->backend->device;
        shown->gradient = shown->value;
        shown->gradient.data = parameter->trained ? self->gradients + parameter->first : NULL;
        shown->value.data = self->weights + parameter->first;
        if (self->spec->trains)
            fill(self, parameter);
    }
    return upload_class_weights(self);
}
