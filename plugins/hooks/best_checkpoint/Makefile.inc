plugin_LTLIBRARIES += plugins/best_checkpoint.la
plugins_best_checkpoint_la_SOURCES = \
	plugins/hooks/best_checkpoint/best_checkpoint.c \
	plugins/hooks/best_checkpoint/monitor.c \
	plugins/hooks/best_checkpoint/monitor.h
plugins_best_checkpoint_la_LDFLAGS = $(MODULE_LDFLAGS)
