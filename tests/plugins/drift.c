/* A layer whose buffer moves in every training pass, and whose backward pass needs that value. */
#include <runner/layer.h>

static rn_status plan(rn_instance *layer, rn_layer_plan *plan)
{
    (void)layer;
    plan->saved = 1;
    plan->weights[0] = (rn_layer_weight){"factor", {1}, .scale = 1, .is_buffer = 1};
    return RN_OK;
}

static rn_status forward(rn_instance *layer, const rn_layer_call *call)
{
    float *factor = call->weights[0].values;

    (void)layer;
    *factor *= call->training ? 1.01f : 1;
    for (int64_t i = 0; i < call->samples * rn_value_count(call->plan->output); i++)
        call->output.values[i] = *factor * call->inputs[0].values[i];
    for (int64_t i = 0; i < call->samples; i++)
        call->saved[i] = *factor;
    return RN_OK;
}

static rn_status backward(rn_instance *layer, const rn_layer_call *call)
{
    const float factor = *call->weights[0].values;

    for (int64_t i = 0; i < call->samples * rn_value_count(call->plan->output); i++)
        call->inputs[0].gradient[i] += factor * call->output.gradient[i];
    return factor == *call->saved ? RN_OK : rn_fail(layer, "its buffer has moved");
}

RN_LAYER(drift, 0, .summary = "Scale by a buffer that grows.", .plan = plan, .forward = forward,
         .backward = backward);
