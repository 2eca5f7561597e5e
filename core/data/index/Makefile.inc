core_libcore_la_SOURCES += \
	core/data/index/classes.c \
	core/data/index/dataset.c \
	core/data/index/dataset.h \
	core/data/index/folder.c \
	core/data/index/frames.c \
	core/data/index/list.c
