tests_run_tests_SOURCES += \
	tests/e2e/models/blocks.c \
	tests/e2e/models/inverted.c \
	tests/e2e/models/layers.c \
	tests/e2e/models/transformer.c
