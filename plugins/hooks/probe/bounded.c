/* A last layer that keeps a number between two ends, as low + span * sigmoid(x). A number whose
 * span is 0 passes as it is, and so do the logits of classes and tags. The probe sets the ends. */
#include <runner/loss.h>
#include <runner/onnx.h>

enum { LOW, SPAN };

static bool has_ends(const rn_instance *layer)
{
    return layer->run->task == RN_REGRESSION;
}

static rn_status plan(rn_instance *layer, rn_layer_plan *plan)
{
    if (plan->output.form != RN_ROW)
        return rn_refuse(layer, "it takes a row of numbers, such as a linear layer gives");
    if (has_ends(layer)) {
        plan->weights[LOW] = (rn_layer_weight){"low", {plan->output.channels}, .is_buffer = true};
        plan->weights[SPAN] = (rn_layer_weight){"span", {plan->output.channels}, .is_buffer = true};
    }
    return RN_OK;
}

static void connect(const rn_instance *layer, const rn_layer_call *call, bool backward)
{
    for (int64_t i = 0; i < call->samples * rn_value_count(call->plan->output); i++) {
        const int64_t c = i % call->plan->output.channels;
        const float x = call->inputs->values[i];
        const float span = has_ends(layer) ? call->weights[SPAN].values[c] : 0;
        const float share = span > 0 ? (float)exp(rn_log_sigmoid(x)) : 0;

        if (backward)
            call->inputs->gradient[i] +=
                call->output.gradient[i] * (span > 0 ? span * share * (1 - share) : 1);
        else
            call->output.values[i] = span > 0 ? call->weights[LOW].values[c] + span * share : x;
    }
}

static rn_status forward(rn_instance *layer, const rn_layer_call *call)
{
    connect(layer, call, false);
    return RN_OK;
}

static rn_status backward(rn_instance *layer, const rn_layer_call *call)
{
    connect(layer, call, true);
    return RN_OK;
}

static const char *to_onnx(rn_instance *layer, const rn_layer_plan *plan, rn_onnx *onnx)
{
    const char *x = onnx->inputs[0], *low = onnx->weights[LOW], *span = onnx->weights[SPAN];

    (void)plan;
    if (!has_ends(layer))
        return RN_ONNX(onnx, "Identity", {x});
    const char *above = RN_ONNX(onnx, "Mul", {span, RN_ONNX(onnx, "Sigmoid", {x})});
    const char *between = RN_ONNX(onnx, "Add", {low, above});

    return RN_ONNX(onnx, "Where",
                   {RN_ONNX(onnx, "Greater", {span, rn_onnx_number(onnx, 0)}), between, x});
}

RN_LAYER(bounded, 0, .summary = "Keeps numbers between the ends that the probe finds for them.",
         .plan = plan, .forward = forward, .backward = backward, .to_onnx = to_onnx);
