tests_run_tests_SOURCES += \
	tests/e2e/video/clips.c \
	tests/e2e/video/video.c
