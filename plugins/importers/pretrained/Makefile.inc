plugin_LTLIBRARIES += plugins/pretrained.la
plugins_pretrained_la_SOURCES = \
	plugins/importers/pretrained/call.c \
	plugins/importers/pretrained/call.h \
	plugins/importers/pretrained/export.c \
	plugins/importers/pretrained/export.h \
	plugins/importers/pretrained/family.c \
	plugins/importers/pretrained/family.h \
	plugins/importers/pretrained/library.h \
	plugins/importers/pretrained/model.c \
	plugins/importers/pretrained/model.h \
	plugins/importers/pretrained/names.c \
	plugins/importers/pretrained/names.h \
	plugins/importers/pretrained/plugin.c \
	plugins/importers/pretrained/preprocessing.c \
	plugins/importers/pretrained/published.c \
	plugins/importers/pretrained/published.h \
	plugins/importers/pretrained/renaming.c \
	plugins/importers/pretrained/renaming.h \
	plugins/importers/pretrained/repository.c \
	plugins/importers/pretrained/repository.h \
	plugins/importers/pretrained/timm.c \
	plugins/importers/pretrained/transformers.c \
	plugins/importers/pretrained/weights.c \
	plugins/importers/pretrained/weights.h
plugins_pretrained_la_CPPFLAGS = $(CORE_CPPFLAGS)
plugins_pretrained_la_LDFLAGS = $(MODULE_LDFLAGS)
plugins_pretrained_la_LIBADD = plugins/formats/libsafetensors.la core/libbase.la
