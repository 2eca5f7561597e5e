/* The bodies of all the kernels, for whatever runs them. */
#ifndef CUDA_KERNELS_ALL_H
#define CUDA_KERNELS_ALL_H

#include "bias.h"
#include "copies.h"
#include "elementwise.h"
#include "loss.h"
#include "norm_backward.h"
#include "update.h"

static inline pair joined(pair a, pair b, int how)
{
    return how == RN_MAX ? pair_of(fmax(a.first, b.first), 0)
                         : pair_of(a.first + b.first, a.second + b.second);
}

#endif
