plugin_LTLIBRARIES += plugins/precise_bn.la
plugins_precise_bn_la_SOURCES = \
	plugins/hooks/precise_bn/precise_bn.c \
	plugins/hooks/precise_bn/statistics.c \
	plugins/hooks/precise_bn/statistics.h
plugins_precise_bn_la_LDFLAGS = $(MODULE_LDFLAGS)
