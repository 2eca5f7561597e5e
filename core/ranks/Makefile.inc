core_libcore_la_SOURCES += \
	core/ranks/agree.c \
	core/ranks/launch.c \
	core/ranks/layout.c \
	core/ranks/ranks.h
