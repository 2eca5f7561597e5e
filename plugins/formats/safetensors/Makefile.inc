# For the plugins that read and write such files.
noinst_LTLIBRARIES += plugins/formats/libsafetensors.la
plugins_formats_libsafetensors_la_SOURCES = \
	plugins/formats/safetensors/safetensors.c \
	plugins/formats/safetensors/safetensors.h
plugins_formats_libsafetensors_la_CPPFLAGS = $(CORE_CPPFLAGS)
