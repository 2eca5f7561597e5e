/* The bodies of all the kernels, for whatever runs them. */
#ifndef CUDA_KERNELS_ALL_H
#define CUDA_KERNELS_ALL_H

#include "copies.h"
#include "elementwise.h"
#include "layer_norm.h"
#include "linear.h"
#include "loss.h"
#include "norm_backward.h"
#include "softmax.h"
#include "tokens.h"
#include "update.h"

static inline pair joined(pair a, pair b, int how)
{
    return how == RN_MAX ? pair_of(fmax(a.first, b.first), 0)
                         : pair_of(a.first + b.first, a.second + b.second);
}

static inline duo joined_duos(duo a, duo b, int how)
{
    return how == EXPONENTIAL_SUM ? joined_exponentials(a, b)
                                  : duo_of(a.first + b.first, a.second + b.second);
}

#endif
