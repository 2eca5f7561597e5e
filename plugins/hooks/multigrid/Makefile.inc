plugin_LTLIBRARIES += plugins/multigrid.la
plugins_multigrid_la_SOURCES = \
	plugins/hooks/multigrid/multigrid.c \
	plugins/hooks/precise_bn/statistics.c \
	plugins/hooks/precise_bn/statistics.h
plugins_multigrid_la_LDFLAGS = $(MODULE_LDFLAGS)
plugins_multigrid_la_LIBADD = -lm
