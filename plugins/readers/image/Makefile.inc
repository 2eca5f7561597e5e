IMAGE_CFLAGS = $(JPEG_CFLAGS) $(PNG_CFLAGS) $(TIFF_CFLAGS) $(WEBP_CFLAGS) $(STB_CFLAGS)
IMAGE_LIBS = $(JPEG_LIBS) $(PNG_LIBS) $(TIFF_LIBS) $(WEBP_LIBS) $(STB)

plugin_LTLIBRARIES += plugins/image.la
plugins_image_la_SOURCES = \
	plugins/readers/image/absent.c \
	plugins/readers/image/formats.h \
	plugins/readers/image/image.c
plugins_image_la_CFLAGS = $(AM_CFLAGS) $(IMAGE_CFLAGS) $(JANSSON_CFLAGS)
plugins_image_la_LDFLAGS = $(MODULE_LDFLAGS)
plugins_image_la_LIBADD = $(IMAGE_LIBS) $(JANSSON_LIBS) -lpthread
if HAVE_BMP
plugins_image_la_SOURCES += plugins/readers/image/bmp.c
endif
if HAVE_EXIF
plugins_image_la_SOURCES += plugins/readers/image/exif.c
endif
if HAVE_JPEG
plugins_image_la_SOURCES += plugins/readers/image/jpeg.c
endif
if HAVE_PNG
plugins_image_la_SOURCES += plugins/readers/image/png.c
endif
if HAVE_TIFF
plugins_image_la_SOURCES += \
	plugins/readers/image/tiff.c \
	plugins/readers/image/tiff.h \
	plugins/readers/image/tiff_open.c \
	plugins/readers/image/tiff_stack.c \
	plugins/readers/image/tiff_values.c
endif
if HAVE_WEBP
plugins_image_la_SOURCES += plugins/readers/image/webp.c
endif
