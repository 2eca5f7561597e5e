if HAVE_TENSORBOARD
plugin_LTLIBRARIES += plugins/tensorboard.la
plugins_tensorboard_la_SOURCES = \
	plugins/hooks/tensorboard/events.c \
	plugins/hooks/tensorboard/events.h \
	plugins/hooks/tensorboard/tensorboard.c
nodist_plugins_tensorboard_la_SOURCES = $(EVENT_CODE)
plugins_tensorboard_la_CFLAGS = $(AM_CFLAGS) $(JANSSON_CFLAGS) $(TENSORBOARD_CFLAGS)
plugins_tensorboard_la_LDFLAGS = $(MODULE_LDFLAGS)
plugins_tensorboard_la_LIBADD = $(JANSSON_LIBS) $(TENSORBOARD_LIBS)
BUILT_SOURCES += $(EVENT_CODE)
endif

EVENT_CODE = plugins/hooks/tensorboard/event.pb-c.c plugins/hooks/tensorboard/event.pb-c.h
CLEANFILES += $(EVENT_CODE)
EXTRA_DIST += plugins/hooks/tensorboard/event.proto

plugins/hooks/tensorboard/event.pb-c.h: plugins/hooks/tensorboard/event.pb-c.c ;
plugins/hooks/tensorboard/event.pb-c.c: plugins/hooks/tensorboard/event.proto
	$(AM_V_GEN)$(PROTOC) --proto_path=$(srcdir) --c_out=. \
		$(srcdir)/plugins/hooks/tensorboard/event.proto
