core_libcore_la_SOURCES += \
	core/store/assemble.c \
	core/store/changes.c \
	core/store/checkpoint.c \
	core/store/checkpoint.h \
	core/store/folder.c \
	core/store/folder.h \
	core/store/model_file.c \
	core/store/model_file.h \
	core/store/resume.c \
	core/store/resume_point.c \
	core/store/save.c \
	core/store/ship.c
