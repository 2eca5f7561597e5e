CORE_CPPFLAGS = $(AM_CPPFLAGS) -I$(top_srcdir) -DPKGLIBDIR='"$(pkglibdir)"' \
	$(INIH_CFLAGS) $(JANSSON_CFLAGS) $(XXHASH_CFLAGS) $(UTF8PROC_CFLAGS)

noinst_LTLIBRARIES += core/libcore.la
core_libcore_la_SOURCES =
core_libcore_la_CPPFLAGS = $(CORE_CPPFLAGS)
core_libcore_la_LIBADD = core/libbase.la $(INIH_LIBS) -lltdl -ldl -lpthread

# A folder may include headers of those above it in this list, and of no other.
include core/base/Makefile.inc
include core/modules/Makefile.inc
include core/config/Makefile.inc
include core/ranks/Makefile.inc
include core/feed/Makefile.inc
include core/store/Makefile.inc
include core/run/Makefile.inc
include core/cli/Makefile.inc
