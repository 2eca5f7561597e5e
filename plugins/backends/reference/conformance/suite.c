#include "suite.h"

const suite_part conformance_suite[] = {
    {"memory operations", memory_operations, 6},
    {"gate, axpby and dropout", flat_operations, 6},
    {"transpose", any_transpose, 12},
    {"standardize", any_standardize, 10},
    {"temporal shift", any_shift, 16},
    {"linear layers", any_linear, 24},
    {"convolution with any window and groups", any_conv, 40},
    {"3x3 convolution with any padding", three_by_three_conv, 10},
    {"convolution of few channels", first_conv, 15},
    {"depthwise convolution", depthwise_conv, 12},
    {"pooling, with ties and NaN", any_pool, 40},
    {"batch norm with every fusion", any_norm, 50},
    {"batch norm in splits", split_norm, 24},
    {"batch norm across ranks", shared_norm, 16},
    {"batch norm far from zero", norm_far_from_zero, 2},
    {"batch norm of NaN", norm_of_nan, 12},
    {"cross entropy", any_loss, 24},
    {"cross entropy across ranks", sharded_loss, 16},
    {"cross entropy of NaN", bad_loss, 6},
    {"the optimizers", any_update, 20},
    {"the optimizers across ranks", shared_update, 6},
    {"a bad gradient", bad_update, 4},
    {"a bad gradient on another rank", shared_bad_update, 4},
    {0},
};

const char *suite_part_name(int part)
{
    return conformance_suite[part].name;
}

rn_status check_part(rn_backend *backend, int part)
{
    const suite_part *chosen = &conformance_suite[part];

    return compare_backends((candidates){backend, 1, false}, chosen->scenario, chosen->cases);
}
