plugin_LTLIBRARIES += plugins/check_data.la
plugins_check_data_la_SOURCES = \
	plugins/audits/check_data/check_data.c \
	plugins/audits/check_data/check_data.h \
	plugins/audits/check_data/copies.c \
	plugins/audits/check_data/findings.c \
	plugins/audits/check_data/likeness.c \
	plugins/audits/check_data/survey.c \
	plugins/audits/check_data/targets.c
plugins_check_data_la_CFLAGS = $(AM_CFLAGS) $(JANSSON_CFLAGS) $(XXHASH_CFLAGS)
plugins_check_data_la_LDFLAGS = $(MODULE_LDFLAGS)
plugins_check_data_la_LIBADD = $(JANSSON_LIBS) $(XXHASH_LIBS) -lm
