plugin_LTLIBRARIES += plugins/probe.la
plugins_probe_la_SOURCES = \
	plugins/hooks/probe/summary.c
plugins_probe_la_CPPFLAGS = $(AM_CPPFLAGS) -DRN_MANY_PLUGINS $(OPENBLAS_CFLAGS) $(XXHASH_CFLAGS)
plugins_probe_la_CFLAGS = $(AM_CFLAGS) -fopenmp-simd
plugins_probe_la_LDFLAGS = $(MODULE_LDFLAGS)
plugins_probe_la_LIBADD = $(OPENBLAS_LIBS) $(XXHASH_LIBS) -lm
