/* He's parametric ReLU: negative values are multiplied by a slope that is learnt.
 * A sample's saved floats are each channel's slope, and then its part of that slope's gradient. */
#include "speed.h"

#include <runner/onnx.h>

#include <string.h>

typedef struct {
    bool per_channel;
    double slope;
} prelu;

static const rn_option options[] = {
    RN_BOOL(prelu, per_channel, "no", "Each channel has a slope of its own."),
    RN_REAL(prelu, slope, "0.25", "The slope at first."),
    RN_OPTIONS_END,
};

static rn_status plan(rn_instance *layer, rn_layer_plan *plan)
{
    const prelu *self = rn_state(layer);
    const int64_t channels = plan->output.channels;

    plan->weights[0] =
        (rn_layer_weight){"weight", {self->per_channel ? channels : 1}, .scale = self->slope};
    plan->saved = 2 * channels;
    return RN_OK;
}

FOR_EACH_PROCESSOR static void prelu_forward(const rn_instance *layer, const rn_layer_call *call,
                                             int64_t sample)
{
    const prelu *self = rn_state(layer);
    const int64_t size = rn_value_count(call->plan->output), channels = call->plan->output.channels;
    const float *x = call->inputs[0].values;
    float *y = call->output.values, *slopes = call->saved + sample * 2 * channels;

    for (int64_t c = 0; c < channels; c++)
        slopes[c] = call->weights[0].values[self->per_channel ? c : 0];
    for (int64_t at = sample * size; at < (sample + 1) * size; at += channels) {
        IN_VECTORS
        for (int64_t c = 0; c < channels; c++) {
            const float value = x[at + c], slope = slopes[c];

            y[at + c] = value * (value > 0 ? 1 : slope);
        }
    }
}

FOR_EACH_PROCESSOR static void prelu_backward(const rn_instance *layer, const rn_layer_call *call,
                                              int64_t sample)
{
    const int64_t size = rn_value_count(call->plan->output), channels = call->plan->output.channels;
    const float *x = call->inputs[0].values, *dy = call->output.gradient;
    float *dx = call->inputs[0].gradient, *slopes = call->saved + sample * 2 * channels;
    float *sums = slopes + channels;

    (void)layer;
    memset(sums, 0, (size_t)channels * sizeof *sums);
    for (int64_t at = sample * size; at < (sample + 1) * size; at += channels) {
        IN_VECTORS
        for (int64_t c = 0; c < channels; c++) {
            const float value = x[at + c], slope = slopes[c], gradient = dy[at + c];

            dx[at + c] += gradient * (value > 0 ? 1 : slope);
            sums[c] += gradient * (value > 0 ? 0 : value);
        }
    }
}

static rn_status forward(rn_instance *layer, const rn_layer_call *call)
{
    in_parallel(layer, call, call->samples, prelu_forward);
    return RN_OK;
}

static rn_status backward(rn_instance *layer, const rn_layer_call *call)
{
    const prelu *self = rn_state(layer);
    const int64_t channels = call->plan->output.channels;

    in_parallel(layer, call, call->samples, prelu_backward);
    for (int64_t i = 0; i < call->samples; i++)
        for (int64_t c = 0; c < channels; c++)
            call->weights[0].gradient[self->per_channel ? c : 0] +=
                call->saved[(2 * i + 1) * channels + c];
    return RN_OK;
}

static const char *to_onnx(rn_instance *layer, const rn_layer_plan *plan, rn_onnx *onnx)
{
    (void)layer;
    return RN_ONNX(onnx, "PRelu",
                   {onnx->inputs[0], rn_onnx_by_channel(onnx, onnx->weights[0], plan->output)});
}

RN_LAYER(prelu, sizeof(prelu), .summary = "A ReLU with a learnt slope below zero.",
         .options = options, .plan = plan, .forward = forward, .backward = backward,
         .to_onnx = to_onnx);
