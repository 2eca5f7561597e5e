tests_run_tests_SOURCES += \
	tests/e2e/datasets/check_data.c \
	tests/e2e/datasets/datasets.c
