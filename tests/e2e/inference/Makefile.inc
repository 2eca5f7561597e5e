check_LTLIBRARIES += tests/e2e/inference/silence.la
tests_e2e_inference_silence_la_LDFLAGS = $(TEST_MODULE_FLAGS)

if HAVE_CRITERION
tests_run_tests_SOURCES += \
	tests/e2e/inference/folding.c \
	tests/e2e/inference/inference.h \
	tests/e2e/inference/int8.c
endif
