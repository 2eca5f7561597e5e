#include "layers.h"

#include <runner/random.h>

typedef struct {
    const char *from;
    double rate;
} dropout;

static const rn_option options[] = {
    RN_REAL(dropout, rate, "0.5", "The chance that a value is dropped.", .range = "[0, 1)"),
    FROM_OPTION(dropout),
    RN_OPTIONS_END,
};

/* The mask is a function of the step and the place in the batch, so the backward pass makes it
 * again, and ranks make what one process would. */
static rn_status drop(graph *self, const node *node, const float *x, float *y)
{
    const dropout *dropout = node->layer->options;
    const rn_random mask =
        rn_random_for(self->spec->seed, "dropout", self->pass.step, node->layer - self->layers);
    const rn_extent out = node->out.extent;
    const int64_t earlier = first_sample(self) * (rn_volume(out) / out.n);

    if (self->training)
        BACKEND(self, dropout,
                &(rn_dropout){rn_volume(out), (float)dropout->rate,
                              mask.position + (uint64_t)earlier, x, y});
    else
        BACKEND(self, copy, y, x, float_bytes(node));
    return RN_OK;
}

static rn_status dropout_forward(graph *self, node *node)
{
    return drop(self, node, data_of(self, node->in[0]), data_of(self, node));
}

static rn_status dropout_backward(graph *self, node *node)
{
    return drop(self, node, gradient_of(self, node), input_gradient(self, node, 0));
}

const layer_type dropout_layer = {
    .name = "dropout",
    .summary = "In training, zeroes values at random and scales up the rest.",
    .options = options,
    .options_size = sizeof(dropout),
    .forward = dropout_forward,
    .backward = dropout_backward,
};
