if HAVE_HEIF
plugin_LTLIBRARIES += plugins/heif.la
plugins_heif_la_SOURCES = \
	plugins/readers/heif/heif.c \
	plugins/readers/tone_map.c \
	plugins/readers/tone_map.h
plugins_heif_la_CFLAGS = $(AM_CFLAGS) $(HEIF_CFLAGS)
plugins_heif_la_LDFLAGS = $(MODULE_LDFLAGS)
plugins_heif_la_LIBADD = $(HEIF_LIBS) -lpthread -lm
endif
