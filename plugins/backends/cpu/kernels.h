/* The vector kernels, which are compiled once for each instruction set, with ISA as its name. */
#ifndef CPU_KERNELS_H
#define CPU_KERNELS_H

#include "vector.h"
#include "work.h"

#include <runner/private/backend.h>

/* Gives a function a symbol such as multiply_avx2, so that the builds can be linked together. */
#define PER_ISA(name) __asm__(#name "_" ISA)

size_t conv_scratch(rn_backend *, const rn_conv *, bool backward) PER_ISA(conv_scratch);
void conv_forward(rn_backend *, const rn_conv *) PER_ISA(conv_forward);
void conv_backward(rn_backend *, const rn_conv *) PER_ISA(conv_backward);
size_t norm_saved(rn_backend *, const rn_norm *) PER_ISA(norm_saved);
size_t norm_scratch(rn_backend *, const rn_norm *) PER_ISA(norm_scratch);
void norm_forward(rn_backend *, const rn_norm *) PER_ISA(norm_forward);
void norm_backward(rn_backend *, const rn_norm *) PER_ISA(norm_backward);
void pool_forward(rn_backend *, const rn_pool *) PER_ISA(pool_forward);
void pool_backward(rn_backend *, const rn_pool *) PER_ISA(pool_backward);
void shift_frames(rn_backend *, const rn_shift *) PER_ISA(shift_frames);
void gate(rn_backend *, const rn_gate *) PER_ISA(gate);
void axpby(rn_backend *, const rn_axpby *) PER_ISA(axpby);
void dropout(rn_backend *, const rn_dropout *) PER_ISA(dropout);
void transpose(rn_backend *, const rn_transpose *) PER_ISA(transpose);
void standardize(rn_backend *, const rn_standardize *) PER_ISA(standardize);
void cross_entropy(rn_backend *, const rn_cross_entropy *) PER_ISA(cross_entropy);
void update(rn_backend *, const rn_update *) PER_ISA(update);

void install(rn_backend_ops *) PER_ISA(install);

#endif
