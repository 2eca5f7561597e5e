plugin_LTLIBRARIES += plugins/cross_entropy.la
plugins_cross_entropy_la_SOURCES = plugins/losses/cross_entropy/cross_entropy.c
plugins_cross_entropy_la_LDFLAGS = $(MODULE_LDFLAGS)
plugins_cross_entropy_la_LIBADD = -lm
