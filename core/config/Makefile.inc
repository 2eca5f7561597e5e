core_libcore_la_SOURCES += \
	core/config/check.c \
	core/config/choices.c \
	core/config/choices.h \
	core/config/compose.c \
	core/config/config.c \
	core/config/config.h \
	core/config/dump.c \
	core/config/former.c \
	core/config/former.h \
	core/config/hooks.c \
	core/config/importer.c \
	core/config/instances.c \
	core/config/lookup.c \
	core/config/scale.c \
	core/config/schema.c \
	core/config/schema.h \
	core/config/settings.c \
	core/config/settings.h
