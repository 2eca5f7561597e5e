core_libcore_la_SOURCES += \
	core/data/budget.c \
	core/data/budget.h \
	core/data/cache.c \
	core/data/cache.h \
	core/data/canvas.c \
	core/data/canvas.h \
	core/data/clip.c \
	core/data/clip.h \
	core/data/colour.c \
	core/data/colour.h \
	core/data/depth.c \
	core/data/depth.h \
	core/data/half.h \
	core/data/raster.c \
	core/data/raster.h \
	core/data/reader_calls.c \
	core/data/readers.c \
	core/data/readers.h \
	core/data/resample.c \
	core/data/resample.h \
	core/data/sampling.c \
	core/data/sampling.h \
	core/data/survey.c \
	core/data/survey.h \
	core/data/transform.c \
	core/data/transform.h
