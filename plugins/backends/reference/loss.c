/* Cross entropy, as PyTorch's cross_entropy with mean reduction. */
#include "kernels.h"

#include <math.h>

static double class_weight(const rn_cross_entropy *op, int64_t k)
{
    return op->class_weights ? op->class_weights[k] : 1;
}

/* How much the log-probability of class k counts in the row's loss. */
static double share(const rn_cross_entropy *op, int64_t row, int64_t k)
{
    const double smoothing = op->smoothing;
    const double target =
        op->targets ? op->targets[row * op->classes + k] : (float)(op->labels[row] == k);

    return class_weight(op, k) * ((1 - smoothing) * target + smoothing / (double)op->classes);
}

/* With labels the mean is weighted by their classes; with probabilities it is not. */
static double divisor_of(const rn_cross_entropy *op)
{
    double divisor = 0;

    for (int64_t row = 0; row < op->rows; row++)
        divisor += op->targets ? 1 : class_weight(op, op->labels[row]);
    return divisor;
}

static double log_sum_exp(const float *logits, int64_t count)
{
    double largest = logits[0], sum = 0;

    for (int64_t i = 1; i < count; i++)
        largest = fmax(largest, logits[i]);
    for (int64_t i = 0; i < count; i++)
        sum += exp(logits[i] - largest);
    return largest + log(sum);
}

void reference_cross_entropy(rn_backend *backend, const rn_cross_entropy *op)
{
    const double divisor = divisor_of(op);
    double loss = 0;

    (void)backend;
    for (int64_t row = 0; row < op->rows; row++) {
        const float *logits = op->logits + row * op->classes;
        const double normalizer = log_sum_exp(logits, op->classes);
        double shares = 0;

        for (int64_t k = 0; k < op->classes; k++) {
            loss += share(op, row, k) * (normalizer - logits[k]);
            shares += share(op, row, k);
        }
        for (int64_t k = 0; op->dlogits && k < op->classes; k++) {
            const double slope = shares * exp(logits[k] - normalizer) - share(op, row, k);

            op->dlogits[row * op->classes + k] = (float)(op->gradient_scale * slope / divisor);
        }
    }
    op->health->loss = (float)(loss / divisor);
    if (!isfinite(op->health->loss) && op->health->bad_step == 0)
        op->health->bad_step = op->step;
}
