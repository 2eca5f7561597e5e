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

noinst_LTLIBRARIES += plugins/backends/reference/libconformance.la
plugins_backends_reference_libconformance_la_SOURCES = \
	plugins/backends/reference/conformance/arrays.c \
	plugins/backends/reference/conformance/choices.c \
	plugins/backends/reference/conformance/conv.c \
	plugins/backends/reference/conformance/elementwise.c \
	plugins/backends/reference/conformance/linear.c \
	plugins/backends/reference/conformance/loss.c \
	plugins/backends/reference/conformance/norm.c \
	plugins/backends/reference/conformance/pool.c \
	plugins/backends/reference/conformance/ranks.c \
	plugins/backends/reference/conformance/suite.c \
	plugins/backends/reference/conformance/suite.h \
	plugins/backends/reference/conformance/trial.c \
	plugins/backends/reference/conformance/trial.h \
	plugins/backends/reference/conformance/update.c

plugin_LTLIBRARIES += plugins/reference.la
plugins_reference_la_SOURCES = plugins/backends/reference/plugin.c
plugins_reference_la_LIBADD = plugins/backends/reference/libconformance.la \
	plugins/backends/reference/libreference.la
plugins_reference_la_LDFLAGS = $(MODULE_LDFLAGS)
