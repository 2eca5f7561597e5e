/* Batch norm, with the residual add, ReLU and max pooling that fusion may have given it. */
#include "../parallel/parallel.h"
#include "layers.h"

#include <inttypes.h>

enum { WEIGHT, BIAS, RUNNING_MEAN, RUNNING_VAR };

typedef struct {
    const char *from;
    double eps, momentum, scale;
} batchnorm;

static const rn_option options[] = {
    RN_REAL(batchnorm, eps, "1e-5", "Added to the variance.", .range = "(0, inf)"),
    RN_REAL(batchnorm, momentum, "0.1", "The weight of each batch in the running statistics.",
            .range = "[0, 1]"),
    RN_REAL(batchnorm, scale, "1", "The weight's first value."),
    FROM_OPTION(batchnorm),
    RN_OPTIONS_END,
};

static rn_status shape(graph *self, node *node)
{
    (void)self;
    return node->pool ? pool_shape(node->pool, &node->out) : RN_OK;
}

static rn_status declare(graph *self, layer *layer, const node *node)
{
    const rn_tensor channels = rn_vector(NULL, RN_F32, node->out.extent.c);
    const batchnorm *norm = layer->options;

    TRY(add_parameter(self, layer, "weight", RN_PARAMETER, channels, CONSTANT, norm->scale));
    TRY(add_parameter(self, layer, "bias", RN_PARAMETER, channels, CONSTANT, 0));
    TRY(add_parameter(self, layer, "running_mean", RN_BUFFER, channels, CONSTANT, 0));
    return add_parameter(self, layer, "running_var", RN_BUFFER, channels, CONSTANT, 1);
}

double norm_eps(const layer *layer)
{
    return ((const batchnorm *)layer->options)->eps;
}

static int64_t channels_to_split(const layer *layer)
{
    return layer->type == &batchnorm_layer && region_of(layer->parameters[RUNNING_MEAN]) == MOVING
               ? layer->parameters[WEIGHT]->shown.value.shape[0]
               : 0;
}

/* They are listed with the optimizer's state, since only a resume has use for them. */
rn_status allocate_splits(graph *self)
{
    layer *const end = self->layers + self->layer_count;

    if (self->most_splits <= 1)
        return RN_OK;
    for (const layer *layer = self->layers; layer < end; layer++)
        self->split_count += 2 * self->most_splits * channels_to_split(layer);
    TRY(take_backend_memory(self, (size_t)self->split_count * sizeof(float),
                            &self->split_statistics));
    float *next = self->split_statistics;

    for (layer *layer = self->layers; layer < end; layer++) {
        const int64_t shape[] = {2, self->most_splits, channels_to_split(layer)};
        rn_named_tensor state = {.role = RN_OPTIMIZER_STATE,
                                 .value = rn_array(next, RN_F32, 3, shape)};

        if (!channels_to_split(layer))
            continue;
        if (!(state.name = format(self, "splits/%s", layer->name)))
            return RN_FAILED;
        state.value.device = self->backend->device;
        state.placement = layer->parameters[RUNNING_MEAN]->shown.placement;
        self->optimizer_state[self->state_count++] = state;
        layer->split_statistics = next;
        next += rn_elements(&state.value);
    }
    return RN_OK;
}

static bool is_synchronised(const graph *self, const node *node)
{
    return self->spec->layout->sync_norm && self->training && !node->layer->frozen;
}

/* ---- A single value has no variance. It comes out as the bias, whatever the sample was, and it
 * would pull the running variance to zero. ---- */

static bool has_one_position(const node *node)
{
    const rn_extent in = node->in[0]->out.extent;

    return in.t * in.h * in.w == 1;
}

/* Of a batch of `total`: the samples that are normalised together in one micro-batch of a rank. */
static int64_t samples_together(const graph *self, int64_t total, int64_t splits, int rank,
                                int part)
{
    const rn_layout *layout = self->spec->layout;
    const int end = layout->sync_norm ? layout->data.size : rank + 1;
    int64_t samples = 0;

    for (int peer = layout->sync_norm ? 0 : rank; peer < end; peer++)
        samples += rn_part_of(rn_part_of(total, splits, peer, layout->data.size).count, splits,
                              part, micro_batch_count(self))
                       .count;
    return samples;
}

static bool leaves_one_alone(int64_t samples, int64_t splits)
{
    return samples > 0 && samples < 2 * splits;
}

static bool sees_one_value(const graph *self, const node *node)
{
    const rn_pass pass = self->pass;

    return has_one_position(node) &&
           leaves_one_alone(
               is_synchronised(self, node)
                   ? samples_together(self, pass.total, pass.splits, 0, self->micro_batch)
                   : node->in[0]->out.extent.n,
               pass.splits);
}

static rn_status refuse_one_value(graph *self, int64_t total, int64_t splits)
{
    const rn_layout *layout = self->spec->layout;
    const bool by_rank = layout->data.size > 1 && !layout->sync_norm;
    const bool by_part = micro_batch_count(self) > 1;

    return refuse("batch norm would see a single value of each channel, and can learn nothing from "
                  "that: its input has one position, and a batch of %" PRId64 " leaves a sample "
                  "alone%s%s%s; raise train.batch or data.size, %s%sor freeze or remove the layer",
                  total, by_rank ? " on a rank" : "", by_part ? " in a micro-batch" : "",
                  splits > 1 ? " in a split" : "", by_rank ? "set parallel.sync_batchnorm, " : "",
                  by_part ? "lower parallel.micro_batches, " : "");
}

rn_status check_norms(graph *self, const rn_tensor *input, int64_t splits)
{
    const rn_layout *layout = self->spec->layout;
    const int64_t total = input->shape[0];
    rn_tensor sample = *input;
    bool alone = false;

    for (int rank = 0; rank < (layout->sync_norm ? 1 : layout->data.size); rank++)
        for (int part = 0; part < micro_batch_count(self); part++)
            alone |= leaves_one_alone(samples_together(self, total, splits, rank, part), splits);
    if (!alone || !self->settings.guard_batchnorm)
        return RN_OK;
    sample.shape[0] = 1;
    self->planned = false;
    TRY(infer_shapes(self, &sample, false));
    for (const node *node = self->nodes + 1; node <= last_node(self); node++)
        if (node->type == &batchnorm_layer && !node->layer->frozen && has_one_position(node))
            return blame(node->layer, refuse_one_value(self, total, splits));
    return RN_OK;
}

/* ---- Running it ---- */

/* A rehearsal leaves the plain mean over its micro-batches. */
static float momentum_of(const graph *self, const node *node)
{
    const batchnorm *norm = node->layer->options;

    if (self->settings.guard_batchnorm && sees_one_value(self, node))
        return 0;
    return (float)(self->pass.purpose == RN_REHEARSE ? 1.0 / (self->micro_batch + 1)
                                                     : norm->momentum);
}

static rn_norm geometry(const graph *self, const node *node, rn_window *window)
{
    const batchnorm *norm = node->layer->options;
    const rn_extent in = node->in[0]->out.extent;
    const bool training = self->training && !node->layer->frozen;

    if (node->pool)
        *window = pool_window(node->pool, in);
    return (rn_norm){.in = in,
                     .out = node->out.extent,
                     .training = training,
                     .splits = training ? self->pass.splits : 1,
                     .eps = (float)norm->eps,
                     .momentum = momentum_of(self, node),
                     .relu = node->relu,
                     .across = is_synchronised(self, node) ? across(&self->data) : (rn_across){0},
                     .pool = node->pool ? window : NULL};
}

static needs norm_needs(const graph *self, const node *node)
{
    rn_window window;
    const rn_norm op = geometry(self, node, &window);
    const size_t scratch = BACKEND(self, norm_scratch, &op);

    return (needs){.input_for_backward = true,
                   .output_for_backward = node->in[1] && node->relu,
                   .can_replay = !node->pool,
                   .saved = BACKEND(self, norm_saved, &op),
                   .forward_scratch = scratch,
                   .backward_scratch = scratch};
}

static rn_norm operation(const graph *self, const node *node, rn_window *window)
{
    rn_norm op = geometry(self, node, window);

    op.x = data_of(self, node->in[0]);
    op.residual = node->in[1] ? data_of(self, node->in[1]) : NULL;
    op.weight = weights_at(node->layer, WEIGHT);
    op.bias = weights_at(node->layer, BIAS);
    op.running_mean = weights_at(node->layer, RUNNING_MEAN);
    op.running_var = weights_at(node->layer, RUNNING_VAR);
    if (op.splits > 1) {
        op.split_mean = node->layer->split_statistics;
        op.split_var = op.split_mean + self->most_splits * op.in.c;
    }
    op.y = data_of(self, node);
    op.saved = address(self, &node->saved);
    return op;
}

static void restart_splits(graph *self, const rn_norm *op)
{
    const size_t bytes = (size_t)op->in.c * sizeof(float);

    for (int64_t split = 0; split < op->splits; split++) {
        BACKEND(self, copy, op->split_mean + split * op->in.c, op->running_mean, bytes);
        BACKEND(self, copy, op->split_var + split * op->in.c, op->running_var, bytes);
    }
}

static rn_status norm_forward(graph *self, node *node)
{
    rn_window window;
    rn_norm op = operation(self, node, &window);

    op.replay = self->going_backward;
    if (op.splits > 1 && self->pass.restart_splits && self->micro_batch == 0 && !op.replay)
        restart_splits(self, &op);
    op.scratch = op.replay ? NULL : address(self, &node->forward_scratch);
    BACKEND(self, norm_forward, &op);
    return RN_OK;
}

static rn_status norm_backward(graph *self, node *node)
{
    rn_window window;
    rn_norm op = operation(self, node, &window);

    op.dy = gradient_of(self, node);
    op.dx = input_gradient(self, node, 0);
    op.dresidual = input_gradient(self, node, 1);
    op.dweight = gradients_at(node->layer, WEIGHT);
    op.dbias = gradients_at(node->layer, BIAS);
    op.scratch = address(self, &node->backward_scratch);
    BACKEND(self, norm_backward, &op);
    return RN_OK;
}

const layer_type batchnorm_layer = {
    .name = "batchnorm",
    .summary = "Batch normalisation of each channel.",
    .options = options,
    .options_size = sizeof(batchnorm),
    .shape = shape,
    .declare = declare,
    .needs = norm_needs,
    .forward = norm_forward,
    .backward = norm_backward,
    .is_collective = is_synchronised,
};
