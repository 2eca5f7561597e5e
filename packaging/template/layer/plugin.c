/* x * sigmoid(slope * x), with a slope for each channel that is learned. */
#include <runner/layer.h>
#include <runner/onnx.h>

typedef struct {
    double slope;
} state;

static const rn_option options[] = {
    RN_REAL(state, slope, "1", "Where the slopes start."),
    RN_OPTIONS_END,
};

static rn_status plan(rn_instance *layer, rn_layer_plan *plan)
{
    const state *self = rn_state(layer);

    plan->weights[0] = (rn_layer_weight){
        .name = "slope", .shape = {plan->inputs[0].channels}, .scale = self->slope};
    return RN_OK;
}

static rn_status forward(rn_instance *layer, const rn_layer_call *call)
{
    const rn_shape shape = call->plan->inputs[0];
    const float *x = call->inputs[0].values, *slopes = call->weights[0].values;

    (void)layer;
    for (int64_t i = 0; i < call->samples * rn_value_count(shape); i++)
        call->output.values[i] = x[i] / (1 + expf(-slopes[i % shape.channels] * x[i]));
    return RN_OK;
}

static rn_status backward(rn_instance *layer, const rn_layer_call *call)
{
    const rn_shape shape = call->plan->inputs[0];
    const rn_operand_data input = call->inputs[0], slopes = call->weights[0];

    (void)layer;
    for (int64_t i = 0; i < call->samples * rn_value_count(shape); i++) {
        const int64_t channel = i % shape.channels;
        const float x = input.values[i], slope = slopes.values[channel];
        const float gate = 1 / (1 + expf(-slope * x)), through_gate = x * gate * (1 - gate);

        input.gradient[i] += call->output.gradient[i] * (gate + slope * through_gate);
        slopes.gradient[channel] += call->output.gradient[i] * x * through_gate;
    }
    return RN_OK;
}

static const char *to_onnx(rn_instance *layer, const rn_layer_plan *plan, rn_onnx *onnx)
{
    const char *slopes = rn_onnx_by_channel(onnx, onnx->weights[0], plan->inputs[0]);
    const char *gate = RN_ONNX(onnx, "Sigmoid", {RN_ONNX(onnx, "Mul", {onnx->inputs[0], slopes})});

    (void)layer;
    return RN_ONNX(onnx, "Mul", {onnx->inputs[0], gate});
}

RN_LAYER(THE_NAME, sizeof(state), .summary = "Swish with a learned slope for each channel.",
         .options = options, .plan = plan, .forward = forward, .backward = backward,
         .to_onnx = to_onnx);
