core_libcore_la_SOURCES += \
	core/data/cache.c \
	core/data/cache.h \
	core/data/clip.c \
	core/data/clip.h \
	core/data/colour.c \
	core/data/colour.h \
	core/data/loader.c \
	core/data/loader.h \
	core/data/order.h \
	core/data/reader_calls.c \
	core/data/readers.c \
	core/data/readers.h \
	core/data/resample.c \
	core/data/resample.h \
	core/data/sampling.c \
	core/data/sampling.h \
	core/data/transform.c \
	core/data/transform.h
