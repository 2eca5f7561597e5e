# A release that adds to the ABI raises current and age; any other raises revision.
LIBRUNNER_VERSION = 2:0:1

lib_LTLIBRARIES = librunner.la
librunner_la_SOURCES = packaging/abi/facts.h packaging/abi/layout.c packaging/abi/layout_1_1.c \
	packaging/abi/reader_layout.c core/embed/answers.c core/embed/classifier.h \
	core/embed/embed.c
librunner_la_CPPFLAGS = $(CORE_CPPFLAGS)
librunner_la_LIBADD = core/libcore.la
librunner_la_LDFLAGS = -version-info $(LIBRUNNER_VERSION) -Wl,-z,defs \
	-Wl,--version-script=$(srcdir)/packaging/abi/librunner.map
EXTRA_librunner_la_DEPENDENCIES = packaging/abi/librunner.map
EXTRA_DIST += packaging/abi/librunner.map tests/v1 tests/v1_1
