if HAVE_CUDA
check_LTLIBRARIES += tests/cuda/cuda.la
tests_cuda_cuda_la_SOURCES = \
	tests/cuda/counts.c \
	tests/cuda/cublas.c \
	tests/cuda/cudnn_conv.c \
	tests/cuda/cudnn_execute.c \
	tests/cuda/cudnn_graph.c \
	tests/cuda/cudnn_plans.c \
	tests/cuda/cudnn_stand_in.h \
	tests/cuda/kernels.c \
	tests/cuda/libraries.c \
	tests/cuda/nccl.c \
	tests/cuda/runtime.c \
	tests/cuda/stand_in.h \
	tests/cuda/streams.c
tests_cuda_cuda_la_CPPFLAGS = $(AM_CPPFLAGS) -I$(top_srcdir) $(CUDA_CFLAGS) -UNDEBUG
tests_cuda_cuda_la_LDFLAGS = $(TEST_MODULE_FLAGS) -Wl,--wrap=dlopen,--wrap=dlsym,-z,nodelete -pthread
tests_cuda_cuda_la_LIBADD = plugins/backends/cuda/libhost.la \
	plugins/operations/liboperations.la
endif
