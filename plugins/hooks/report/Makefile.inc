plugin_LTLIBRARIES += plugins/report.la
plugins_report_la_SOURCES = \
	plugins/hooks/explain/overlay.c \
	plugins/hooks/explain/overlay.h \
	plugins/hooks/explain/saliency.c \
	plugins/hooks/explain/saliency.h \
	plugins/hooks/metrics/backlog.c \
	plugins/hooks/metrics/backlog.h \
	plugins/hooks/metrics/errors.c \
	plugins/hooks/metrics/errors.h \
	plugins/hooks/metrics/precision.c \
	plugins/hooks/metrics/precision.h \
	plugins/hooks/metrics/sheet.c \
	plugins/hooks/metrics/sheet.h \
	plugins/hooks/report/claim.c \
	plugins/hooks/report/claim.h \
	plugins/hooks/report/curve.c \
	plugins/hooks/report/curve.h \
	plugins/hooks/report/findings.c \
	plugins/hooks/report/findings.h \
	plugins/hooks/report/folder.c \
	plugins/hooks/report/folder.h \
	plugins/hooks/report/heat.c \
	plugins/hooks/report/heat.h \
	plugins/hooks/report/history.c \
	plugins/hooks/report/history.h \
	plugins/hooks/report/misses.c \
	plugins/hooks/report/misses.h \
	plugins/hooks/report/numbers.c \
	plugins/hooks/report/numbers.h \
	plugins/hooks/report/page_file.c \
	plugins/hooks/report/page_file.h \
	plugins/hooks/report/report.c \
	plugins/hooks/report/samples.c \
	plugins/hooks/report/samples.h \
	plugins/hooks/report/suspects.c \
	plugins/hooks/report/suspects.h \
	plugins/hooks/report/tags.c \
	plugins/hooks/report/tags.h \
	plugins/hooks/report/text.c \
	plugins/hooks/report/text.h \
	plugins/hooks/report/thresholds.c \
	plugins/hooks/report/thresholds.h \
	plugins/hooks/report/thumbnail.h \
	plugins/hooks/report/times.c \
	plugins/hooks/report/times.h \
	plugins/hooks/report/verdicts.c \
	plugins/hooks/report/verdicts.h \
	plugins/hooks/report/weights.c \
	plugins/hooks/report/weights.h
nodist_plugins_report_la_SOURCES = plugins/hooks/report/template.c
plugins_report_la_CFLAGS = $(AM_CFLAGS) $(JANSSON_CFLAGS) $(STB_CFLAGS) $(NETTLE_CFLAGS)
plugins_report_la_LDFLAGS = $(MODULE_LDFLAGS)
plugins_report_la_LIBADD = $(JANSSON_LIBS) -lcsv -lm
if HAVE_THUMBNAILS
plugins_report_la_SOURCES += plugins/hooks/report/thumbnail.c
plugins_report_la_LIBADD += $(STB) $(NETTLE_LIBS)
else
plugins_report_la_SOURCES += plugins/hooks/report/thumbnail_absent.c
endif

REPORT_PAGE = \
	plugins/hooks/report/page/chart.js \
	plugins/hooks/report/page/classes.js \
	plugins/hooks/report/page/clips.js \
	plugins/hooks/report/page/common.js \
	plugins/hooks/report/page/misses.js \
	plugins/hooks/report/page/numbers.js \
	plugins/hooks/report/page/report.css \
	plugins/hooks/report/page/report.html \
	plugins/hooks/report/page/report.js \
	plugins/hooks/report/page/samples.js \
	plugins/hooks/report/page/square.js \
	plugins/hooks/report/page/table.js \
	plugins/hooks/report/page/tags.js \
	plugins/hooks/report/page/thresholds.js
EXTRA_DIST += $(REPORT_PAGE)
CLEANFILES += plugins/hooks/report/template.c

# report.html as a C array, each line "@include FILE" having given way to that file.
plugins/hooks/report/template.c: $(REPORT_PAGE)
	$(AM_V_GEN)$(MKDIR_P) $(@D) && { echo 'const unsigned char page_template[] = {'; \
	(cd $(srcdir)/plugins/hooks/report/page && \
	$(AWK) '$$1 != "@include" { print; next } { while ((getline line < $$2) > 0) print line }' \
	report.html) | od -An -v -tu1 | $(SED) 's/[0-9][0-9]*/&,/g'; echo '0};'; } > $@
