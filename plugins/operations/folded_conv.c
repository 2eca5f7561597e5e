#include "folded_conv.h"

static int32_t type_of(bool is_bytes)
{
    return is_bytes ? RN_U8 : RN_F32;
}

static rn_operand floats(const char *name, const float **field, bool is_there, int64_t count)
{
    return (rn_operand){name, RN_WEIGHT, field, is_there ? count : 0, .dtype = RN_F32};
}

static rn_operands operands(void *arguments)
{
    rn_folded_conv *op = arguments;
    const int64_t outputs = op->out.c;

    return (rn_operands){
        .items = {
            {"x", RN_INPUT, &op->x, rn_volume(op->in), .dtype = type_of(op->x_is_coded)},
            {"gate", RN_INPUT, &op->gate, op->has_gate * op->in.n * op->in.c, .dtype = RN_F32},
            {"residual", RN_INPUT, &op->residual, op->has_residual * rn_volume(op->out),
             .dtype = type_of(op->residual_is_coded)},
            {"weight", RN_WEIGHT, &op->weight, outputs * rn_terms(op),
             .dtype = type_of(op->is_int8)},
            {"bias", RN_WEIGHT, &op->bias, outputs, .dtype = RN_F32, .optional = true},
            floats("weight_scale", &op->weight_scale, op->is_int8, outputs),
            floats("weight_offset", &op->weight_offset, op->is_int8, outputs),
            floats("norm.weight", &op->norm_weight, op->has_norm, outputs),
            floats("norm.bias", &op->norm_bias, op->has_norm, outputs),
            floats("norm.running_mean", &op->running_mean, op->has_norm, outputs),
            floats("norm.running_var", &op->running_var, op->has_norm, outputs),
            floats("scale", &op->scale, op->scales, outputs),
            floats("input_coding", &op->x_coding, op->is_int8, 2 * op->in.c),
            floats("residual_coding", &op->residual_coding, op->residual_is_coded, 2 * outputs),
            floats("output_coding", &op->y_coding, op->y_is_coded, 2 * outputs),
            {"y", RN_OUTPUT, &op->y, rn_volume(op->out), .dtype = type_of(op->y_is_coded)},
            {"prepared", RN_PREPARED, .field = &op->prepared},
            {"scratch", RN_SCRATCH, .field = &op->scratch},
        }};
}

static double flops(const void *arguments)
{
    const rn_folded_conv *op = arguments;

    return 2 * (double)rn_volume(op->convolved) * (double)rn_terms(op);
}

/* The scratch memory holds one position's patch and sums, and then all that comes before pooling.
 * Doubles hold every sum of bytes exactly. */
static rn_room room(rn_backend *backend, const void *arguments)
{
    const rn_folded_conv *op = arguments;
    const int64_t patch = rn_taps(&op->window) * op->in.c;

    (void)backend;
    return (rn_room){.forward_scratch = (size_t)patch * sizeof(double) +
                                        (size_t)rn_volume(op->convolved) * sizeof(float)};
}

static double input_at(const rn_folded_conv *op, int64_t position, int64_t c)
{
    const int64_t channels = op->in.c, i = position * channels + c;
    const int64_t sample = position / (op->in.t * op->in.h * op->in.w);

    if (op->x_is_coded)
        return (float)op->x.u8[i] - op->x_coding[channels + c];
    const float value = op->x.f32[i] * (op->has_gate ? op->gate[sample * channels + c] : 1);

    if (!op->is_int8)
        return value;
    const float zero = op->x_coding[channels + c];

    return (float)rn_encode(value, op->x_coding[c], zero) - zero;
}

static void take_patch(const rn_folded_conv *op, int64_t position, double *patch)
{
    for (int64_t tap = 0; tap < rn_taps(&op->window); tap++) {
        const int64_t source = rn_source_of(op->in, op->convolved, &op->window, position, tap);

        for (int64_t c = 0; c < op->in.c; c++)
            *patch++ = source == RN_IN_PADDING ? 0 : input_at(op, source, c);
    }
}

static double sum_for(const rn_folded_conv *op, const double *patch, int64_t k)
{
    const int64_t inputs = op->in.c / op->groups, taps = rn_taps(&op->window);
    double sum = 0;

    patch += k / (op->out.c / op->groups) * inputs;
    for (int64_t tap = 0, i = k * taps * inputs; tap < taps; tap++, patch += op->in.c)
        for (int64_t c = 0; c < inputs; c++, i++)
            sum += patch[c] *
                   (op->is_int8 ? (float)(op->weight.u8[i] - RN_WEIGHT_ZERO) : op->weight.f32[i]);
    return sum;
}

static double residual_at(const rn_folded_conv *op, int64_t i, int64_t k)
{
    const float *coding = op->residual_coding;

    return !op->has_residual ? 0
           : op->residual_is_coded
               ? ((double)op->residual.u8[i] - coding[op->out.c + k]) * coding[k]
               : op->residual.f32[i];
}

static float pooled(const rn_folded_conv *op, const float *values, int64_t position, int64_t k)
{
    float best = -INFINITY;

    for (int64_t tap = 0; tap < rn_taps(&op->pool); tap++) {
        const int64_t source = rn_source_of(op->convolved, op->out, &op->pool, position, tap);
        const float value = source == RN_IN_PADDING ? -INFINITY : values[source * op->out.c + k];

        best = value > best || isnan(value) ? value : best;
    }
    return best;
}

static void forward(rn_backend *backend, const void *arguments)
{
    const rn_folded_conv *op = arguments;
    const int64_t outputs = op->out.c;
    double *patch = op->scratch;
    float *values = (void *)(patch + rn_taps(&op->window) * op->in.c);

    (void)backend;
    for (int64_t position = 0, i = 0; position < rn_positions(op->convolved); position++) {
        take_patch(op, position, patch);
        for (int64_t k = 0; k < outputs; k++, i++) {
            const rn_affine line = rn_fold_channel(op, k);

            values[i] = (float)rn_activate(op->activation, sum_for(op, patch, k) * line.factor +
                                                               line.shift + residual_at(op, i, k));
        }
    }
    for (int64_t position = 0, i = 0; position < rn_positions(op->out); position++)
        for (int64_t k = 0; k < outputs; k++, i++) {
            const float value = op->has_pool ? pooled(op, values, position, k) : values[i];

            if (op->y_is_coded)
                op->y.u8[i] = rn_encode(value, op->y_coding[k], op->y_coding[outputs + k]);
            else
                op->y.f32[i] = value;
        }
}

RN_OPERATION(folded_conv, .operands = operands, .reference = {.room = room, .forward = forward},
             .flops = flops, .cases = rn_folded_conv_cases);
