noinst_LTLIBRARIES += plugins/backends/reference/libreference.la
plugins_backends_reference_libreference_la_SOURCES = \
	plugins/backends/reference/conv.c \
	plugins/backends/reference/elementwise.c \
	plugins/backends/reference/kernels.h \
	plugins/backends/reference/linear.c \
	plugins/backends/reference/loss.c \
	plugins/backends/reference/norm.c \
	plugins/backends/reference/ops.c \
	plugins/backends/reference/pool.c \
	plugins/backends/reference/reference.h \
	plugins/backends/reference/update.c
plugins_backends_reference_libreference_la_LIBADD = -lm

plugin_LTLIBRARIES += plugins/reference.la
plugins_reference_la_SOURCES = plugins/backends/reference/plugin.c
plugins_reference_la_LIBADD = plugins/backends/reference/libreference.la
plugins_reference_la_LDFLAGS = $(MODULE_LDFLAGS)
