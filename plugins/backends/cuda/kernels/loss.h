/* Cross entropy. The scratch holds three vectors over the rows: the largest logit, which the row's
 * loss later replaces; the sum of the exponentials; and the sum of the classes' shares. */
#ifndef CUDA_KERNELS_LOSS_H
#define CUDA_KERNELS_LOSS_H

#include "octet.h"

/* How much the log-probability of the row's logit k counts in its loss. */
static inline double class_share(const rn_cross_entropy *op, int64_t row, int64_t k)
{
    const int64_t label = op->first_class + k;
    const double wanted =
        op->targets ? op->targets[row * op->classes + k] : (float)(op->labels[row] == label);
    const double smoothed = wanted + op->smoothing * (1 / (double)op->all_classes - wanted);

    return op->class_weights ? op->class_weights[label] * smoothed : smoothed;
}

static inline pair largest_logit_part(const rn_cross_entropy *op, int64_t row, int lane, form shape)
{
    float largest = -INFINITY;

    (void)shape;
    for (int64_t k = lane; k < op->classes; k += LANES)
        largest = fmaxf(largest, op->logits[row * op->classes + k]);
    return pair_of(largest, 0);
}

static inline void largest_logit_done(const rn_cross_entropy *op, int64_t row, pair largest,
                                      form shape)
{
    (void)shape;
    op->scratch[row] = largest.first;
}

static inline pair exponentials_part(const rn_cross_entropy *op, int64_t row, int lane, form shape)
{
    pair sums = {0, 0};

    (void)shape;
    for (int64_t k = lane; k < op->classes; k += LANES) {
        sums.first += exp(op->logits[row * op->classes + k] - op->scratch[row]);
        sums.second += class_share(op, row, k);
    }
    return sums;
}

static inline void exponentials_done(const rn_cross_entropy *op, int64_t row, pair sums, form shape)
{
    (void)shape;
    op->scratch[op->rows + row] = sums.first;
    op->scratch[2 * op->rows + row] = sums.second;
}

static inline pair row_loss_part(const rn_cross_entropy *op, int64_t row, int lane, form shape)
{
    const double largest = op->scratch[row], sum = op->scratch[op->rows + row];
    const double shares = op->scratch[2 * op->rows + row];
    double loss = 0;

    (void)shape;
    for (int64_t k = lane; k < op->classes; k += LANES) {
        const int64_t i = row * op->classes + k;
        const double share = class_share(op, row, k),
                     surprise = log(sum) - (op->logits[i] - largest);

        loss += share * surprise;
        if (op->dlogits)
            op->dlogits[i] =
                (float)(op->gradient_scale * (shares * exp(-surprise) - share) / op->divisor);
    }
    return pair_of(loss, 0);
}

static inline void row_loss_done(const rn_cross_entropy *op, int64_t row, pair loss, form shape)
{
    (void)shape;
    op->scratch[row] = loss.first;
}

static inline pair record_loss_part(const rn_cross_entropy *op, int64_t only, int lane, form shape)
{
    (void)only, (void)shape;
    return lane_sum(op->scratch, op->rows, lane);
}

static inline void record_loss_done(const rn_cross_entropy *op, int64_t only, pair sum, form shape)
{
    const float loss = (float)(sum.first / op->divisor + (op->add_to_loss ? op->health->loss : 0));

    (void)only, (void)shape;
    op->health->loss = loss;
    if (!isfinite(loss) && op->health->bad_step == 0)
        op->health->bad_step = op->step;
}

#endif
