/* Within each sample, channels [0, fold) take the next frame's values and [fold, 2 fold) the
 * previous frame's, or zeros where there is none; the rest are copied. */
#ifndef RUNNER_OPERATIONS_SHIFT_H
#define RUNNER_OPERATIONS_SHIFT_H

#include "operation.h"

typedef struct rn_shift {
    rn_extent extent;
    int64_t fold;
    bool backward; /* swaps next and previous, which gives the gradient */
    bool add_to_y, add_to_dx;
    rn_in x;
    rn_out y;
    rn_in dy;
    rn_out dx;
} rn_shift;

extern const rn_operation rn_shift_operation;

#endif
