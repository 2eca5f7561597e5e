core_libcore_la_SOURCES += \
	core/store/store.c \
	core/store/store.h
