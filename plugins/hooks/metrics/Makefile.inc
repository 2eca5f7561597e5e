plugin_LTLIBRARIES += plugins/metrics.la
plugins_metrics_la_SOURCES = \
	plugins/hooks/metrics/auroc.c \
	plugins/hooks/metrics/auroc.h \
	plugins/hooks/metrics/certainty.c \
	plugins/hooks/metrics/certainty.h \
	plugins/hooks/metrics/confusion.c \
	plugins/hooks/metrics/confusion.h \
	plugins/hooks/metrics/held_out.c \
	plugins/hooks/metrics/held_out.h \
	plugins/hooks/metrics/metrics.c
plugins_metrics_la_CFLAGS = $(AM_CFLAGS) $(JANSSON_CFLAGS)
plugins_metrics_la_LDFLAGS = $(MODULE_LDFLAGS)
plugins_metrics_la_LIBADD = $(JANSSON_LIBS) -lm
