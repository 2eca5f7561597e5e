/* Cross entropy. For each row, `scratch` holds its largest logit, the sum of the exponentials
 * relative to that, and the sum of its classes' shares. */
#include "kernels.h"

#include <math.h>

/* How much the log-probability of the row's logit k counts in its loss. */
static double share(const rn_cross_entropy *op, int64_t row, int64_t k)
{
    const int64_t label = op->first_class + k;
    const double smoothing = op->smoothing;
    const double weight = op->class_weights ? op->class_weights[label] : 1;
    const double target =
        op->targets ? op->targets[row * op->classes + k] : (float)(op->labels[row] == label);

    return weight * ((1 - smoothing) * target + smoothing / (double)op->all_classes);
}

void reference_cross_entropy(rn_backend *backend, const rn_cross_entropy *op)
{
    double *largest = op->scratch, *sums = largest + op->rows, *shares = sums + op->rows;
    double loss = 0;

    (void)backend;
    for (int64_t row = 0; row < op->rows; row++) {
        largest[row] = -INFINITY;
        for (int64_t k = 0; k < op->classes; k++)
            largest[row] = fmax(largest[row], op->logits[row * op->classes + k]);
    }
    rn_combine(op->across, largest, op->rows, RN_MAX);
    for (int64_t row = 0; row < op->rows; row++) {
        sums[row] = shares[row] = 0;
        for (int64_t k = 0; k < op->classes; k++) {
            sums[row] += exp(op->logits[row * op->classes + k] - largest[row]);
            shares[row] += share(op, row, k);
        }
    }
    rn_combine(op->across, sums, 2 * op->rows, RN_SUM);
    for (int64_t row = 0; row < op->rows; row++)
        for (int64_t k = 0; k < op->classes; k++) {
            const int64_t i = row * op->classes + k;
            const double log_probability = op->logits[i] - largest[row] - log(sums[row]);
            const double slope = shares[row] * exp(log_probability) - share(op, row, k);

            loss -= share(op, row, k) * log_probability;
            if (op->dlogits)
                op->dlogits[i] = (float)(op->gradient_scale * slope / op->divisor);
        }
    reference_record_loss(op, loss);
}

void reference_record_loss(const rn_cross_entropy *op, double sum)
{
    rn_health *health = op->health;

    health->loss = (float)(sum / op->divisor + (op->add_to_loss ? health->loss : 0));
    if (!isfinite(health->loss) && health->bad_step == 0)
        health->bad_step = op->step;
}
