plugin_LTLIBRARIES += plugins/gpu_normalize.la
plugins_gpu_normalize_la_SOURCES = plugins/hooks/gpu_normalize/gpu_normalize.c
plugins_gpu_normalize_la_LDFLAGS = $(MODULE_LDFLAGS)
