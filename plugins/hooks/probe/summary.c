/* A layer that sums up a map or tokens as one row, so that a head can read any block. */
#include <runner/onnx.h>

/* A transformer's first token is its class token, which is kept beside the mean of the others. */
static int64_t tokens_kept(rn_shape in)
{
    return in.form == RN_TOKENS && in.width > 1;
}

static rn_status plan(rn_instance *layer, rn_layer_plan *plan)
{
    const rn_shape in = plan->inputs[0];

    (void)layer;
    plan->output = (rn_shape){RN_ROW, in.frames, 1, 1, (1 + tokens_kept(in)) * in.channels};
    return RN_OK;
}

/* Each position goes into one part of the output, and its gradient comes back from there. */
static void connect(const rn_layer_call *call, bool backward)
{
    const rn_shape in = call->plan->inputs[0];
    const int64_t channels = in.channels, positions = in.height * in.width, kept = tokens_kept(in);

    for (int64_t frame = 0; frame < call->samples * in.frames; frame++)
        for (int64_t position = 0; position < positions; position++) {
            const int64_t here = (frame * positions + position) * channels;
            const int64_t there = (frame * (1 + kept) + (position >= kept ? kept : 0)) * channels;
            const float share = position >= kept ? 1 / (float)(positions - kept) : 1;
            const float *from =
                backward ? call->output.gradient + there : call->inputs->values + here;
            float *to = backward ? call->inputs->gradient + here : call->output.values + there;

#pragma omp simd
            for (int64_t c = 0; c < channels; c++)
                to[c] += share * from[c];
        }
}

static rn_status forward(rn_instance *layer, const rn_layer_call *call)
{
    (void)layer;
    for (int64_t i = 0; i < call->samples * rn_value_count(call->plan->output); i++)
        call->output.values[i] = 0;
    connect(call, false);
    return RN_OK;
}

static rn_status backward(rn_instance *layer, const rn_layer_call *call)
{
    (void)layer;
    connect(call, true);
    return RN_OK;
}

static const char *mean_of_tokens(rn_onnx *onnx, int64_t first, int64_t end)
{
    const char *tokens =
        RN_ONNX(onnx, "Slice",
                {onnx->inputs[0], rn_onnx_integers(onnx, 1, &first),
                 rn_onnx_integers(onnx, 1, &end), rn_onnx_integers(onnx, 1, &(int64_t){1})});

    return RN_ONNX(onnx, "ReduceMean", {tokens},
                   .attributes = {RN_ONNX_INTS("axes", 1, 1), RN_ONNX_INT("keepdims", 0)});
}

static const char *to_onnx(rn_instance *layer, const rn_layer_plan *plan, rn_onnx *onnx)
{
    const rn_shape in = plan->inputs[0];

    (void)layer;
    if (!tokens_kept(in))
        return RN_ONNX(onnx, "Flatten",
                       {in.form == RN_MAP ? RN_ONNX(onnx, "GlobalAveragePool", {onnx->inputs[0]})
                                          : onnx->inputs[0]});
    const char *first = mean_of_tokens(onnx, 0, 1), *others = mean_of_tokens(onnx, 1, in.width);

    return RN_ONNX(onnx, "Concat", {first, others}, .attributes = {RN_ONNX_INT("axis", 1)});
}

RN_LAYER(summary, 0,
         .summary = "A row of a map's means; of tokens, the first and the mean of the others.",
         .plan = plan, .forward = forward, .backward = backward, .to_onnx = to_onnx);
