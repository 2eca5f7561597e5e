/* Pipeline parallelism: where the model is cut, and how values cross a cut. */
#include "../layers/layers.h"
#include "parallel.h"

#include <math.h>

/* Only the output of the layer before may cross. */
static bool can_cut_before(const graph *self, int position)
{
    for (int later = position; later < self->layer_count; later++)
        for (int input = 0; input < MAX_INPUTS; input++) {
            const int source = self->layers[later].inputs[input];

            if (source != FROM_NOWHERE && source < position - 1)
                return false;
        }
    return position > 0;
}

/* A cut elsewhere would keep layers from being fused, to no gain in balance. */
static bool is_good_cut(const graph *self, int position)
{
    const layer_type *type = self->layers[position].type;

    return (type == &conv_layer || type == &linear_layer || type == &shift_layer) &&
           can_cut_before(self, position);
}

/* In multiplications. The nodes are still the layers, one for one. */
static double cost_of(const graph *self, int position)
{
    const layer *layer = &self->layers[position];
    const double outputs = (double)rn_volume(self->nodes[position + 1].out.extent);

    if (!layer->parameter_count)
        return outputs;
    const rn_tensor whole = whole_weight(layer);

    return outputs * (double)rn_elements(&whole) / (double)whole.shape[0];
}

static void start_stage(graph *self, int stage, int position)
{
    for (int i = position; i < self->layer_count; i++)
        self->layers[i].stage = stage;
}

static rn_status cut_as_told(graph *self, rn_texts cuts)
{
    int previous = 0;

    for (int i = 0; i < cuts.count; i++) {
        module module;

        if (find_module(self, cuts.items[i], &module) != RN_OK) {
            explain_context("parallel.cuts");
            return RN_INVALID;
        }
        if (module.first <= previous || !can_cut_before(self, module.first))
            return refuse("parallel.cuts: no stage can start at '%s'; the cuts must be in order, "
                          "after the first layer, and outside any residual connection",
                          cuts.items[i]);
        start_stage(self, i + 1, previous = module.first);
    }
    return RN_OK;
}

static rn_status cut_evenly(graph *self, int stages)
{
    double total = 0;
    int places = 0, start = 0;

    for (int i = 0; i < self->layer_count; i++) {
        total += cost_of(self, i);
        places += is_good_cut(self, i);
    }
    if (places < stages - 1)
        return refuse("parallel.pipeline is %d, and this model can be cut into at most %d", stages,
                      places + 1);
    for (int stage = 1; stage < stages; stage++) {
        const int previous = start;
        double before = 0, least_error = INFINITY;
        int left = places;

        for (int i = 0; i < self->layer_count; before += cost_of(self, i++)) {
            const double error = fabs(before - total * stage / stages);

            if (!is_good_cut(self, i))
                continue;
            left--;
            if (i > previous && left >= stages - 1 - stage && error < least_error) {
                least_error = error;
                start = i;
            }
        }
        start_stage(self, stage, start);
    }
    return RN_OK;
}

rn_status cut_into_stages(graph *self)
{
    const rn_layout *layout = self->spec->layout;

    if (layout->stages == 1)
        return RN_OK;
    TRY(layout->cuts.count ? cut_as_told(self, layout->cuts) : cut_evenly(self, layout->stages));
    for (const layer *layer = self->layers; layer < self->layers + self->layer_count; layer++)
        for (int i = 0; i < layer->parameter_count; i++)
            layer->parameters[i]->shown.placement.elsewhere = layer->stage != layout->stage;
    return RN_OK;
}

/* A cut is two nodes: the last of one stage, and the first of the next. */
static bool ends_stage(const graph *self, const node *node)
{
    return node == self->last_own;
}

static rn_status hand_over(graph *self, const node *node, float *values, bool sends)
{
    const rn_layout *layout = self->spec->layout;
    const int neighbour =
        layout->world.rank + (ends_stage(self, node) ? layout->grid_size : -layout->grid_size);
    const int64_t count = rn_volume(node->out.extent);
    /* Host memory goes in one piece, so that neither stage waits for the other more than once. */
    const bool staged = self->backend->device != RN_HOST;

    for (int64_t done = 0, now; done < count; done += now) {
        now = staged ? MIN(STRIP, count - done) : count;
        const rn_parcel parcel = {staged ? self->staging : values, (size_t)now * sizeof(float),
                                  neighbour};

        if (sends && staged)
            TRY(BACKEND(self, download, parcel.data, values + done, parcel.bytes));
        rn_trade(&layout->world, sends ? parcel : (rn_parcel){0}, sends ? (rn_parcel){0} : parcel);
        if (!sends && staged)
            BACKEND(self, upload, values + done, parcel.data, parcel.bytes);
    }
    return RN_OK;
}

static rn_status handover_forward(graph *self, node *node)
{
    return ends_stage(self, node) ? hand_over(self, node, data_of(self, node->in[0]), true)
                                  : hand_over(self, node, data_of(self, node), false);
}

static rn_status handover_backward(graph *self, node *node)
{
    return ends_stage(self, node) ? hand_over(self, node, input_gradient(self, node, 0), false)
                                  : hand_over(self, node, gradient_of(self, node), true);
}

const layer_type handover_node = {
    .name = "handover", .forward = handover_forward, .backward = handover_backward};
