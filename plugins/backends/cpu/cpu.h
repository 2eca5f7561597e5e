/* The parts that the plugin is put together from. */
#ifndef CPU_H
#define CPU_H

#include <runner/private/backend.h>

/* The builds of install.c: each puts its vector kernels into the table. */
void install_baseline(rn_backend_ops *);
void install_avx2(rn_backend_ops *);
void install_avx512(rn_backend_ops *);

rn_status prepare_blas(rn_backend *);
void linear_forward(rn_backend *, const rn_linear *);
void linear_backward(rn_backend *, const rn_linear *);

#endif
