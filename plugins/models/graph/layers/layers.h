/* The layer types, and what several of them share. */
#ifndef RUNNER_LAYERS_H
#define RUNNER_LAYERS_H

#include "../graph.h"

extern const layer_type conv_layer, batchnorm_layer, relu_layer, maxpool_layer, avgpool_layer,
    dropout_layer, flatten_layer, linear_layer, add_layer, shift_layer, consensus_layer,
    stage_block, tap_node;

#define FROM_OPTION(owner) \
    RN_TEXT(owner, from, "", "An earlier layer, or `input`, to read in place of the previous one.")
#define SIZE_RANGE "[1, 1e9]"

/* For layers whose only option is `from`. */
typedef struct plain_options {
    const char *from;
} plain_options;

extern const rn_option plain_schema[];

/* NULL if the layer has no such parameter; a gradient also if it is not being trained. */
static inline float *weights_at(const layer *layer, int position)
{
    return position < layer->parameter_count ? layer->parameters[position]->shown.value.data : NULL;
}

static inline float *gradients_at(const layer *layer, int position)
{
    return position < layer->parameter_count ? layer->parameters[position]->shown.gradient.data
                                             : NULL;
}

/* The shape of a layer's first parameter, of which this rank may hold a block. */
static inline rn_tensor whole_weight(const layer *layer)
{
    const rn_named_tensor *weight = &layer->parameters[0]->shown;

    return rn_whole_of(&weight->value, &weight->placement);
}

/* window.c: each list is one number, or height and width, or frames, height and width. */
typedef struct window_options {
    rn_ints kernel; /* if empty, it covers the input */
    rn_ints stride; /* if empty, it is the kernel */
    rn_ints pad;
    bool per_frame; /* an empty kernel covers one frame */
} window_options;

rn_status check_window(const window_options *);
rn_window window_over(rn_extent, const window_options *);
rn_status slide(const window_options *, value *);
rn_status require_clips(const value *);

/* What other parts of the engine need to know of a layer. */
rn_conv conv_geometry(const node *);
rn_window pool_window(const layer *, rn_extent in);
rn_status pool_shape(const layer *, value *);
double norm_eps(const layer *);
int64_t shift_fold(const node *);

/* linear.c: the weight and bias of a convolution or a linear layer. */
#define INIT_OPTION(owner) \
    RN_CHOICE(owner, init, "default", \
              "PyTorch's default, or normal with a variance of 2 / fan-out, or zeros.", \
              .choices = "default, kaiming, zeros")
rn_status declare_weights(graph *, layer *, rn_extent filters, int rank, bool bias, int32_t init);

#endif
