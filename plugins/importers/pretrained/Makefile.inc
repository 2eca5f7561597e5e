plugin_LTLIBRARIES += plugins/pretrained.la
plugins_pretrained_la_SOURCES = \
	plugins/importers/pretrained/host.h \
	plugins/importers/pretrained/names.c \
	plugins/importers/pretrained/names.h \
	plugins/importers/pretrained/plugin.c \
	plugins/importers/pretrained/weights.c \
	plugins/importers/pretrained/weights.h
plugins_pretrained_la_CPPFLAGS = $(CORE_CPPFLAGS)
plugins_pretrained_la_LDFLAGS = $(MODULE_LDFLAGS)
plugins_pretrained_la_LIBADD = core/libbase.la
