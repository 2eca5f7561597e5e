/* Batch norm, with the residual, activation and max pooling that fusion may have given it. */
#include "plugins/operations/batch_norm.h"
#include "window.h"

typedef struct {
    double eps, momentum, scale;
} batchnorm;

static const rn_option options[] = {
    RN_REAL(batchnorm, eps, "1e-5", "Added to the variance.", .range = "(0, inf)"),
    RN_REAL(batchnorm, momentum, "0.1", "The weight of each batch in the running statistics.",
            .range = "[0, 1]"),
    RN_REAL(batchnorm, scale, "1", "The weight's first value."),
    RN_OPTIONS_END,
};

static rn_status add_statistic(pool *pool, layer *layer, const char *operand, double value)
{
    TRY(add_vector(pool, layer, operand, layer->split_channels, value));
    LAST(layer->parameters)->tensor.role = RN_BUFFER;
    return RN_OK;
}

static rn_status declare(pool *pool, layer *layer, const node *node)
{
    const int64_t channels = layer->split_channels = node->shape.extent.c;

    TRY(add_vector(pool, layer, "weight", channels, ((const batchnorm *)layer->options)->scale));
    TRY(add_vector(pool, layer, "bias", channels, 0));
    TRY(add_statistic(pool, layer, "running_mean", 0));
    return add_statistic(pool, layer, "running_var", 1);
}

float batchnorm_eps(const layer *layer)
{
    return (float)((const batchnorm *)layer->options)->eps;
}

static bool uses_the_batch(const node *node, const pass *pass)
{
    return pass->training && !is_at_rest(node->layer);
}

static bool is_synchronised(const node *node, const pass *pass)
{
    return layout_of(pass)->sync_norm && uses_the_batch(node, pass);
}

/* ---- A single value has no variance. It comes out as the bias, whatever the sample was, and it
 * would pull the running variance to zero. ---- */

static bool has_one_position(const node *node)
{
    const rn_extent in = input_extent(node, 0);

    return in.t * in.h * in.w == 1;
}

/* Of a batch of `total`: the samples that are normalised together in one micro-batch of a rank. */
static int64_t samples_together(const pass *pass, int64_t total, int rank, int part)
{
    const rn_layout *layout = layout_of(pass);
    const int64_t splits = pass->request.splits;
    const int end = layout->sync_norm ? layout->data.size : rank + 1;
    int64_t samples = 0;

    for (int peer = layout->sync_norm ? 0 : rank; peer < end; peer++) {
        const int64_t its_samples = rn_part_of(total, splits, peer, layout->data.size).count;

        samples += rn_part_of(its_samples, splits, part, layout->micro_batches).count;
    }
    return samples;
}

static bool leaves_one_alone(const pass *pass, int64_t samples)
{
    return samples > 0 && samples < 2 * pass->request.splits;
}

static bool sees_one_value(const node *node, const pass *pass)
{
    return has_one_position(node) &&
           leaves_one_alone(pass,
                            is_synchronised(node, pass)
                                ? samples_together(pass, pass->request.total, 0, pass->micro_batch)
                                : input_extent(node, 0).n);
}

static rn_status refuse_one_value(const pass *pass, int64_t total)
{
    const rn_layout *layout = layout_of(pass);
    const bool by_rank = layout->data.size > 1 && !layout->sync_norm;
    const bool by_part = layout->micro_batches > 1;

    return refuse("batch norm would see a single value of each channel, and can learn nothing from "
                  "that: its input has one position, and a batch of %" PRId64 " leaves a sample "
                  "alone%s%s%s; raise train.batch or data.size, %s%sor freeze or remove the layer",
                  total, by_rank ? " on a rank" : "", by_part ? " in a micro-batch" : "",
                  pass->request.splits > 1 ? " in a split" : "",
                  by_rank ? "set parallel.sync_batchnorm, " : "",
                  by_part ? "lower parallel.micro_batches, " : "");
}

static rn_status check_batch(const node *node, const pass *pass, int64_t total)
{
    const rn_layout *layout = layout_of(pass);

    if (!pass->guard_batchnorm || node->layer->frozen || !has_one_position(node))
        return RN_OK;
    for (int rank = 0; rank < (layout->sync_norm ? 1 : layout->data.size); rank++)
        for (int part = 0; part < layout->micro_batches; part++)
            if (leaves_one_alone(pass, samples_together(pass, total, rank, part)))
                return refuse_one_value(pass, total);
    return RN_OK;
}

/* ---- Running it ---- */

/* A rehearsal leaves the plain mean over its micro-batches. */
static double momentum_of(const node *node, const pass *pass)
{
    if (pass->guard_batchnorm && sees_one_value(node, pass))
        return 0;
    return pass->request.purpose == RN_REHEARSE
               ? 1.0 / (pass->micro_batch + 1)
               : ((const batchnorm *)node->layer->options)->momentum;
}

static void describe(const node *node, const pass *pass, void *op)
{
    const layer *layer = node->layer, *pooling = fused_layer(node, "maxpool");
    const rn_extent in = input_extent(node, 0);
    const int64_t splits = uses_the_batch(node, pass) ? pass->request.splits : 1;

    *(rn_batch_norm *)op = (rn_batch_norm){
        .in = in,
        .out = node->shape.extent,
        .training = uses_the_batch(node, pass),
        .replay = pass->replaying,
        .eps = batchnorm_eps(layer),
        .momentum = (float)momentum_of(node, pass),
        .has_residual = node->input_count > 1,
        .activation = activation_of(node),
        .has_pool = pooling != NULL,
        .pool = pooling ? pool_window(pooling, in) : (rn_window){0},
        .splits = splits,
        .split_mean = splits > 1 ? layer->split_means : NULL,
        .split_var = splits > 1 ? layer->split_variances : NULL,
        .across = is_synchronised(node, pass) ? across(&pass->groups->data) : (rn_across){0},
    };
}

static bool is_cheap(const node *node)
{
    return !fused_layer(node, "maxpool");
}

static rn_status to_onnx(translator *onnx, const node *node, onnx_value *x)
{
    const attribute epsilon = {"epsilon", .real = ((const batchnorm *)node->layer->options)->eps};
    const attribute swap = {"perm", .list = INTEGERS(0, 2, 1)};
    const bool has_tokens = node->shape.form == TOKENS;

    if (has_tokens)
        TRY(APPLY(onnx, x, "Transpose", .attributes = {swap}));
    TRY(apply_with_weights(onnx, node, x,
                           (onnx_node){"BatchNormalization", .attributes = {epsilon}}));
    return has_tokens ? APPLY(onnx, x, "Transpose", .attributes = {swap}) : RN_OK;
}

LAYER_TYPE(batchnorm, .summary = "Batch normalisation of each channel.",
           OPTIONS(options, batchnorm), .declare = declare, .check_batch = check_batch,
           .operation = &rn_batch_norm_operation, .describe = describe, .is_cheap = is_cheap,
           .is_collective = is_synchronised, .to_onnx = to_onnx);
