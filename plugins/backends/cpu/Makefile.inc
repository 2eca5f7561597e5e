plugin_LTLIBRARIES += plugins/cpu.la
plugins_cpu_la_SOURCES = \
	plugins/backends/cpu/blas.c \
	plugins/backends/cpu/blas.h \
	plugins/backends/cpu/plugin.c
plugins_cpu_la_CFLAGS = $(AM_CFLAGS) -I$(top_srcdir) $(OPENMP_CFLAGS) $(OPENBLAS_CFLAGS)
plugins_cpu_la_LDFLAGS = $(MODULE_LDFLAGS)
plugins_cpu_la_LIBADD = $(CPU_KERNELS) plugins/operations/libhost_memory.la \
	$(OPENBLAS_LIBS) -lm

# The vector kernels are built once for each instruction set.
noinst_LTLIBRARIES += $(CPU_KERNELS)
CPU_KERNEL_CFLAGS = $(AM_CFLAGS) -I$(top_srcdir) $(OPENMP_CFLAGS) -ffp-contract=fast -fno-math-errno
if CLANG
# It warns of each loop marked UNROLLED whose count it has not yet worked out, as at -O1.
CPU_KERNEL_CFLAGS += -Wno-pass-failed
endif
CPU_KERNEL_FILES = \
	plugins/backends/cpu/activation.c \
	plugins/backends/cpu/attention.c \
	plugins/backends/cpu/axpby.c \
	plugins/backends/cpu/binary.c \
	plugins/backends/cpu/block.c \
	plugins/backends/cpu/block.h \
	plugins/backends/cpu/block_backward.c \
	plugins/backends/cpu/block_expansion.c \
	plugins/backends/cpu/block_forward.c \
	plugins/backends/cpu/block_gate.c \
	plugins/backends/cpu/block_norm.c \
	plugins/backends/cpu/concat.c \
	plugins/backends/cpu/conv.c \
	plugins/backends/cpu/conv.h \
	plugins/backends/cpu/dense.c \
	plugins/backends/cpu/dense.h \
	plugins/backends/cpu/depthwise.c \
	plugins/backends/cpu/dots.c \
	plugins/backends/cpu/dropout.c \
	plugins/backends/cpu/each_vector.h \
	plugins/backends/cpu/embedding.c \
	plugins/backends/cpu/folded/direct.c \
	plugins/backends/cpu/folded/ending.c \
	plugins/backends/cpu/folded/few_rows.c \
	plugins/backends/cpu/folded/filters.c \
	plugins/backends/cpu/folded/folded.h \
	plugins/backends/cpu/folded/kernel.c \
	plugins/backends/cpu/folded/panels.c \
	plugins/backends/cpu/folded/pooling.c \
	plugins/backends/cpu/folded/products.c \
	plugins/backends/cpu/folded/rounding.h \
	plugins/backends/cpu/folded/staging.c \
	plugins/backends/cpu/folded/winograd_block.c \
	plugins/backends/cpu/folded/winograd_block.h \
	plugins/backends/cpu/folded/winograd_full.c \
	plugins/backends/cpu/folded/winograd_lean.c \
	plugins/backends/cpu/functions.h \
	plugins/backends/cpu/gelu.h \
	plugins/backends/cpu/gemm.c \
	plugins/backends/cpu/gemm.h \
	plugins/backends/cpu/gemm_pack.c \
	plugins/backends/cpu/gemm_pack.h \
	plugins/backends/cpu/gemm_plan.c \
	plugins/backends/cpu/grey.c \
	plugins/backends/cpu/grey.h \
	plugins/backends/cpu/kernels.h \
	plugins/backends/cpu/layer_norm.c \
	plugins/backends/cpu/linear.c \
	plugins/backends/cpu/linear_small.c \
	plugins/backends/cpu/lines.h \
	plugins/backends/cpu/loss.c \
	plugins/backends/cpu/multiply.c \
	plugins/backends/cpu/multiply.h \
	plugins/backends/cpu/norm.c \
	plugins/backends/cpu/norm.h \
	plugins/backends/cpu/norm_backward.c \
	plugins/backends/cpu/pack.c \
	plugins/backends/cpu/planes.c \
	plugins/backends/cpu/planes.h \
	plugins/backends/cpu/planes_product.c \
	plugins/backends/cpu/pool.c \
	plugins/backends/cpu/pool.h \
	plugins/backends/cpu/pool_average.c \
	plugins/backends/cpu/pool_backward.c \
	plugins/backends/cpu/pool_global.c \
	plugins/backends/cpu/pool_quads.c \
	plugins/backends/cpu/queue.h \
	plugins/backends/cpu/shift.c \
	plugins/backends/cpu/standardize.c \
	plugins/backends/cpu/stem.c \
	plugins/backends/cpu/stem_winograd.c \
	plugins/backends/cpu/stencil.c \
	plugins/backends/cpu/stencil.h \
	plugins/backends/cpu/stencil_conv.c \
	plugins/backends/cpu/strip.c \
	plugins/backends/cpu/strip.h \
	plugins/backends/cpu/sums.c \
	plugins/backends/cpu/sums.h \
	plugins/backends/cpu/taps.c \
	plugins/backends/cpu/taps_gradient.c \
	plugins/backends/cpu/tile.c \
	plugins/backends/cpu/tile.h \
	plugins/backends/cpu/token_mean.c \
	plugins/backends/cpu/transpose.c \
	plugins/backends/cpu/update.c \
	plugins/backends/cpu/vector.h \
	plugins/backends/cpu/wide/schemes.c \
	plugins/backends/cpu/wide/schemes.h \
	plugins/backends/cpu/wide/wide.h \
	plugins/backends/cpu/wide/wide_gradient.c \
	plugins/backends/cpu/wide/wide_pass.c \
	plugins/backends/cpu/wide/wide_tiles.c \
	plugins/backends/cpu/winograd.c \
	plugins/backends/cpu/winograd.h \
	plugins/backends/cpu/winograd_gradient.c \
	plugins/backends/cpu/winograd_matrices.h \
	plugins/backends/cpu/winograd_squares.h \
	plugins/backends/cpu/winograd_transforms.c \
	plugins/backends/cpu/work.h

CPU_KERNELS = plugins/backends/cpu/libbaseline.la
plugins_backends_cpu_libbaseline_la_SOURCES = $(CPU_KERNEL_FILES)
plugins_backends_cpu_libbaseline_la_CFLAGS = $(CPU_KERNEL_CFLAGS) -DISA='"baseline"'

if X86_64
CPU_KERNELS += plugins/backends/cpu/libavx2.la plugins/backends/cpu/libavx512.la
plugins_backends_cpu_libavx2_la_SOURCES = $(CPU_KERNEL_FILES)
plugins_backends_cpu_libavx2_la_CFLAGS = $(CPU_KERNEL_CFLAGS) -DISA='"avx2"' -mavx2 -mfma
plugins_backends_cpu_libavx512_la_SOURCES = $(CPU_KERNEL_FILES)
plugins_backends_cpu_libavx512_la_CFLAGS = $(CPU_KERNEL_CFLAGS) -DISA='"avx512"' \
	-mavx512f -mavx512vl -mavx512bw -mavx512dq -mfma
endif
