/* The first values of the weights. */
#include "weights.h"

#include "../loans.h"

#include <runner/random.h>

enum { CHUNK = 4096 };

/* PyTorch's trunc_normal_ cuts at -2 and 2, whatever the deviation. Further tries have a stream of
 * their own, so that each value takes the same number of draws. */
static double truncated_normal(rn_random *random, double deviation)
{
    rn_random spare = {rn_scramble(random->position)};
    double value = deviation * rn_normal(random);

    while (fabs(value) > 2)
        value = deviation * rn_normal(&spare);
    return value;
}

static double draw(initializer initializer, rn_random *random)
{
    switch (initializer.kind) {
    case UNIFORM:
        return rn_uniform(random, -initializer.scale, initializer.scale);
    case NORMAL:
        return initializer.scale * rn_normal(random);
    case TRUNCATED_NORMAL:
        return truncated_normal(random, initializer.scale);
    default:
        return initializer.scale;
    }
}

/* The draws depend on the parameter's name and the place in it, so neither adding a layer nor
 * sharding one changes the others. `within` is in the whole tensor. */
static void fill_run(device *device, rn_random random, initializer initializer, float *run,
                     rn_span within)
{
    float chunk[CHUNK];

    random.position += (uint64_t)within.first * (initializer.kind == UNIFORM ? 1 : 2);
    for (int64_t done = 0; done < within.count; done += CHUNK) {
        const size_t count = (size_t)MIN(CHUNK, within.count - done);

        for (size_t i = 0; i < count; i++)
            chunk[i] = (float)draw(initializer, &random);
        BACKEND(device, upload, run + done, chunk, count * sizeof(float));
    }
}

static void fill(device *device, int64_t seed, const parameter *parameter)
{
    const rn_tensor *own = &parameter->tensor.value;
    const rn_placement *at = &parameter->tensor.placement;
    const rn_random random = rn_random_for(seed, parameter->tensor.name, 0, 0);

    if (parameter->initializer.scale == 0)
        return;
    if (!at->whole[0])
        fill_run(device, random, parameter->initializer, own->data, (rn_span){0, rn_elements(own)});
    for (int64_t row = 0; at->whole[0] && row < own->shape[0]; row++)
        fill_run(device, random, parameter->initializer, rn_slice(own, row, 1).data,
                 (rn_span){(at->first[0] + row) * at->whole[1] + at->first[1], own->shape[1]});
}

static rn_status let_plugin_change(loans *loans, int64_t seed, const parameter *parameter)
{
    const layer *layer = parameter->layer;
    const rn_tensor *own = &parameter->tensor.value;
    rn_random random = rn_random_for(seed, parameter->tensor.name, 1, 0);
    int64_t number = 0;
    float *values;

    while (layer->parameters.items[number] != parameter)
        number++;
    TRY(borrow(loans, own->data, (size_t)rn_elements(own) * sizeof *values, TO_CHANGE, &values));
    const activity outer = enter_instance(layer->instance, "initialize");

    layer->type->plugin->initialize(&layer->instance->handle, layer->first_plan, number, values,
                                    &random);
    return leave_plugin(outer, RN_OK);
}

rn_status initialize(device *device, int64_t seed, const parameter *parameter)
{
    const rn_layer_descriptor *plugin = parameter->layer->type->plugin;
    loans loans = {.device = device};

    if (parameter->tensor.placement.elsewhere)
        return RN_OK;
    fill(device, seed, parameter);
    return plugin && plugin->initialize
               ? end_loans(&loans, let_plugin_change(&loans, seed, parameter))
               : RN_OK;
}
