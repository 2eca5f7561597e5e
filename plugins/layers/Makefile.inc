plugin_LTLIBRARIES += plugins/layers.la
plugins_layers_la_SOURCES = \
	plugins/layers/grn.c \
	plugins/layers/mish.c \
	plugins/layers/prelu.c \
	plugins/layers/speed.h
plugins_layers_la_CPPFLAGS = $(AM_CPPFLAGS) -DRN_MANY_PLUGINS
# A loop that chooses between two values becomes vector code only if comparisons cannot trap.
plugins_layers_la_CFLAGS = $(AM_CFLAGS) $(OPENMP_CFLAGS) -fno-trapping-math -fno-math-errno
if CLANG
# It warns of each loop that it leaves as it is, as under a sanitizer.
plugins_layers_la_CFLAGS += -Wno-pass-failed
endif
plugins_layers_la_LDFLAGS = $(MODULE_LDFLAGS)
plugins_layers_la_LIBADD = -lm
