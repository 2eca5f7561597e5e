ACLOCAL_AMFLAGS = -I m4

AM_CPPFLAGS = -I$(top_srcdir)/include -D_GNU_SOURCE -DRN_PLUGIN_VERSION='"$(VERSION)"'
BASE_CFLAGS = -std=c11 -fvisibility=hidden -Wall -Wextra
AM_CFLAGS = $(BASE_CFLAGS)
if STRICT
AM_CFLAGS += -Werror -Wpedantic -Wshadow -Wformat=2 -Wundef -Wvla -Wstrict-prototypes \
	-Wmissing-prototypes -Wwrite-strings -Wfloat-conversion -Wpointer-arith
endif

# libtool's -no-undefined lets a missing function through, to end the process at its first call.
MODULE_LDFLAGS = -module -avoid-version -shared -Wl,-z,defs

plugindir = $(pkglibdir)/plugins
plugin_LTLIBRARIES =
noinst_LTLIBRARIES =
check_LTLIBRARIES =
EXTRA_DIST =

include plugins/backends/reference/Makefile.inc
include plugins/backends/cpu/Makefile.inc
