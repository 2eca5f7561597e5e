# Bundled plugins may link it.
noinst_LTLIBRARIES += core/libbase.la
core_libbase_la_SOURCES = \
	core/base/error.c \
	core/base/error.h \
	core/base/files.c \
	core/base/files.h \
	core/base/half.h \
	core/base/machine.c \
	core/base/machine.h \
	core/base/macros.h \
	core/base/pool.c \
	core/base/pool.h \
	core/base/tensor.c \
	core/base/tensor.h \
	core/base/text.c \
	core/base/text.h \
	core/base/tree.c \
	core/base/tree.h
core_libbase_la_CPPFLAGS = $(CORE_CPPFLAGS)
core_libbase_la_LIBADD = $(JANSSON_LIBS) $(XXHASH_LIBS) $(UTF8PROC_LIBS) -lm
