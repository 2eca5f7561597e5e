plugin_LTLIBRARIES += plugins/tta.la
plugins_tta_la_SOURCES = plugins/hooks/tta/tta.c
plugins_tta_la_LDFLAGS = $(MODULE_LDFLAGS)
plugins_tta_la_LIBADD = -lm
