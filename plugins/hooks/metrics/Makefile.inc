plugin_LTLIBRARIES += plugins/metrics.la
plugins_metrics_la_SOURCES = \
	plugins/hooks/metrics/auroc.c \
	plugins/hooks/metrics/auroc.h \
	plugins/hooks/metrics/backlog.c \
	plugins/hooks/metrics/backlog.h \
	plugins/hooks/metrics/bootstrap.c \
	plugins/hooks/metrics/bootstrap.h \
	plugins/hooks/metrics/certainty.c \
	plugins/hooks/metrics/certainty.h \
	plugins/hooks/metrics/confusion.c \
	plugins/hooks/metrics/confusion.h \
	plugins/hooks/metrics/errors.c \
	plugins/hooks/metrics/errors.h \
	plugins/hooks/metrics/held_out.c \
	plugins/hooks/metrics/held_out.h \
	plugins/hooks/metrics/labels.c \
	plugins/hooks/metrics/metrics.c \
	plugins/hooks/metrics/metrics.h \
	plugins/hooks/metrics/numbers.c \
	plugins/hooks/metrics/precision.c \
	plugins/hooks/metrics/precision.h \
	plugins/hooks/metrics/recent.c \
	plugins/hooks/metrics/recent.h \
	plugins/hooks/metrics/rubric.h \
	plugins/hooks/metrics/sheet.c \
	plugins/hooks/metrics/sheet.h \
	plugins/hooks/metrics/table.c \
	plugins/hooks/metrics/table.h \
	plugins/hooks/metrics/tags.c \
	plugins/hooks/metrics/thresholds.c \
	plugins/hooks/metrics/thresholds.h \
	plugins/hooks/metrics/values.c
plugins_metrics_la_CFLAGS = $(AM_CFLAGS) $(JANSSON_CFLAGS)
plugins_metrics_la_LDFLAGS = $(MODULE_LDFLAGS)
plugins_metrics_la_LIBADD = $(JANSSON_LIBS) -lm
