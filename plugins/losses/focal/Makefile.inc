plugin_LTLIBRARIES += plugins/focal.la
plugins_focal_la_SOURCES = plugins/losses/focal/focal.c
plugins_focal_la_LDFLAGS = $(MODULE_LDFLAGS)
plugins_focal_la_LIBADD = -lm
