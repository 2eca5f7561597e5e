plugin_LTLIBRARIES += plugins/image.la
plugins_image_la_SOURCES = \
	plugins/readers/image/bmp.c \
	plugins/readers/image/exif.c \
	plugins/readers/image/formats.h \
	plugins/readers/image/image.c \
	plugins/readers/image/jpeg.c \
	plugins/readers/image/png.c \
	plugins/readers/image/tiff.c \
	plugins/readers/image/tiff.h \
	plugins/readers/image/tiff_stack.c \
	plugins/readers/image/tiff_values.c \
	plugins/readers/image/webp.c
plugins_image_la_CFLAGS = $(AM_CFLAGS) $(IMAGE_CFLAGS) $(JANSSON_CFLAGS)
plugins_image_la_LDFLAGS = $(MODULE_LDFLAGS)
plugins_image_la_LIBADD = $(IMAGE_LIBS) $(JANSSON_LIBS)
