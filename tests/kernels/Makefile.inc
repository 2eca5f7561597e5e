KERNEL_TEST_FILES = tests/kernels/cpu.c tests/kernels/cpu.h $(OPERATION_FILES)
KERNEL_TEST_CPPFLAGS = $(AM_CPPFLAGS) -I$(top_srcdir) \
	-DCPU_MODULE='"$(abs_top_builddir)/plugins/.libs/cpu.so"'
KERNEL_TEST_LIBS = plugins/operations/libhost_memory.la -lltdl -lm

check_PROGRAMS += tests/kernels/run-kernel-tests
tests_kernels_run_kernel_tests_SOURCES = $(KERNEL_TEST_FILES) tests/kernels/kernels.c
tests_kernels_run_kernel_tests_CPPFLAGS = $(KERNEL_TEST_CPPFLAGS) $(CRITERION_CFLAGS)
tests_kernels_run_kernel_tests_LDADD = $(KERNEL_TEST_LIBS) $(CRITERION_LIBS)
EXTRA_tests_kernels_run_kernel_tests_DEPENDENCIES = plugins/cpu.la

check_PROGRAMS += tests/kernels/time-kernels
tests_kernels_time_kernels_SOURCES = $(KERNEL_TEST_FILES) tests/kernels/timing.c
tests_kernels_time_kernels_CPPFLAGS = $(KERNEL_TEST_CPPFLAGS)
tests_kernels_time_kernels_LDADD = $(KERNEL_TEST_LIBS)
EXTRA_tests_kernels_time_kernels_DEPENDENCIES = plugins/cpu.la

time-kernels: tests/kernels/time-kernels$(EXEEXT)
	tests/kernels/time-kernels $(OPERATION)

EXTRA_DIST += tests/kernels/arm_convolutional.ini tests/kernels/arm_transformer.ini \
	tests/kernels/build-for-arm tests/kernels/emulated.c tests/kernels/on-arm

# ONLY='resume answers' takes those parts.
arm-check: all
	$(MAKE) $(AM_MAKEFLAGS) tests/run-tests$(EXEEXT)
	$(srcdir)/tests/kernels/on-arm $(ONLY)

.PHONY: time-kernels arm-check
