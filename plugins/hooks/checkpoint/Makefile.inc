plugin_LTLIBRARIES += plugins/checkpoint.la
plugins_checkpoint_la_SOURCES = plugins/hooks/checkpoint/checkpoint.c
plugins_checkpoint_la_LDFLAGS = $(MODULE_LDFLAGS)
