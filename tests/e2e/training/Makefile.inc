tests_run_tests_SOURCES += \
	tests/e2e/training/averaging.c \
	tests/e2e/training/hooks.c \
	tests/e2e/training/pretrained.c \
	tests/e2e/training/sanity.c
