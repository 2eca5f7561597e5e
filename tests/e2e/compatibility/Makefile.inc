tests_run_tests_SOURCES += \
	tests/e2e/compatibility/abi_1_1.c \
	tests/e2e/compatibility/compatibility.c \
	tests/e2e/compatibility/libraries.c \
	tests/e2e/compatibility/released_keys.c \
	tests/e2e/compatibility/stored_runs.c \
	tests/e2e/compatibility/v1.c \
	tests/e2e/compatibility/v1.h
EXTRA_DIST += tests/e2e/compatibility/stand_ins
