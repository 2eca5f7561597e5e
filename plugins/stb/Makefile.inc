if COMPILE_STB
noinst_LTLIBRARIES += plugins/stb/libstb.la
plugins_stb_libstb_la_SOURCES = plugins/stb/stb.c
plugins_stb_libstb_la_CFLAGS = -fvisibility=hidden -w
plugins_stb_libstb_la_LIBADD = -lm
STB = plugins/stb/libstb.la
else
STB = $(STB_LIBS)
endif
