#include "stages.h"

#include <math.h>

/* Only the output of the layer before may cross. */
static bool can_cut_before(const definition *self, int position)
{
    for (const layer *later = self->items + position; later < self->items + self->count; later++)
        for (int input = 0; input < later->input_count; input++)
            if (later->inputs[input] < position - 1)
                return false;
    return position > 0;
}

/* A cut elsewhere would keep layers from being fused, to no gain in balance. */
static bool is_good_cut(const definition *self, int position)
{
    return self->items[position].type->starts_stage && can_cut_before(self, position);
}

/* In multiplications. */
static double cost_of(const graph *graph, int position)
{
    const node *node = &graph->items[position + 1];
    const parameter *weight = parameter_of(node, "weight");
    const double outputs = (double)rn_volume(node->shape.extent);

    if (!weight || !weight->is_matrix)
        return outputs;
    const rn_tensor whole = rn_whole_of(&weight->tensor.value, &weight->tensor.placement);

    return outputs * (double)rn_elements(&whole) / (double)whole.shape[0];
}

static void start_stage(definition *self, int stage, int position)
{
    for (int i = position; i < self->count; i++)
        self->items[i].stage = stage;
}

static rn_status cut_as_told(definition *self, rn_texts cuts)
{
    int previous = 0;

    for (int i = 0; i < cuts.count; i++) {
        layer_range range;

        TRY_IN(find_range(self, cuts.items[i], &range), "parallel.cuts");
        if (range.first <= previous || !can_cut_before(self, range.first))
            return refuse("parallel.cuts: no stage can start at '%s'; the cuts must be in order, "
                          "after the first layer, and outside any residual connection",
                          cuts.items[i]);
        start_stage(self, i + 1, previous = range.first);
    }
    return RN_OK;
}

static rn_status cut_evenly(definition *self, const graph *graph, int stages)
{
    double total = 0;
    int places = 0, start = 0;

    for (int i = 0; i < self->count; i++) {
        total += cost_of(graph, i);
        places += is_good_cut(self, i);
    }
    if (places < stages - 1)
        return refuse("parallel.pipeline is %d, and this model can be cut into at most %d", stages,
                      places + 1);
    for (int stage = 1; stage < stages; stage++) {
        const int previous = start;
        double before = 0, least_error = INFINITY;
        int left = places;

        for (int i = 0; i < self->count; before += cost_of(graph, i++)) {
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

rn_status cut_into_stages(definition *self, const graph *graph, const rn_layout *layout)
{
    if (layout->stages == 1)
        return RN_OK;
    TRY(layout->cuts.count ? cut_as_told(self, layout->cuts)
                           : cut_evenly(self, graph, layout->stages));
    EACH(layer, *self)
        EACH(each, layer->parameters)
            (*each)->tensor.placement.elsewhere = layer->stage != layout->stage;
    return RN_OK;
}
