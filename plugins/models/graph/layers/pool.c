/* Max and average pooling, and the consensus of a clip's frames, which is an average over time. */
#include "layers.h"

typedef struct {
    const char *from;
    rn_ints kernel, stride, pad;
    bool per_frame;
} pooling;

static const rn_option options[] = {
    RN_INTS(pooling, kernel, "", "As for conv. Unset, the whole input.", .range = "[1, 16384]"),
    RN_INTS(pooling, stride, "", "Likewise. Unset, the kernel.", .range = "[1, 16384]"),
    RN_INTS(pooling, pad, "0", "Added on each side; at most half the kernel.",
            .range = "[0, 8192]"),
    RN_BOOL(pooling, per_frame, "no", "With no kernel, pool each frame of a clip by itself."),
    FROM_OPTION(pooling),
    RN_OPTIONS_END,
};

static window_options window_of(const layer *layer)
{
    if (layer->type == &consensus_layer)
        return (window_options){0};
    const pooling *pool = layer->options;

    return (window_options){pool->kernel, pool->stride, pool->pad, pool->per_frame};
}

static rn_status check(graph *self, layer *layer)
{
    (void)self;
    const window_options given = window_of(layer);

    return check_window(&given);
}

rn_window pool_window(const layer *layer, rn_extent in)
{
    const window_options given = window_of(layer);

    return window_over(in, &given);
}

rn_status pool_shape(const layer *layer, value *value)
{
    const window_options given = window_of(layer);
    const rn_window window = window_over(value->extent, &given);

    for (int axis = 0; axis < 3; axis++)
        if (2 * window.pad[axis] > window.kernel[axis])
            return refuse("its padding is more than half its kernel");
    if (layer->type == &maxpool_layer && rn_taps(&window) > RN_MAX_POOL_TAPS)
        return refuse("max pooling covers at most %d positions", RN_MAX_POOL_TAPS);
    return slide(&given, value);
}

static rn_status shape(graph *self, node *node)
{
    (void)self;
    return pool_shape(node->layer, &node->out);
}

static rn_status consensus_shape(graph *self, node *node)
{
    (void)self;
    if (node->out.rank != 3)
        return refuse("it takes a row for each frame, as `flatten per_frame=yes` gives");
    node->out.extent.t = 1;
    node->out.rank = 2;
    return RN_OK;
}

static needs max_needs(const graph *self, const node *node)
{
    (void)self;
    return (needs){.saved = node->out.needs_gradient ? (size_t)rn_volume(node->out.extent) : 0};
}

static rn_pool operation(const graph *self, const node *node)
{
    const rn_extent in = node->in[0]->out.extent;

    return (rn_pool){.in = in,
                     .out = node->out.extent,
                     .window = pool_window(node->layer, in),
                     .average = node->type != &maxpool_layer,
                     .x = data_of(self, node->in[0]),
                     .y = data_of(self, node),
                     .winners = address(self, &node->saved),
                     .dy = gradient_of(self, node),
                     .dx = input_gradient(self, node, 0)};
}

static rn_status pool_forward(graph *self, node *node)
{
    const rn_pool op = operation(self, node);

    BACKEND(self, pool_forward, &op);
    return RN_OK;
}

static rn_status pool_backward(graph *self, node *node)
{
    const rn_pool op = operation(self, node);

    BACKEND(self, pool_backward, &op);
    return RN_OK;
}

#define POOLING \
    .options = options, .options_size = sizeof(pooling), .check = check, .shape = shape, \
    .forward = pool_forward, .backward = pool_backward

const layer_type maxpool_layer = {.name = "maxpool",
                                  .summary = "Max pooling, over at most 255 positions.",
                                  .needs = max_needs,
                                  POOLING};

const layer_type avgpool_layer = {
    .name = "avgpool", .summary = "Average pooling; padding counts as zeros.", POOLING};

const layer_type consensus_layer = {
    .name = "consensus",
    .summary = "The mean of the rows of a clip's frames.",
    .options = plain_schema,
    .options_size = sizeof(plain_options),
    .shape = consensus_shape,
    .forward = pool_forward,
    .backward = pool_backward,
};
