plugin_LTLIBRARIES += plugins/idx.la
plugins_idx_la_SOURCES = plugins/readers/idx/signature.h
plugins_idx_la_CFLAGS = $(AM_CFLAGS) $(ZLIB_CFLAGS) $(XXHASH_CFLAGS)
plugins_idx_la_LDFLAGS = $(MODULE_LDFLAGS)
plugins_idx_la_LIBADD = $(ZLIB_LIBS) $(XXHASH_LIBS)
if HAVE_IDX
plugins_idx_la_SOURCES += plugins/readers/idx/idx.c
else
plugins_idx_la_SOURCES += plugins/readers/idx/absent.c
endif
