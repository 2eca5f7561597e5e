plugin_LTLIBRARIES += plugins/trivial.la
plugins_trivial_la_SOURCES = plugins/augments/trivial/trivial.c
plugins_trivial_la_LDFLAGS = $(MODULE_LDFLAGS)
plugins_trivial_la_LIBADD = -lm
