core_libcore_la_SOURCES += \
	core/feed/loader.c \
	core/feed/loader.h \
	core/feed/order.h

include core/data/Makefile.inc
include core/data/index/Makefile.inc
