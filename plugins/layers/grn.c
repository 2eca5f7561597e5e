/* ConvNeXt V2's global response normalisation. A channel's response is its L2 norm over a frame,
 * divided by the mean of all channels' norms, and y = x * (1 + weight * response) + bias. */
#include "speed.h"

#include <runner/onnx.h>

#include <string.h>

enum { WEIGHT, BIAS };

/* The rows that a frame saves, each with a float for every channel. The last three are for the
 * backward pass: the frame's part of the two gradients, and what x adds to its own through the
 * norms. */
enum { NORMS, GAINS, D_WEIGHT, D_BIAS, ECHOES, ROWS };

typedef struct {
    double eps;
} grn;

static const rn_option options[] = {
    RN_REAL(grn, eps, "1e-6", "Added to the mean of the norms.", .range = "(0, inf)"),
    RN_OPTIONS_END,
};

static rn_status plan(rn_instance *layer, rn_layer_plan *plan)
{
    const rn_shape shape = plan->output;

    if (shape.form == RN_ROW)
        return rn_refuse(layer, "it needs a map or tokens, and gets a row");
    plan->weights[WEIGHT] = (rn_layer_weight){.name = "weight", .shape = {shape.channels}};
    plan->weights[BIAS] = (rn_layer_weight){.name = "bias", .shape = {shape.channels}};
    plan->saved = shape.frames * ROWS * shape.channels;
    return RN_OK;
}

static float *row(const rn_layer_call *call, int64_t frame, int which)
{
    return call->saved + (frame * ROWS + which) * call->plan->output.channels;
}

static float divisor_of(const grn *self, const float *norms, int64_t channels)
{
    double sum = 0;

    for (int64_t c = 0; c < channels; c++)
        sum += norms[c];
    return (float)(sum / (double)channels + self->eps);
}

FOR_EACH_PROCESSOR static void grn_forward(const rn_instance *layer, const rn_layer_call *call,
                                           int64_t frame)
{
    const rn_shape shape = call->plan->output;
    const int64_t channels = shape.channels, size = shape.height * shape.width * channels;
    const float *x = call->inputs[0].values + frame * size;
    const float *weight = call->weights[WEIGHT].values, *bias = call->weights[BIAS].values;
    float *y = call->output.values + frame * size;
    float *norms = row(call, frame, NORMS), *gains = row(call, frame, GAINS);

    memset(norms, 0, (size_t)channels * sizeof *norms);
    for (int64_t at = 0; at < size; at += channels) {
        IN_VECTORS
        for (int64_t c = 0; c < channels; c++)
            norms[c] += x[at + c] * x[at + c];
    }
    for (int64_t c = 0; c < channels; c++)
        norms[c] = sqrtf(norms[c]);
    const float divisor = divisor_of(rn_state(layer), norms, channels);

    for (int64_t c = 0; c < channels; c++)
        gains[c] = 1 + weight[c] * norms[c] / divisor;
    for (int64_t at = 0; at < size; at += channels) {
        IN_VECTORS
        for (int64_t c = 0; c < channels; c++)
            y[at + c] = x[at + c] * gains[c] + bias[c];
    }
}

FOR_EACH_PROCESSOR static void grn_backward(const rn_instance *layer, const rn_layer_call *call,
                                            int64_t frame)
{
    const rn_shape shape = call->plan->output;
    const int64_t channels = shape.channels, size = shape.height * shape.width * channels;
    const float *x = call->inputs[0].values + frame * size,
                *dy = call->output.gradient + frame * size;
    const float *weight = call->weights[WEIGHT].values;
    const float *norms = row(call, frame, NORMS), *gains = row(call, frame, GAINS);
    const float divisor = divisor_of(rn_state(layer), norms, channels);
    float *dx = call->inputs[0].gradient + frame * size, *echoes = row(call, frame, ECHOES);
    float *d_weight = row(call, frame, D_WEIGHT), *d_bias = row(call, frame, D_BIAS);
    float through_divisor = 0;

    memset(d_weight, 0, 2 * (size_t)channels * sizeof *d_weight);
    for (int64_t at = 0; at < size; at += channels) {
        IN_VECTORS
        for (int64_t c = 0; c < channels; c++) {
            d_weight[c] += dy[at + c] * x[at + c];
            d_bias[c] += dy[at + c];
        }
    }
    for (int64_t c = 0; c < channels; c++) {
        echoes[c] = weight[c] * d_weight[c];
        d_weight[c] *= norms[c] / divisor;
        through_divisor += weight[c] * d_weight[c] / (float)channels;
    }
    for (int64_t c = 0; c < channels; c++)
        echoes[c] = norms[c] > 0 ? (echoes[c] - through_divisor) / divisor / norms[c] : 0;
    for (int64_t at = 0; at < size; at += channels) {
        IN_VECTORS
        for (int64_t c = 0; c < channels; c++)
            dx[at + c] += dy[at + c] * gains[c] + x[at + c] * echoes[c];
    }
}

static rn_status forward(rn_instance *layer, const rn_layer_call *call)
{
    in_parallel(layer, call, call->samples * call->plan->output.frames, grn_forward);
    return RN_OK;
}

static rn_status backward(rn_instance *layer, const rn_layer_call *call)
{
    const int64_t frames = call->samples * call->plan->output.frames;

    in_parallel(layer, call, frames, grn_backward);
    for (int64_t frame = 0; frame < frames; frame++)
        for (int64_t c = 0; c < call->plan->output.channels; c++) {
            call->weights[WEIGHT].gradient[c] += row(call, frame, D_WEIGHT)[c];
            call->weights[BIAS].gradient[c] += row(call, frame, D_BIAS)[c];
        }
    return RN_OK;
}

static const char *to_onnx(rn_instance *layer, const rn_layer_plan *plan, rn_onnx *onnx)
{
    const grn *self = rn_state(layer);
    const bool is_map = plan->output.form == RN_MAP;
    const char *x = onnx->inputs[0];
    const char *norms =
        RN_ONNX(onnx, "ReduceL2", {x},
                .attributes = {RN_ONNX_INTS("axes", is_map ? 2 : 1, is_map ? 2 : 1, 3)});
    const char *mean = RN_ONNX(onnx, "ReduceMean", {norms},
                               .attributes = {RN_ONNX_INTS("axes", 1, is_map ? 1 : 2)});
    const char *divisor = RN_ONNX(onnx, "Add", {mean, rn_onnx_number(onnx, self->eps)});
    const char *responses = RN_ONNX(onnx, "Div", {norms, divisor});
    const char *weight = rn_onnx_by_channel(onnx, onnx->weights[WEIGHT], plan->output);
    const char *bias = rn_onnx_by_channel(onnx, onnx->weights[BIAS], plan->output);
    const char *boost = RN_ONNX(onnx, "Mul", {x, RN_ONNX(onnx, "Mul", {weight, responses})});

    return RN_ONNX(onnx, "Add", {x, RN_ONNX(onnx, "Add", {boost, bias})});
}

RN_LAYER(grn, sizeof(grn), .summary = "Global response normalisation, as in ConvNeXt V2.",
         .options = options, .plan = plan, .forward = forward, .backward = backward,
         .to_onnx = to_onnx);
