plugin_LTLIBRARIES += plugins/losses.la
plugins_losses_la_SOURCES = \
	plugins/losses/binary_cross_entropy.c \
	plugins/losses/cross_entropy.c \
	plugins/losses/focal.c \
	plugins/losses/squared_error.c
plugins_losses_la_CPPFLAGS = $(AM_CPPFLAGS) -DRN_MANY_PLUGINS
plugins_losses_la_LDFLAGS = $(MODULE_LDFLAGS)
plugins_losses_la_LIBADD = -lm
