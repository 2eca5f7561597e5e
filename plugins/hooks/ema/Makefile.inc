plugin_LTLIBRARIES += plugins/ema.la
plugins_ema_la_SOURCES = \
	plugins/hooks/ema/ema.c \
	plugins/hooks/precise_bn/statistics.c \
	plugins/hooks/precise_bn/statistics.h
plugins_ema_la_LDFLAGS = $(MODULE_LDFLAGS)
plugins_ema_la_LIBADD = -lm
