if HAVE_CURL
plugin_LTLIBRARIES += plugins/huggingface.la
plugins_huggingface_la_SOURCES = \
	plugins/hubs/huggingface/blob.c \
	plugins/hubs/huggingface/blob.h \
	plugins/hubs/huggingface/cache.c \
	plugins/hubs/huggingface/cache.h \
	plugins/hubs/huggingface/huggingface.c \
	plugins/hubs/huggingface/names.c \
	plugins/hubs/huggingface/names.h \
	plugins/hubs/huggingface/notice.c \
	plugins/hubs/huggingface/notice.h \
	plugins/hubs/huggingface/server.c \
	plugins/hubs/huggingface/server.h \
	plugins/hubs/huggingface/settings.c \
	plugins/hubs/huggingface/settings.h
plugins_huggingface_la_CPPFLAGS = $(CORE_CPPFLAGS) $(CURL_CFLAGS)
plugins_huggingface_la_LDFLAGS = $(MODULE_LDFLAGS)
plugins_huggingface_la_LIBADD = core/libbase.la $(CURL_LIBS)
endif
