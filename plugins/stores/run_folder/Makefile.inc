# A library first, for the fuzzers to link.
noinst_LTLIBRARIES += plugins/stores/librun_folder.la
plugins_stores_librun_folder_la_SOURCES = \
	plugins/stores/run_folder/assemble.c \
	plugins/stores/run_folder/changes.c \
	plugins/stores/run_folder/checkpoint.c \
	plugins/stores/run_folder/checkpoint.h \
	plugins/stores/run_folder/describe.c \
	plugins/stores/run_folder/folder.c \
	plugins/stores/run_folder/folder.h \
	plugins/stores/run_folder/for_hooks.c \
	plugins/stores/run_folder/kept.c \
	plugins/stores/run_folder/loaded.c \
	plugins/stores/run_folder/model_file.c \
	plugins/stores/run_folder/model_file.h \
	plugins/stores/run_folder/model_hooks.c \
	plugins/stores/run_folder/published.c \
	plugins/stores/run_folder/restore.c \
	plugins/stores/run_folder/resume_point.c \
	plugins/stores/run_folder/save.c \
	plugins/stores/run_folder/ship.c \
	plugins/stores/run_folder/store.h \
	plugins/stores/run_folder/weights.c
plugins_stores_librun_folder_la_CPPFLAGS = $(CORE_CPPFLAGS)
plugins_stores_librun_folder_la_LIBADD = plugins/formats/libsafetensors.la

plugin_LTLIBRARIES += plugins/run_folder.la
plugins_run_folder_la_SOURCES = plugins/stores/run_folder/plugin.c
plugins_run_folder_la_CPPFLAGS = $(CORE_CPPFLAGS)
plugins_run_folder_la_LDFLAGS = $(MODULE_LDFLAGS)
plugins_run_folder_la_LIBADD = plugins/stores/librun_folder.la core/libbase.la
