#include "outline.h"

#include "plugins/operations/dropout.h"

static rn_layer_info info_of(const layer *layer, bool is_cut)
{
    const shape *out = &layer->built;
    const rn_layer_descriptor *plugin = layer->type->plugin;

    return (rn_layer_info){
        .size = sizeof(rn_layer_info),
        .name = layer->name,
        .type = layer->type->name,
        .section = layer->line->section,
        .output = view_of_shape(out, NULL, RN_F32, RN_HOST),
        .grid = {out->form == MAP ? out->extent.h : out->grid[0],
                 out->form == MAP ? out->extent.w : out->grid[1]},
        .grid_start = out->form == TOKENS ? out->grid_start : 0,
        .depth = layer->depth,
        .has_weights = layer->parameters.count > 0,
        .is_frozen = layer->frozen,
        .is_scorer = layer->is_scorer,
        .is_cut = is_cut,
        .is_random = plugin
                         ? plugin->is_random != 0
                         : layer->type->operation == &rn_dropout_operation && !layer->does_nothing,
        .input_count = layer->input_count,
    };
}

rn_status outline_layers(const definition *layers, rn_layer_info **infos)
{
    int earliest = layers->count; /* that a later layer reads */

    NEED(*infos = NEW(layers->pool, layers->count, rn_layer_info));
    for (int i = layers->count; i-- > 0;) {
        const layer *layer = &layers->items[i];

        (*infos)[i] = info_of(layer, earliest >= i);
        for (int input = 0; input < layer->input_count; input++) {
            (*infos)[i].inputs[input] = layer->inputs[input];
            earliest = MIN(earliest, layer->inputs[input]);
        }
    }
    return RN_OK;
}

/* Normalising bytes is preprocessing, and does not count. */
const attachment *hook_at(const attachments *hooks, int layer)
{
    EACH(hook, *hooks)
        if (!hook->detached && hook->range.first == layer && hook->handle != hooks->bytes_handle)
            return hook;
    return NULL;
}

rn_status plan_start(const schedule *schedule, const rn_layer_info *infos, int start,
                     const rn_tensor *batch, rn_tensor *values)
{
    const char *name = infos[start - 1].name;
    shape given;

    if (!infos[start - 1].is_cut || start == schedule->layers->count)
        return refuse("a pass cannot start after '%s', since %s", name,
                      infos[start - 1].is_cut ? "it is the last layer"
                                              : "later layers read earlier ones");
    for (const layer *skipped = schedule->layers->items; skipped->position < start; skipped++) {
        const attachment *hook = hook_at(&schedule->hooks, skipped->position);

        if (skipped->parameters.count && !is_at_rest(skipped) && schedule->layers->spec->trains)
            return refuse("a pass cannot start after '%s', since '%s' is not frozen", name,
                          skipped->name);
        if (hook)
            return refuse("a pass cannot start after '%s', since a hook is attached to '%s'", name,
                          hook->name);
    }
    TRY(find_layer_shape(schedule->layers, batch, start - 1, &given));
    *values = view_of_shape(&given, NULL, RN_F32, RN_HOST);
    return RN_OK;
}

/* Earlier batches of an accumulation may have left it a gradient, which no update would clear. */
void pause_layer(layer *layer, device *device, bool is_paused)
{
    layer->is_paused = is_paused;
    EACH(each, layer->parameters) {
        const rn_tensor *gradient = &(*each)->tensor.gradient;

        if (is_paused && gradient->data)
            BACKEND(device, zero, gradient->data, (size_t)rn_elements(gradient) * sizeof(float));
    }
}
