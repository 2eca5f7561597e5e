/* Kernels in which each output comes from one element of each input. */
#ifndef CUDA_KERNELS_ELEMENTWISE_H
#define CUDA_KERNELS_ELEMENTWISE_H

#include "quad.h"

#include <runner/random.h>

static inline void gate_at(const gating *op, int64_t quad)
{
    const cell at = in_vector(quad, op->count);

    store(op->y, at, gated(load(op->x, at), load(op->gate, at)));
}

static inline void axpby_at(const rn_axpby *op, int64_t quad)
{
    const cell at = in_vector(quad, op->count);
    const floats x = load(op->x.f32, at);
    floats y = op->a == 0 ? all_of(0) : load(op->y.f32, at);

    EACH(k)
        y.at[k] = op->a * y.at[k] + op->b * x.at[k];
    store(op->y.f32, at, y);
}

static inline void dropout_at(const rn_dropout *op, int64_t quad)
{
    const cell at = in_vector(quad, op->count);
    floats values = load(op->x.f32, at);

    EACH(k) {
        const uint64_t bits = rn_scramble(op->key + (uint64_t)(at.offset + k));
        const float draw = (float)(bits >> 40) * 0x1p-24f;

        values.at[k] = draw < op->rate ? 0 : values.at[k] * (1 / (1 - op->rate));
    }
    store(op->y.f32, at, values);
}

/* Every layout of a batch is outer x channels x inner. A quad finds its first element's channel
 * by division, and counts on from there. */
static inline void standardize_at(const rn_standardize *op, int64_t quad)
{
    const cell at = in_vector(quad, op->outer * op->channels * op->inner);
    const bytes x = load_bytes(op->bytes + at.offset, at.count);
    const int64_t run = at.offset / op->inner;
    int64_t within = at.offset - run * op->inner, c = run % op->channels;
    floats y;

    EACH(k) {
        y.at[k] = ((float)x.at[k] - op->mean[c]) / op->std[c];
        if (++within == op->inner) {
            within = 0;
            c = c + 1 == op->channels ? 0 : c + 1;
        }
    }
    store(op->y.f32, at, y);
}

#endif
