#ifndef RUNNER_OPERATIONS_CROSS_ENTROPY_H
#define RUNNER_OPERATIONS_CROSS_ENTROPY_H

#include "health.h"
#include "operation.h"

#include <math.h>

/* PyTorch's cross_entropy, summed over the rows and divided by `divisor`.
 *
 * The logits are the classes [first_class, first_class + classes) of `all_classes`. If that is not
 * all of them, `across` leads to the ranks with the rest of these rows, and the ranks' losses add
 * up to the whole. Labels and class weights count all classes; targets are cut like the logits. */
typedef struct rn_cross_entropy {
    int64_t rows, classes, first_class, all_classes;
    double divisor;
    const float *logits;
    const int32_t *labels;
    const float *targets;       /* rows x classes probabilities in place of the labels, or NULL */
    const float *class_weights; /* or NULL */
    float smoothing;
    float *dlogits;
    float gradient_scale;
    int64_t step; /* for health->bad_step; 0 to leave that alone */
    rn_health *health;
    bool add_to_loss;
    rn_across across;
    double *scratch; /* 3 x rows */
} rn_cross_entropy;

/* Every kernel's. */
static inline rn_room rn_cross_entropy_room(rn_backend *backend, const void *arguments)
{
    (void)backend;
    return (rn_room){0, 3 * (size_t)((const rn_cross_entropy *)arguments)->rows * sizeof(double),
                     0};
}

/* For a kernel in host memory, which has the sum of the rows' losses. */
static inline void rn_record_loss(const rn_cross_entropy *op, double sum)
{
    rn_health *health = op->health;

    health->loss = (float)(sum / op->divisor + (op->add_to_loss ? health->loss : 0));
    if (!isfinite(health->loss) && health->bad_step == 0)
        health->bad_step = op->step;
}

extern const rn_operation rn_cross_entropy_operation;

#endif
