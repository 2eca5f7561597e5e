/* Dropout and drop path. A mask is a function of the step and the place in the batch, so the
 * backward pass makes it again, and ranks make what one process would. */
#include "plugins/operations/dropout.h"
#include "layers.h"

#include <runner/random.h>

typedef struct {
    double rate;
} dropout;

static const rn_option dropout_options[] = {
    RN_REAL(dropout, rate, "0.5", "The chance that a value is dropped.", .range = "[0, 1)"),
    RN_OPTIONS_END,
};

static const rn_option path_options[] = {
    RN_REAL(dropout, rate, "",
            "The chance that a sample is dropped. Unset, model.drop_path decides.",
            .range = "[0, 1)"),
    RN_OPTIONS_END,
};

static bool is_evaluating(const node *node, const pass *pass)
{
    (void)node;
    return !pass->training;
}

static rn_dropout dropping(const layer *layer, const node *node, const pass *pass, rn_random mask,
                           bool whole_samples)
{
    const rn_extent e = node->shape.extent;
    const int64_t each = e.t * e.h * e.w * e.c;
    const int64_t earlier_draws = first_sample(pass) * (whole_samples ? 1 : each);

    return (rn_dropout){.count = rn_volume(e),
                        .run = whole_samples ? each : 1,
                        .rate = (float)((const dropout *)layer->options)->rate,
                        .key = mask.position + (uint64_t)earlier_draws};
}

/* Checkpoints count on this one being keyed by the layer's position. */
static void describe_dropout(const node *node, const pass *pass, void *op)
{
    const rn_random mask =
        rn_random_for(pass->seed, "dropout", pass->request.step, node->layer->position);

    *(rn_dropout *)op = dropping(node->layer, node, pass, mask, false);
}

rn_dropout dropped_samples(const layer *layer, const node *node, const pass *pass)
{
    const rn_random mask = rn_random_for(pass->seed, layer->name, pass->request.step, 1);

    return dropping(layer, node, pass, mask, true);
}

static void describe_path(const node *node, const pass *pass, void *op)
{
    *(rn_dropout *)op = dropped_samples(node->layer, node, pass);
}

#define DROPPING \
    .operation = &rn_dropout_operation, .passes_through = is_evaluating, .to_onnx = leave_as_it_is

LAYER_TYPE(dropout, .summary = "In training, zeroes values at random and scales up the rest.",
           OPTIONS(dropout_options, dropout), .describe = describe_dropout, DROPPING);

LAYER_TYPE(droppath,
           .summary = "In training, zeroes whole samples at random and scales up the rest, so that "
                      "a residual branch is skipped.",
           OPTIONS(path_options, dropout), .describe = describe_path, DROPPING);

static double *rate_of_path(const layer *layer)
{
    return layer->type == &droppath_layer ? &((dropout *)layer->options)->rate : NULL;
}

/* Counts the depths that have a layer with no rate of its own, among the first `count` layers. */
static int depths_to_spread_over(const definition *layers, int count)
{
    int depths = 0, latest = -1;

    for (const layer *layer = layers->items; layer < layers->items + count; layer++)
        if (rate_of_path(layer) && isnan(*rate_of_path(layer)) && layer->depth != latest) {
            depths++;
            latest = layer->depth;
        }
    return depths;
}

rn_status spread_drop_path(definition *layers, double last_rate)
{
    const int depths = depths_to_spread_over(layers, layers->count);

    if (last_rate > 0 && !depths && layers->count)
        return refuse("model.drop_path would have no effect: the model has no droppath layer "
                      "without a rate of its own");
    for (int i = layers->count; i-- > 0;) {
        double *rate = rate_of_path(&layers->items[i]);

        if (rate && isnan(*rate))
            *rate = depths == 1
                        ? last_rate
                        : last_rate * (depths_to_spread_over(layers, i + 1) - 1) / (depths - 1);
        layers->items[i].does_nothing |= rate && *rate == 0;
    }
    return RN_OK;
}
