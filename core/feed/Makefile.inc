core_libcore_la_SOURCES += \
	core/feed/loader.c \
	core/feed/loader.h \
	core/feed/source.c \
	core/feed/source.h
