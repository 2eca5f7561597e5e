/* The names that other programs give to a model's tensors. */
#ifndef RUNNER_WEIGHT_NAMES_H
#define RUNNER_WEIGHT_NAMES_H

#include "core/loop/safetensors.h"

/* Integer tensors, such as PyTorch's num_batches_tracked, are counters that nothing reads. */
bool is_weight(const named_view *);

#endif
