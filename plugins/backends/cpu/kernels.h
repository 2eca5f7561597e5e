/* The vector kernels, which are compiled once for each instruction set, with ISA as its name. */
#ifndef CPU_KERNELS_H
#define CPU_KERNELS_H

#include "vector.h"
#include "work.h"

#include "plugins/operations/operation.h"

/* Gives a function a symbol such as multiply_avx2, so that the builds can be linked together. */
#define PER_ISA(name) __asm__(#name "_" ISA)

#define RN_KERNEL_LIST "rn_kernels_" ISA

#endif
