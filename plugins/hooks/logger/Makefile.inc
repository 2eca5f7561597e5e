plugin_LTLIBRARIES += plugins/logger.la
plugins_logger_la_SOURCES = \
	plugins/hooks/logger/logger.c \
	plugins/hooks/logger/record.c \
	plugins/hooks/logger/record.h \
	plugins/hooks/logger/take_back.c \
	plugins/hooks/logger/take_back.h
plugins_logger_la_CFLAGS = $(AM_CFLAGS) $(JANSSON_CFLAGS)
plugins_logger_la_LDFLAGS = $(MODULE_LDFLAGS)
plugins_logger_la_LIBADD = $(JANSSON_LIBS) -lm
