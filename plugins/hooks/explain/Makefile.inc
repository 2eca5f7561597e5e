if HAVE_EXPLAIN
plugin_LTLIBRARIES += plugins/explain.la
plugins_explain_la_SOURCES = \
	plugins/hooks/explain/explain.c \
	plugins/hooks/explain/map_file.c \
	plugins/hooks/explain/map_file.h \
	plugins/hooks/explain/overlay.c \
	plugins/hooks/explain/overlay.h \
	plugins/hooks/explain/saliency.c \
	plugins/hooks/explain/saliency.h
plugins_explain_la_CFLAGS = $(AM_CFLAGS) $(STB_CFLAGS) $(XXHASH_CFLAGS)
plugins_explain_la_LDFLAGS = $(MODULE_LDFLAGS)
plugins_explain_la_LIBADD = $(STB) $(XXHASH_LIBS) -lm
endif
