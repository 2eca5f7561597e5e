/* The conformance suite: every operation of a back end, beside the reference, in seeded cases. */
#ifndef CONFORMANCE_SUITE_H
#define CONFORMANCE_SUITE_H

#include "trial.h"

typedef struct suite_part {
    const char *name;
    scenario *scenario;
    int64_t cases;
} suite_part;

/* It ends with a NULL name. */
extern const suite_part conformance_suite[];

const char *suite_part_name(int part);
rn_status check_part(rn_backend *, int part);

scenario memory_operations, flat_operations, any_transpose, any_standardize, any_shift, any_linear;
scenario any_conv, three_by_three_conv, first_conv, depthwise_conv, any_pool;
scenario any_norm, split_norm, shared_norm, norm_far_from_zero, norm_of_nan;
scenario any_loss, sharded_loss, bad_loss, any_update, shared_update, bad_update, shared_bad_update;

/* For scenarios with shapes of their own. */
typedef struct conv_shape {
    rn_extent in;
    int64_t outputs, groups;
    rn_window window;
} conv_shape;

void try_conv(trial *, const conv_shape *, bool every_gradient);
void try_linear(trial *, int64_t rows, int64_t inputs, int64_t outputs);

#endif
