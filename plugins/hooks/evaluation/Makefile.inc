plugin_LTLIBRARIES += plugins/evaluation.la
plugins_evaluation_la_SOURCES = plugins/hooks/evaluation/evaluation.c
plugins_evaluation_la_LDFLAGS = $(MODULE_LDFLAGS)
