if HAVE_FFMPEG
plugin_LTLIBRARIES += plugins/video.la
plugins_video_la_SOURCES = \
	plugins/readers/video/container.c \
	plugins/readers/video/convert.c \
	plugins/readers/video/decode.c \
	plugins/readers/video/video.c \
	plugins/readers/video/video.h
plugins_video_la_CFLAGS = $(AM_CFLAGS) $(FFMPEG_CFLAGS)
plugins_video_la_LDFLAGS = $(MODULE_LDFLAGS)
plugins_video_la_LIBADD = $(FFMPEG_LIBS) -lm
endif
