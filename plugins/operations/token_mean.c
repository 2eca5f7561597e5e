#include "token_mean.h"

#include "trial/trial.h"

static rn_operands operands(void *arguments)
{
    rn_token_mean *op = arguments;

    return (rn_operands){
        .items = {
            {"x", RN_INPUT, &op->x, op->sequences * op->tokens * op->channels, .gradient = &op->dx},
            {"y", RN_OUTPUT, &op->y, op->sequences * op->channels, .gradient = &op->dy},
        }};
}

static void forward(rn_backend *backend, const void *arguments)
{
    const rn_token_mean *op = arguments;

    (void)backend;
    for (int64_t n = 0; n < op->sequences; n++)
        for (int64_t c = 0; c < op->channels; c++) {
            double sum = 0;

            for (int64_t token = op->first; token < op->first + op->count; token++)
                sum += op->x.f32[(n * op->tokens + token) * op->channels + c];
            op->y.f32[n * op->channels + c] = (float)(sum / (double)op->count);
        }
}

static void backward(rn_backend *backend, const void *arguments)
{
    const rn_token_mean *op = arguments;

    (void)backend;
    for (int64_t row = 0; row < op->sequences * op->tokens; row++) {
        const int64_t n = row / op->tokens, token = row % op->tokens;
        const bool counts = token >= op->first && token < op->first + op->count;

        for (int64_t c = 0; c < op->channels; c++)
            op->dx.f32[row * op->channels + c] =
                counts ? op->dy.f32[n * op->channels + c] / (float)op->count : 0;
    }
}

/* ---- Cases ---- */

static void any_mean(trial *t)
{
    rn_token_mean op = {.sequences = pick(t, 1, 9)};

    op.tokens = pick(t, 1, 60);
    op.channels = pick(t, 1, 100);
    op.first = pick(t, 0, op.tokens - 1);
    op.count = toss(t) ? 1 : op.tokens - op.first;
    set_subject(t, "%d of %d tokens of %d channels", (int)op.count, (int)op.tokens,
                (int)op.channels);
    try_both_passes(t, &op);
}

static const rn_cases cases[] = {{"the mean of tokens", any_mean, 14, false}, {0}};

RN_OPERATION(token_mean, .operands = operands, .cases = cases,
             .reference = {.forward = forward, .backward = backward});
