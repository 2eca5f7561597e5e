if HAVE_GIF
plugin_LTLIBRARIES += plugins/gif.la
plugins_gif_la_SOURCES = \
	plugins/readers/gif/gif.c \
	plugins/readers/gif/screen.c \
	plugins/readers/gif/screen.h
plugins_gif_la_CFLAGS = $(AM_CFLAGS) $(GIF_CFLAGS)
plugins_gif_la_LDFLAGS = $(MODULE_LDFLAGS)
plugins_gif_la_LIBADD = $(GIF_LIBS)
endif
