# A pack's hook takes the place of one in this module that has its name.
plugin_LTLIBRARIES += plugins/extras.la
plugins_extras_la_SOURCES = \
	plugins/hooks/auto_length/auto_length.c \
	plugins/hooks/distill/distill.c \
	plugins/hooks/distill/pairing.c \
	plugins/hooks/distill/pairing.h \
	plugins/hooks/mixup/mixup.c \
	plugins/hooks/one_cycle/one_cycle.c
plugins_extras_la_CPPFLAGS = $(AM_CPPFLAGS) -DRN_MANY_PLUGINS
plugins_extras_la_LDFLAGS = $(MODULE_LDFLAGS)
plugins_extras_la_LIBADD = -lm
