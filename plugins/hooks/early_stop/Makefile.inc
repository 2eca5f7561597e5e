plugin_LTLIBRARIES += plugins/early_stop.la
plugins_early_stop_la_SOURCES = \
	plugins/hooks/best_checkpoint/monitor.c \
	plugins/hooks/best_checkpoint/monitor.h \
	plugins/hooks/early_stop/early_stop.c
plugins_early_stop_la_LDFLAGS = $(MODULE_LDFLAGS)
