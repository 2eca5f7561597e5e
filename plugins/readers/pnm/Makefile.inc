if HAVE_PNM
plugin_LTLIBRARIES += plugins/pnm.la
plugins_pnm_la_SOURCES = plugins/readers/pnm/pnm.c
plugins_pnm_la_LDFLAGS = $(MODULE_LDFLAGS)
endif
