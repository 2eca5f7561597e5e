/* Works out every node's shape from the batch's. */
#include "graph.h"

#include <inttypes.h>

/* Each fused layer reads the one before it, and then its share of the node's further inputs. */
static rn_status infer_shape(node *node)
{
    shape inputs[MAX_INPUTS + 1] = {0};
    const shape *more = inputs + 1;

    for (int input = 0; input < node->input_count; input++)
        inputs[input] = node->in[input]->shape;
    node->shape = inputs[0];
    node->dtype = node->coding ? RN_U8 : node->is_narrow ? RN_BF16 : RN_F32;
    if (node->type->fused_shape) {
        node->shape = node->type->fused_shape(node);
        return blame(node->layer, check_size("its output", node->shape.extent));
    }
    for (int i = 0; i < node->layer_count; i++) {
        const layer *layer = node->layers[i];

        if (layer->type->shape)
            TRY(blame(layer, layer->type->shape(layer, &node->shape, more)));
        TRY(blame(layer, check_size("its output", node->shape.extent)));
        more += layer->input_count - 1;
    }
    return RN_OK;
}

static rn_status set_input(graph *self, const rn_tensor *batch)
{
    self->items->shape = shape_of_batch(batch);
    self->items->dtype = batch->dtype;
    return check_size("the batch", self->items->shape.extent);
}

static rn_status check_output(const node *last, int64_t classes)
{
    const shape *out = &last->shape;

    if (out->form == ROW && !out->has_frames && (out->extent.c == classes || classes == 0))
        return RN_OK;
    if (classes == 0)
        return refuse("the model must end with one row for each sample, as flatten or pick gives");
    return refuse("the model must end with one score for each of the %" PRId64
                  " classes, as flatten and then `linear out=classes` give",
                  classes);
}

rn_status infer_shapes(graph *self, const rn_tensor *batch, int64_t classes)
{
    TRY(set_input(self, batch));
    for (node *node = self->items + 1; node <= last_node(self); node++)
        TRY(infer_shape(node));
    return self->part.stop ? RN_OK
                           : blame(last_node(self)->layer, check_output(last_node(self), classes));
}

rn_status find_layer_shape(const definition *layers, const rn_tensor *batch, int layer,
                           shape *found)
{
    graph start = {.part.stop = layer + 1};
    rn_status status = compile(&start, layers, &(attachments){0});

    if (status == RN_OK && (status = infer_shapes(&start, batch, 0)) == RN_OK)
        *found = last_node(&start)->shape;
    free_graph(&start);
    return status;
}

rn_status build_layers(graph *self, definition *layers, const rn_tensor *batch)
{
    int64_t *widths = NEW(layers->pool, self->count, int64_t);

    NEED(widths);
    int64_t *width_of = widths - FROM_INPUT;

    TRY(set_input(self, batch));
    width_of[FROM_INPUT] = self->items->shape.extent.c;
    EACH(layer, *layers) {
        node *node = &self->items[layer->position + 1];

        TRY(settle_widths(layers, layer, width_of));
        if (layer->type->start)
            TRY(blame(layer, layer->type->start(layers->spec->instances, layer)));
        TRY(infer_shape(node));
        layer->built = node->shape;
        width_of[layer->position] = node->shape.extent.c;
        if (layer->type->declare)
            TRY(blame(layer, layer->type->declare(layers->pool, layer, node)));
    }
    return blame(last_node(self)->layer, check_output(last_node(self), layers->spec->classes));
}
