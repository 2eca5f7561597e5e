/* TSM's temporal shift: lets a 2-D network see the frames before and after, at no arithmetic. */
#include "layers.h"

typedef struct {
    const char *from;
    int64_t div;
} shift;

static const rn_option options[] = {
    RN_INT(shift, div, "8", "One such part of the channels moves each way.", .range = "[2, 1e9]"),
    FROM_OPTION(shift),
    RN_OPTIONS_END,
};

int64_t shift_fold(const node *node)
{
    return node->out.extent.c / ((const shift *)node->layer->options)->div;
}

static rn_status shape(graph *self, node *node)
{
    (void)self;
    return require_clips(&node->out);
}

static rn_status shift_forward(graph *self, node *node)
{
    BACKEND(self, shift,
            &(rn_shift){.extent = node->out.extent,
                        .fold = shift_fold(node),
                        .x = data_of(self, node->in[0]),
                        .y = data_of(self, node)});
    return RN_OK;
}

static rn_status shift_backward(graph *self, node *node)
{
    BACKEND(self, shift,
            &(rn_shift){.extent = node->out.extent,
                        .fold = shift_fold(node),
                        .backward = true,
                        .add_to_y = node->adds[0],
                        .x = gradient_of(self, node),
                        .y = input_gradient(self, node, 0)});
    return RN_OK;
}

const layer_type shift_layer = {
    .name = "shift",
    .summary = "Takes some channels from a clip's next frame, and as many from the previous one.",
    .options = options,
    .options_size = sizeof(shift),
    .shape = shape,
    .forward = shift_forward,
    .backward = shift_backward,
    .can_add_to_gradient = true,
};
