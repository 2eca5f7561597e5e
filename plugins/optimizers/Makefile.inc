plugin_LTLIBRARIES += plugins/optimizers.la
plugins_optimizers_la_SOURCES = plugins/optimizers/adamw.c plugins/optimizers/sgd.c
plugins_optimizers_la_CPPFLAGS = $(AM_CPPFLAGS) -DRN_MANY_PLUGINS
plugins_optimizers_la_LDFLAGS = $(MODULE_LDFLAGS)
plugins_optimizers_la_LIBADD = -lm
