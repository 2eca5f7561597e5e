tests_run_tests_SOURCES += \
	tests/e2e/pictures/depth.c \
	tests/e2e/pictures/formats.c \
	tests/e2e/pictures/large_photos.c \
	tests/e2e/pictures/pictures.c \
	tests/e2e/pictures/seen.c \
	tests/e2e/pictures/seen.h \
	tests/e2e/pictures/transparency.c
if HAVE_TIFF
tests_run_tests_SOURCES += tests/e2e/pictures/tiff.c
endif
