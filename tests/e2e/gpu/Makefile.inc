tests_run_tests_SOURCES += \
	tests/e2e/gpu/costs.c \
	tests/e2e/gpu/cuda.c \
	tests/e2e/gpu/gpu.h \
	tests/e2e/gpu/models.c \
	tests/e2e/gpu/ranks_on_gpus.c \
	tests/e2e/gpu/try.c
