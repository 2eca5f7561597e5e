tests_run_tests_SOURCES += \
	tests/e2e/datasets/census.c \
	tests/e2e/datasets/census.h \
	tests/e2e/datasets/check_data.c \
	tests/e2e/datasets/datasets.c \
	tests/e2e/datasets/downloads.c \
	tests/e2e/datasets/holdout.c \
	tests/e2e/datasets/lists.c \
	tests/e2e/datasets/nesting.c \
	tests/e2e/datasets/omissions.c
