tests_run_tests_SOURCES += \
	tests/e2e/pretrained/auto_clips.c \
	tests/e2e/pretrained/families.c \
	tests/e2e/pretrained/published.c \
	tests/e2e/pretrained/repositories.c \
	tests/e2e/pretrained/repositories.h
