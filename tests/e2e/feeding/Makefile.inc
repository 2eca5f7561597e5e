tests_run_tests_SOURCES += \
	tests/e2e/feeding/augments.c \
	tests/e2e/feeding/feeding.h \
	tests/e2e/feeding/fit_shape.c \
	tests/e2e/feeding/samplers.c \
	tests/e2e/feeding/supplied.c

# In a folder of their own, so that they are no rivals of the example pack in other tests.
check_LTLIBRARIES += tests/e2e/feeding/curriculum.la
tests_e2e_feeding_curriculum_la_SOURCES = examples/pack/curriculum.c
tests_e2e_feeding_curriculum_la_LDFLAGS = $(TEST_MODULE_FLAGS)
check_LTLIBRARIES += tests/e2e/feeding/cutout.la
tests_e2e_feeding_cutout_la_SOURCES = examples/pack/cutout.c
tests_e2e_feeding_cutout_la_LDFLAGS = $(TEST_MODULE_FLAGS)
check_LTLIBRARIES += tests/e2e/feeding/tar.la
tests_e2e_feeding_tar_la_SOURCES = examples/pack/tar.c
tests_e2e_feeding_tar_la_LDFLAGS = $(TEST_MODULE_FLAGS)
check_LTLIBRARIES += tests/e2e/feeding/probes.la
tests_e2e_feeding_probes_la_LDFLAGS = $(TEST_MODULE_FLAGS)
