/* PyTorch's clip_grad_norm_, followed by its SGD or AdamW. */
#ifndef RUNNER_OPERATIONS_UPDATE_H
#define RUNNER_OPERATIONS_UPDATE_H

#include "health.h"
#include "operation.h"

#include <math.h>

enum { RN_SGD = 0, RN_ADAMW = 1 };

typedef struct rn_segment {
    int64_t first, count;
    float rate_factor, weight_decay;
    bool is_copy; /* another rank counts it in the gradient's norm */
    int64_t
        missed; /* so many of the updates before this one do not count for AdamW's corrections */
} rn_segment;

/* Measures and clips the gradient, steps the optimizer and zeroes the gradient. Once
 * health->bad_step is set, by this call or before, it changes nothing. */
typedef struct rn_update {
    int32_t optimizer;
    bool nesterov;
    double rate, momentum, beta1, beta2, eps;
    double clip_norm; /* 0 for none */
    int64_t number;   /* of this update, from 1 */
    int64_t step;
    const rn_segment *segments; /* on the host */
    int64_t segment_count;
    float *weights, *gradients, *first_moment, *second_moment;
    rn_health *health;
    rn_across across; /* for the squared norm, which is shared even after a bad step */
} rn_update;

/* For a kernel in host memory, which has this rank's share of the gradient's squared norm. If the
 * update is to go ahead, it gives the factor that clips the gradient. */
static inline bool rn_judge_gradient(const rn_update *op, double squares, double *clip)
{
    rn_combine(op->across, &squares, 1, RN_SUM);
    if (op->health->bad_step != 0)
        return false;
    const double norm = sqrt(squares);

    op->health->gradient_norm = (float)norm;
    if (!isfinite(op->health->gradient_norm)) {
        op->health->bad_step = op->step;
        return false;
    }
    *clip = op->clip_norm > 0 ? fmin(1.0, op->clip_norm / (norm + 1e-6)) : 1;
    return true;
}

extern const rn_operation rn_update_operation;

#endif
