#include "plugins/operations/token_mean.h"
#include "kernels.h"

static void average(const rn_token_mean *op, const float *x, float *y)
{
    for (int64_t c = 0; c < op->channels; c += LANES) {
        vector sum = {0};

        for (int64_t token = op->first; token < op->first + op->count; token++)
            sum += load_some(x + token * op->channels + c, op->channels - c);
        store_some(y + c, sum / (float)op->count, op->channels - c);
    }
}

static void forward(rn_backend *backend, const void *arguments)
{
    const rn_token_mean *op = arguments;
    const int workers = workers_for(op->sequences * op->count * op->channels, backend->threads);

    EACH_WORKER(worker, workers) {
        const span mine = part_of(op->sequences, worker, workers);

        for (int64_t n = mine.first; n < mine.end; n++)
            average(op, op->x.f32 + n * op->tokens * op->channels, op->y.f32 + n * op->channels);
    }
}

static void share_out(const rn_token_mean *op, int64_t row)
{
    const int64_t channels = op->channels, token = row % op->tokens;
    const bool counts = token >= op->first && token < op->first + op->count;
    const float *dy = op->dy.f32 + row / op->tokens * channels;
    float *dx = op->dx.f32 + row * channels;

    for (int64_t c = 0; c < channels; c += LANES)
        store_some(dx + c, counts ? load_some(dy + c, channels - c) / (float)op->count : splat(0),
                   channels - c);
}

static void backward(rn_backend *backend, const void *arguments)
{
    const rn_token_mean *op = arguments;
    const int workers = workers_for(op->sequences * op->tokens * op->channels, backend->threads);

    EACH_WORKER(worker, workers) {
        const span rows = part_of(op->sequences * op->tokens, worker, workers);

        for (int64_t row = rows.first; row < rows.end; row++)
            share_out(op, row);
    }
}

RN_KERNEL(token_mean, RN_F32, .forward = forward, .backward = backward);
