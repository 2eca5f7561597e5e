/* The gradient's norm, and one pass that clips it, steps the optimizer and zeroes it. */
#ifndef CUDA_KERNELS_UPDATE_H
#define CUDA_KERNELS_UPDATE_H

#include "octet.h"

static inline cell in_piece(const rn_segment *piece, int64_t octet)
{
    cell at = in_vector(octet, piece->count);

    at.offset += piece->first;
    return at;
}

static inline pair square_piece_part(const updating *update, int64_t number, int lane, form shape)
{
    const rn_segment *piece = &update->pieces[number];
    double squares = 0;

    for (int64_t octet = lane; !piece->is_copy && octet < octets_in(piece->count); octet += LANES) {
        const floats gradient = load(update->op.gradients, in_piece(piece, octet), shape);

        EACH(k)
            squares += (double)gradient.at[k] * gradient.at[k];
    }
    return pair_of(squares, 0);
}

static inline void square_piece_done(const updating *update, int64_t number, pair squares,
                                     form shape)
{
    (void)shape;
    update->by_piece[number] = squares.first;
}

static inline pair join_pieces_part(const updating *update, int64_t only, int lane, form shape)
{
    (void)only, (void)shape;
    return lane_sum(update->by_piece, update->piece_count, lane);
}

static inline void join_pieces_done(const updating *update, int64_t only, pair squares, form shape)
{
    (void)shape;
    update->squares[only] = squares.first;
}

static inline void judge_gradient_at(const updating *update, int64_t only, form shape)
{
    const rn_update *op = &update->op;
    const double norm = sqrt(update->squares[only]);

    (void)shape;
    *update->clip = -1;
    if (op->health->bad_step != 0)
        return;
    op->health->gradient_norm = (float)norm;
    if (isfinite((float)norm))
        *update->clip = op->clip_norm > 0 ? fmin(1.0, op->clip_norm / (norm + 1e-6)) : 1;
    else
        op->health->bad_step = op->step;
}

static inline floats after_sgd(const rn_update *op, cell at, form shape, floats weights,
                               floats gradient, float rate, float decay)
{
    const float momentum = (float)op->momentum;
    floats velocity = momentum != 0 ? load(op->first_moment, at, shape) : all_of(0);

    EACH(k) {
        const float slope = gradient.at[k] + decay * weights.at[k];

        velocity.at[k] = momentum * velocity.at[k] + slope;
        weights.at[k] -= rate * (op->nesterov ? slope + momentum * velocity.at[k] : velocity.at[k]);
    }
    if (momentum != 0)
        store(op->first_moment, at, shape, velocity);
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

static inline floats after_adamw(const updating *update, cell at, form shape, floats weights,
                                 floats gradient, float rate, const rn_segment *piece)
{
    const rn_update *op = &update->op;
    const float first_correction = correction_of(op->beta1, op->number - piece->missed);
    const float second_correction = correction_of(op->beta2, op->number - piece->missed);
    const float decay = piece->weight_decay;
    floats first = load(op->first_moment, at, shape), second = load(op->second_moment, at, shape);

    EACH(k) {
        const float slope = gradient.at[k];

        first.at[k] = (float)op->beta1 * first.at[k] + update->first_share * slope;
        second.at[k] = (float)op->beta2 * second.at[k] + update->second_share * slope * slope;
        const float spread = sqrtf(second.at[k] * second_correction) + (float)op->eps;

        weights.at[k] -= rate * (decay * weights.at[k] + first.at[k] * first_correction / spread);
    }
    store(op->first_moment, at, shape, first);
    store(op->second_moment, at, shape, second);
    return weights;
}

/* Every piece has room for PIECE elements in the count of octets, however short it is. */
static inline void step_at(const updating *update, int64_t octet, form shape)
{
    const rn_update *op = &update->op;
    const rn_segment *piece = &update->pieces[octet / octets_in(PIECE)];
    const float clip = (float)*update->clip, rate = (float)(op->rate * piece->rate_factor);

    octet %= octets_in(PIECE);
    if (clip < 0 || octet >= octets_in(piece->count))
        return;
    const cell at = in_piece(piece, octet);
    const floats weights = load(op->weights, at, shape);
    floats gradient = load(op->gradients, at, shape);

    EACH(k)
        gradient.at[k] *= clip;
    store(op->weights, at, shape,
          op->optimizer == RN_ADAMW
              ? after_adamw(update, at, shape, weights, gradient, rate, piece)
              : after_sgd(op, at, shape, weights, gradient, rate, piece->weight_decay));
    store(op->gradients, at, shape, all_of(0));
}

#endif
