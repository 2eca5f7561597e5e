/* The gradient's norm, and one pass that clips it, steps the optimizer and zeroes it. */
#ifndef CUDA_KERNELS_UPDATE_H
#define CUDA_KERNELS_UPDATE_H

#include "quad.h"

static inline cell in_piece(const rn_segment *piece, int64_t quad)
{
    cell at = in_vector(quad, piece->count);

    at.offset += piece->first;
    return at;
}

static inline pair square_piece_part(const updating *update, int64_t number, int lane)
{
    const rn_segment *piece = &update->pieces[number];
    double squares = 0;

    for (int64_t quad = lane; !piece->is_copy && quad < quads_in(piece->count); quad += LANES) {
        const floats gradient = load(update->op.gradients, in_piece(piece, quad));

        EACH(k)
            squares += (double)gradient.at[k] * gradient.at[k];
    }
    return pair_of(squares, 0);
}

static inline void square_piece_done(const updating *update, int64_t number, pair squares)
{
    update->by_piece[number] = squares.first;
}

static inline pair join_pieces_part(const updating *update, int64_t only, int lane)
{
    (void)only;
    return lane_sum(update->by_piece, update->piece_count, lane);
}

static inline void join_pieces_done(const updating *update, int64_t only, pair squares)
{
    update->squares[only] = squares.first;
}

static inline void judge_gradient_at(const updating *update, int64_t only)
{
    const rn_update *op = &update->op;
    const double norm = sqrt(update->squares[only]);

    *update->clip = -1;
    if (op->health->bad_step != 0)
        return;
    op->health->gradient_norm = (float)norm;
    if (isfinite((float)norm))
        *update->clip = op->clip_norm > 0 ? fmin(1.0, op->clip_norm / (norm + 1e-6)) : 1;
    else
        op->health->bad_step = op->step;
}

static inline floats after_sgd(const rn_update *op, cell at, floats weights, floats gradient,
                               float rate, float decay)
{
    const float momentum = (float)op->momentum;
    floats velocity = momentum != 0 ? load(op->first_moment, at) : all_of(0);

    EACH(k) {
        const float slope = gradient.at[k] + decay * weights.at[k];

        velocity.at[k] = momentum * velocity.at[k] + slope;
        weights.at[k] -= rate * (op->nesterov ? slope + momentum * velocity.at[k] : velocity.at[k]);
    }
    if (momentum != 0)
        store(op->first_moment, at, velocity);
    return weights;
}

/* 1 / (1 - beta ^ number), by squaring. */
static inline float correction_of(double beta, int64_t number)
{
    double power = 1;

    for (; number > 0; number /= 2) {
        power *= number % 2 ? beta : 1;
        beta *= beta;
    }
    return (float)(1 / (1 - power));
}

static inline floats after_adamw(const updating *update, cell at, floats weights, floats gradient,
                                 float rate, const rn_segment *piece)
{
    const rn_update *op = &update->op;
    const float first_correction = correction_of(op->beta1, op->number - piece->missed);
    const float second_correction = correction_of(op->beta2, op->number - piece->missed);
    const float decay = piece->weight_decay;
    floats first = load(op->first_moment, at), second = load(op->second_moment, at);

    EACH(k) {
        const float slope = gradient.at[k];

        first.at[k] = (float)op->beta1 * first.at[k] + update->first_share * slope;
        second.at[k] = (float)op->beta2 * second.at[k] + update->second_share * slope * slope;
        const float spread = sqrtf(second.at[k] * second_correction) + (float)op->eps;

        weights.at[k] -= rate * (decay * weights.at[k] + first.at[k] * first_correction / spread);
    }
    store(op->first_moment, at, first);
    store(op->second_moment, at, second);
    return weights;
}

/* Every piece has room for PIECE elements in the count of quads, however short it is. */
static inline void step_at(const updating *update, int64_t quad)
{
    const rn_update *op = &update->op;
    const rn_segment *piece = &update->pieces[quad / quads_in(PIECE)];
    const float clip = (float)*update->clip, rate = (float)(op->rate * piece->rate_factor);

    quad %= quads_in(PIECE);
    if (clip < 0 || quad >= quads_in(piece->count))
        return;
    const cell at = in_piece(piece, quad);
    const floats weights = load(op->weights, at);
    floats gradient = load(op->gradients, at);

    EACH(k)
        gradient.at[k] *= clip;
    store(op->weights, at,
          op->optimizer == RN_ADAMW
              ? after_adamw(update, at, weights, gradient, rate, piece)
              : after_sgd(op, at, weights, gradient, rate, piece->weight_decay));
    store(op->gradients, at, all_of(0));
}

#endif
