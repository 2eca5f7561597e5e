/* Activations are channels-last and PyTorch flattens channels first, so this is a transposition. */
#include "layers.h"

typedef struct {
    const char *from;
    bool per_frame;
} flatten;

static const rn_option options[] = {
    RN_BOOL(flatten, per_frame, "no", "Make a row of each frame of a clip, for `consensus`."),
    FROM_OPTION(flatten),
    RN_OPTIONS_END,
};

static rn_status shape(graph *self, node *node)
{
    (void)self;
    const bool per_frame = ((const flatten *)node->layer->options)->per_frame;
    const rn_extent in = node->out.extent;
    const int64_t rows = per_frame ? in.t : 1;

    if (per_frame)
        TRY(require_clips(&node->out));
    node->out.extent = (rn_extent){in.n, rows, 1, 1, in.t / rows * in.h * in.w * in.c};
    node->out.rank = per_frame ? 3 : 2;
    return RN_OK;
}

/* The rows of frames are N x T x C in PyTorch too, so they stay as they lie. */
static rn_transpose matrices_of(const node *node)
{
    const value *in = &node->in[0]->out;
    const rn_extent out = node->out.extent;
    const int64_t columns = in->rank == 3 ? out.c : in->extent.c;

    return (rn_transpose){.count = rn_positions(out), .rows = out.c / columns, .columns = columns};
}

static rn_status flatten_forward(graph *self, node *node)
{
    const rn_transpose in = matrices_of(node);

    BACKEND(self, transpose,
            &(rn_transpose){in.count, in.rows, in.columns, data_of(self, node->in[0]),
                            data_of(self, node)});
    return RN_OK;
}

static rn_status flatten_backward(graph *self, node *node)
{
    const rn_transpose in = matrices_of(node);

    BACKEND(self, transpose,
            &(rn_transpose){in.count, in.columns, in.rows, gradient_of(self, node),
                            input_gradient(self, node, 0)});
    return RN_OK;
}

const layer_type flatten_layer = {
    .name = "flatten",
    .summary = "Makes each sample one row, in PyTorch's order.",
    .options = options,
    .options_size = sizeof(flatten),
    .shape = shape,
    .forward = flatten_forward,
    .backward = flatten_backward,
};
