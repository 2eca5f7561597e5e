if HAVE_CUDA
plugin_LTLIBRARIES += plugins/cuda.la
plugins_cuda_la_SOURCES = plugins/backends/cuda/kernels.cu $(CUDA_KERNEL_FILES)
plugins_cuda_la_LIBADD = plugins/backends/cuda/libhost.la $(CUDA_LIBS) -lm
plugins_cuda_la_LDFLAGS = $(MODULE_LDFLAGS) -Wl,--exclude-libs,libcudart_static.a

# Everything but the kernels, which the tests link with a stand-in for the device.
noinst_LTLIBRARIES += plugins/backends/cuda/libhost.la
plugins_backends_cuda_libhost_la_CFLAGS = $(AM_CFLAGS) -I$(top_srcdir) $(CUDA_CFLAGS)
plugins_backends_cuda_libhost_la_SOURCES = \
	plugins/backends/cuda/attention.c \
	plugins/backends/cuda/attention_plans.c \
	plugins/backends/cuda/attention_plans.h \
	plugins/backends/cuda/binary.c \
	plugins/backends/cuda/calls.c \
	plugins/backends/cuda/calls.h \
	plugins/backends/cuda/carving.h \
	plugins/backends/cuda/conv.c \
	plugins/backends/cuda/conv_plans.c \
	plugins/backends/cuda/conv_plans.h \
	plugins/backends/cuda/descriptors.c \
	plugins/backends/cuda/descriptors.h \
	plugins/backends/cuda/device.c \
	plugins/backends/cuda/elementwise.c \
	plugins/backends/cuda/engines.c \
	plugins/backends/cuda/gpu.h \
	plugins/backends/cuda/layer_norm.c \
	plugins/backends/cuda/libraries.c \
	plugins/backends/cuda/libraries.h \
	plugins/backends/cuda/linear.c \
	plugins/backends/cuda/links.c \
	plugins/backends/cuda/loss.c \
	plugins/backends/cuda/memory.c \
	plugins/backends/cuda/norm.c \
	plugins/backends/cuda/options.c \
	plugins/backends/cuda/options.h \
	plugins/backends/cuda/plans.c \
	plugins/backends/cuda/plans.h \
	plugins/backends/cuda/plugin.c \
	plugins/backends/cuda/pool.c \
	plugins/backends/cuda/products.c \
	plugins/backends/cuda/products.h \
	plugins/backends/cuda/status.c \
	plugins/backends/cuda/sums.c \
	plugins/backends/cuda/sums.h \
	plugins/backends/cuda/tokens.c \
	plugins/backends/cuda/update.c \
	plugins/backends/cuda/upload.c \
	plugins/backends/cuda/waiting.c
endif

CUDA_KERNEL_FILES = \
	plugins/backends/cuda/arguments.h \
	plugins/backends/cuda/kernels.h \
	plugins/backends/cuda/kernels/all.h \
	plugins/backends/cuda/kernels/copies.h \
	plugins/backends/cuda/kernels/elementwise.h \
	plugins/backends/cuda/kernels/functions.h \
	plugins/backends/cuda/kernels/layer_norm.h \
	plugins/backends/cuda/kernels/linear.h \
	plugins/backends/cuda/kernels/loss.h \
	plugins/backends/cuda/kernels/norm.h \
	plugins/backends/cuda/kernels/norm_backward.h \
	plugins/backends/cuda/kernels/octet.h \
	plugins/backends/cuda/kernels/pool.h \
	plugins/backends/cuda/kernels/softmax.h \
	plugins/backends/cuda/kernels/sums.h \
	plugins/backends/cuda/kernels/tokens.h \
	plugins/backends/cuda/kernels/update.h \
	plugins/backends/cuda/shapes.h

plugins/backends/cuda/kernels.lo: $(CUDA_KERNEL_FILES) $(OPERATION_FILES) \
	include/runner/private/backend.h include/runner/private/extent.h include/runner/random.h

if STRICT
NVCC_STRICTNESS = --ptxas-options=--warn-on-spills,--warn-on-local-memory-usage,--warning-as-error
endif

# Without guards for statics or exceptions, the object needs no C++ library.
.cu.lo:
	$(AM_V_GEN)$(LIBTOOL) $(AM_V_lt) --tag=CC --mode=compile $(NVCC) -prefer-non-pic -std=c++17 \
		$(NVCCFLAGS) $(NVCC_STRICTNESS) -I$(top_srcdir) -I$(top_srcdir)/include -c -o $@ $< \
		--compiler-options -O2,-fPIC,-fvisibility=hidden,-fno-exceptions,-fno-threadsafe-statics
