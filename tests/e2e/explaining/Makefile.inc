check_LTLIBRARIES += tests/e2e/explaining/doubter.la
tests_e2e_explaining_doubter_la_LDFLAGS = $(TEST_MODULE_FLAGS)

if HAVE_CRITERION
tests_run_tests_SOURCES += \
	tests/e2e/explaining/heat_maps.c \
	tests/e2e/explaining/sorting.c \
	tests/e2e/explaining/tasks.c
endif
