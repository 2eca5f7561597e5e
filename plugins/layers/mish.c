/* Misra's activation, x * tanh(softplus(x)). With e = exp(x) and n = e * (e + 2), the tanh is
 * n / (n + 2), so one exponential is all that it takes. */
#include "speed.h"

#include <runner/onnx.h>

/* Past these, the result is 0 or x to within rounding. A NaN passes both. */
static inline float not_far_below(float x)
{
    return x < -60 ? -60 : x;
}

static inline float not_far_above(float x)
{
    return x > 20 ? 20 : x;
}

/* Within two roundings of expf between those limits, and fit for vector code: exp(x) is 2 to the
 * nearest whole power, times the series of what is left. */
static inline float exponential(float x)
{
    const float shifter =
        0x1.8p23f + 127; /* adding it leaves that power's exponent in the low bits */
    const float shifted = x * 1.44269504f + shifter, whole = shifted - shifter;
    const float r = x - whole * 0.693359375f + whole * 2.12194440e-4f;
    const float tail = 1.f / 6 + r * (1.f / 24 + r * (1.f / 120 + r * (1.f / 720)));
    const union {
        float value;
        uint32_t bits;
    } rounded = {shifted}, power = {.bits = rounded.bits << 23};

    return power.value * (1 + r * (1 + r * (0.5f + r * tail)));
}

FOR_EACH_PROCESSOR static void mish_forward(const rn_instance *layer, const rn_layer_call *call,
                                            int64_t sample)
{
    const int64_t size = rn_value_count(call->plan->output);
    const float *x = call->inputs[0].values + sample * size;
    float *y = call->output.values + sample * size;

    (void)layer;
    IN_VECTORS
    for (int64_t i = 0; i < size; i++) {
        const float at = not_far_below(x[i]), e = exponential(not_far_above(at)), n = e * (e + 2);

        y[i] = at * (n / (n + 2));
    }
}

FOR_EACH_PROCESSOR static void mish_backward(const rn_instance *layer, const rn_layer_call *call,
                                             int64_t sample)
{
    const int64_t size = rn_value_count(call->plan->output);
    const float *x = call->inputs[0].values + sample * size,
                *dy = call->output.gradient + sample * size;
    float *dx = call->inputs[0].gradient + sample * size;

    (void)layer;
    IN_VECTORS
    for (int64_t i = 0; i < size; i++) {
        const float at = not_far_above(not_far_below(x[i])), e = exponential(at);
        const float n = e * (e + 2), inverse = 1 / (n + 2);

        dx[i] += dy[i] * (n + 4 * at * e * (e + 1) * inverse) * inverse;
    }
}

static rn_status forward(rn_instance *layer, const rn_layer_call *call)
{
    in_parallel(layer, call, call->samples, mish_forward);
    return RN_OK;
}

static rn_status backward(rn_instance *layer, const rn_layer_call *call)
{
    in_parallel(layer, call, call->samples, mish_backward);
    return RN_OK;
}

static const char *to_onnx(rn_instance *layer, const rn_layer_plan *plan, rn_onnx *onnx)
{
    const char *soft = RN_ONNX(onnx, "Softplus", {onnx->inputs[0]});

    (void)layer, (void)plan;
    return RN_ONNX(onnx, "Mul", {onnx->inputs[0], RN_ONNX(onnx, "Tanh", {soft})});
}

RN_LAYER(mish, 0, .summary = "x * tanh(softplus(x)).", .forward = forward, .backward = backward,
         .to_onnx = to_onnx);
