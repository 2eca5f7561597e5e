/* A layer with a parameter: generalised mean pooling, mean(x ^ p) ^ (1 / p) over each frame.
 * It is the average at p = 1 and nears the maximum as p grows, and p is learnt. */
#include <runner/onnx.h>

typedef struct {
    double p, eps;
} gem;

static const rn_option options[] = {
    RN_REAL(gem, p, "3", "The power at first.", .range = "[1, 32]"),
    RN_REAL(gem, eps, "1e-6", "Smaller values count as this.", .range = "(0, inf)"),
    RN_OPTIONS_END,
};

static rn_status plan(rn_instance *layer, rn_layer_plan *plan)
{
    const gem *self = rn_state(layer);

    if (plan->inputs[0].form != RN_MAP)
        return rn_refuse(layer, "it pools a map, so put it before flatten");
    plan->output.height = plan->output.width = 1;
    plan->weights[0] = (rn_layer_weight){.name = "p", .shape = {1}, .scale = self->p};
    return RN_OK;
}

static rn_status forward(rn_instance *layer, const rn_layer_call *call)
{
    const gem *self = rn_state(layer);
    const rn_shape shape = call->plan->inputs[0];
    const int64_t area = shape.height * shape.width, channels = shape.channels;
    const double p = call->weights[0].values[0];

    for (int64_t out = 0; out < call->samples * shape.frames * channels; out++) {
        const float *x = call->inputs[0].values + out / channels * area * channels + out % channels;
        double sum = 0;

        for (int64_t at = 0; at < area * channels; at += channels)
            sum += pow(x[at] < self->eps ? self->eps : x[at], p);
        call->output.values[out] = (float)pow(sum / (double)area, 1 / p);
    }
    return RN_OK;
}

static rn_status backward(rn_instance *layer, const rn_layer_call *call)
{
    const gem *self = rn_state(layer);
    const rn_shape shape = call->plan->inputs[0];
    const int64_t area = shape.height * shape.width, channels = shape.channels;
    const double p = call->weights[0].values[0];
    double d_p = 0;

    for (int64_t at = 0; at < call->samples * rn_value_count(shape); at++) {
        const int64_t out = at / (area * channels) * channels + at % channels;
        const double x = fmax(call->inputs[0].values[at], self->eps), y = call->output.values[out];
        const double d_x = call->output.gradient[out] * pow(x / y, p - 1) / (double)area;

        call->inputs[0].gradient[at] += x > self->eps ? (float)d_x : 0;
        d_p += d_x * x * log(x / y) / p;
    }
    call->weights[0].gradient[0] += (float)d_p;
    return RN_OK;
}

static const char *to_onnx(rn_instance *layer, const rn_layer_plan *plan, rn_onnx *onnx)
{
    const gem *self = rn_state(layer);
    const char *p = onnx->weights[0];
    const char *x = RN_ONNX(onnx, "Max", {onnx->inputs[0], rn_onnx_number(onnx, self->eps)});
    const char *mean = RN_ONNX(onnx, "GlobalAveragePool", {RN_ONNX(onnx, "Pow", {x, p})});

    (void)plan;
    return RN_ONNX(onnx, "Pow", {mean, RN_ONNX(onnx, "Reciprocal", {p})});
}

RN_LAYER(gem, sizeof(gem), .summary = "Pool each frame by a mean whose power is learnt.",
         .options = options, .plan = plan, .forward = forward, .backward = backward,
         .to_onnx = to_onnx);
