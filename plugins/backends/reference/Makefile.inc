plugin_LTLIBRARIES += plugins/reference.la
plugins_reference_la_SOURCES = plugins/backends/reference/plugin.c
plugins_reference_la_CPPFLAGS = $(AM_CPPFLAGS) -I$(top_srcdir)
plugins_reference_la_LIBADD = plugins/operations/liboperations.la
plugins_reference_la_LDFLAGS = $(MODULE_LDFLAGS)
