plugin_LTLIBRARIES += plugins/timer.la
plugins_timer_la_SOURCES = plugins/hooks/timer/timer.c
plugins_timer_la_LDFLAGS = $(MODULE_LDFLAGS)
