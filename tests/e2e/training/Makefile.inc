tests_run_tests_SOURCES += \
	tests/e2e/training/hooks.c
