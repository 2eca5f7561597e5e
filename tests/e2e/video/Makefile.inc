check_LTLIBRARIES += tests/e2e/video/onlooker.la
tests_e2e_video_onlooker_la_LDFLAGS = $(TEST_MODULE_FLAGS) -ldl

tests_run_tests_SOURCES += \
	tests/e2e/video/clips.c \
	tests/e2e/video/colours.c \
	tests/e2e/video/frame_order.c \
	tests/e2e/video/frames.c \
	tests/e2e/video/frames.h \
	tests/e2e/video/gif.c \
	tests/e2e/video/matrix.c \
	tests/e2e/video/video.c \
	tests/e2e/video/windows.c

# `make video-matrix`: every generated video against ffmpeg, in shares that each fit a test's time
# limit. VIDEO_SEED=N draws other twists, pixel formats, reads and damage.
video-matrix: all
	$(MAKE) $(AM_MAKEFLAGS) tests/run-tests
	status=0; for share in 0 1 2 3 4 5 6; do \
		VIDEO_SHARES=7 VIDEO_SHARE=$$share ONLY='video_matrix/*' $(srcdir)/tests/run || status=1; \
	done; exit $$status

.PHONY: video-matrix
