if HAVE_FFMPEG
noinst_LTLIBRARIES += plugins/readers/video/libvideo.la
plugins_readers_video_libvideo_la_SOURCES = \
	plugins/readers/tone_map.c \
	plugins/readers/tone_map.h \
	plugins/readers/video/clip.c \
	plugins/readers/video/container.c \
	plugins/readers/video/convert.c \
	plugins/readers/video/h264.c \
	plugins/readers/video/headers.c \
	plugins/readers/video/length.c \
	plugins/readers/video/pass.c \
	plugins/readers/video/seek.c \
	plugins/readers/video/stream.c \
	plugins/readers/video/survey.c \
	plugins/readers/video/survey_cache.c \
	plugins/readers/video/times.c \
	plugins/readers/video/video.h
plugins_readers_video_libvideo_la_CFLAGS = $(AM_CFLAGS) $(FFMPEG_CFLAGS)
plugins_readers_video_libvideo_la_LIBADD = $(FFMPEG_LIBS) -lpthread -lm

plugin_LTLIBRARIES += plugins/video.la
plugins_video_la_SOURCES = plugins/readers/video/video.c
plugins_video_la_CFLAGS = $(AM_CFLAGS) $(FFMPEG_CFLAGS)
plugins_video_la_LDFLAGS = $(MODULE_LDFLAGS)
plugins_video_la_LIBADD = plugins/readers/video/libvideo.la

plugin_LTLIBRARIES += plugins/extra_video.la
plugins_extra_video_la_SOURCES = plugins/readers/video/extra_video.c
plugins_extra_video_la_CFLAGS = $(AM_CFLAGS) $(FFMPEG_CFLAGS)
plugins_extra_video_la_LDFLAGS = $(MODULE_LDFLAGS)
plugins_extra_video_la_LIBADD = plugins/readers/video/libvideo.la
endif
