plugin_LTLIBRARIES += plugins/balanced.la
plugins_balanced_la_SOURCES = plugins/samplers/balanced/balanced.c
plugins_balanced_la_LDFLAGS = $(MODULE_LDFLAGS)
plugins_balanced_la_LIBADD = -lm
