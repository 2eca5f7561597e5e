check_PROGRAMS += tests/kernels/run-kernel-tests
tests_kernels_run_kernel_tests_SOURCES = \
	tests/kernels/cpu.c \
	tests/kernels/cpu.h \
	tests/kernels/kernels.c
tests_kernels_run_kernel_tests_CPPFLAGS = $(AM_CPPFLAGS) -I$(top_srcdir) \
	-DCPU_MODULE='"$(abs_top_builddir)/plugins/.libs/cpu.so"'
tests_kernels_run_kernel_tests_CFLAGS = $(AM_CFLAGS) $(CRITERION_CFLAGS)
tests_kernels_run_kernel_tests_LDADD = plugins/backends/reference/libconformance.la \
	plugins/backends/reference/libreference.la $(CRITERION_LIBS) -lltdl -lm
EXTRA_tests_kernels_run_kernel_tests_DEPENDENCIES = plugins/cpu.la
