core_libcore_la_SOURCES += \
	core/modules/bundled.c \
	core/modules/bundled.h \
	core/modules/descriptor.c \
	core/modules/elf.c \
	core/modules/ini.c \
	core/modules/ini.h \
	core/modules/lookup.c \
	core/modules/manifest.c \
	core/modules/module.c \
	core/modules/module.h \
	core/modules/registry.c \
	core/modules/registry.h \
	core/modules/value.c \
	core/modules/value.h
