# A library first, for the fuzzers to link.
noinst_LTLIBRARIES += plugins/sources/vision/libvision.la
plugins_sources_vision_libvision_la_SOURCES = \
	plugins/sources/vision/checks/audit.h \
	plugins/sources/vision/checks/audit_host.c \
	plugins/sources/vision/checks/audit_splits.c \
	plugins/sources/vision/checks/audit_workers.c \
	plugins/sources/vision/checks/reader_trial.c \
	plugins/sources/vision/decode/budget.c \
	plugins/sources/vision/decode/budget.h \
	plugins/sources/vision/decode/cache.c \
	plugins/sources/vision/decode/cache.h \
	plugins/sources/vision/decode/canvas.c \
	plugins/sources/vision/decode/canvas.h \
	plugins/sources/vision/decode/clip.c \
	plugins/sources/vision/decode/clip.h \
	plugins/sources/vision/decode/depth.c \
	plugins/sources/vision/decode/depth.h \
	plugins/sources/vision/decode/raster.c \
	plugins/sources/vision/decode/raster.h \
	plugins/sources/vision/decode/reader_calls.c \
	plugins/sources/vision/decode/readers.c \
	plugins/sources/vision/decode/readers.h \
	plugins/sources/vision/decode/stream.c \
	plugins/sources/vision/decode/stream.h \
	plugins/sources/vision/decode/supply.c \
	plugins/sources/vision/decode/supply.h \
	plugins/sources/vision/decode/survey.c \
	plugins/sources/vision/decode/survey.h \
	plugins/sources/vision/index/amounts.c \
	plugins/sources/vision/index/cells.c \
	plugins/sources/vision/index/classes.c \
	plugins/sources/vision/index/classes.h \
	plugins/sources/vision/index/columns.c \
	plugins/sources/vision/index/columns.h \
	plugins/sources/vision/index/contents.c \
	plugins/sources/vision/index/contents.h \
	plugins/sources/vision/index/copies.c \
	plugins/sources/vision/index/copies.h \
	plugins/sources/vision/index/dataset.c \
	plugins/sources/vision/index/dataset.h \
	plugins/sources/vision/index/doubts.c \
	plugins/sources/vision/index/doubts.h \
	plugins/sources/vision/index/finder.c \
	plugins/sources/vision/index/finder.h \
	plugins/sources/vision/index/folder.c \
	plugins/sources/vision/index/foreign.c \
	plugins/sources/vision/index/formats.c \
	plugins/sources/vision/index/formats.h \
	plugins/sources/vision/index/frames.c \
	plugins/sources/vision/index/groups.c \
	plugins/sources/vision/index/holdout.c \
	plugins/sources/vision/index/holdout.h \
	plugins/sources/vision/index/label_column.c \
	plugins/sources/vision/index/labels.c \
	plugins/sources/vision/index/labels.h \
	plugins/sources/vision/index/layout.c \
	plugins/sources/vision/index/list.c \
	plugins/sources/vision/index/list.h \
	plugins/sources/vision/index/list_labels.c \
	plugins/sources/vision/index/list_text.c \
	plugins/sources/vision/index/list_text.h \
	plugins/sources/vision/index/location.c \
	plugins/sources/vision/index/location.h \
	plugins/sources/vision/index/nesting.c \
	plugins/sources/vision/index/nesting.h \
	plugins/sources/vision/index/notation.c \
	plugins/sources/vision/index/notation.h \
	plugins/sources/vision/index/numbers.c \
	plugins/sources/vision/index/parts.c \
	plugins/sources/vision/index/pattern.c \
	plugins/sources/vision/index/pattern.h \
	plugins/sources/vision/index/probe.c \
	plugins/sources/vision/index/probe.h \
	plugins/sources/vision/index/single_label.c \
	plugins/sources/vision/index/supplied.c \
	plugins/sources/vision/index/table.c \
	plugins/sources/vision/index/table.h \
	plugins/sources/vision/index/tags.c \
	plugins/sources/vision/index/target_columns.c \
	plugins/sources/vision/index/targets.c \
	plugins/sources/vision/index/targets.h \
	plugins/sources/vision/index/words.c \
	plugins/sources/vision/index/words.h \
	plugins/sources/vision/job/digest.c \
	plugins/sources/vision/job/fit.c \
	plugins/sources/vision/job/glance.c \
	plugins/sources/vision/job/length.c \
	plugins/sources/vision/job/open.c \
	plugins/sources/vision/job/outcomes.c \
	plugins/sources/vision/job/preprocessing.c \
	plugins/sources/vision/job/recorded.c \
	plugins/sources/vision/job/start.c \
	plugins/sources/vision/job/task.c \
	plugins/sources/vision/job/windows.c \
	plugins/sources/vision/job/worker.c \
	plugins/sources/vision/settings.c \
	plugins/sources/vision/settings.h \
	plugins/sources/vision/transform/augments.c \
	plugins/sources/vision/transform/augments.h \
	plugins/sources/vision/transform/colour.c \
	plugins/sources/vision/transform/colour.h \
	plugins/sources/vision/transform/resample.c \
	plugins/sources/vision/transform/resample.h \
	plugins/sources/vision/transform/sampling.c \
	plugins/sources/vision/transform/sampling.h \
	plugins/sources/vision/transform/transform.c \
	plugins/sources/vision/transform/transform.h \
	plugins/sources/vision/vision.h
plugins_sources_vision_libvision_la_CPPFLAGS = $(CORE_CPPFLAGS)
plugins_sources_vision_libvision_la_LIBADD = $(ICONV_LIBS) -lcsv -lpthread

plugin_LTLIBRARIES += plugins/vision.la
plugins_vision_la_SOURCES = plugins/sources/vision/plugin.c
plugins_vision_la_CPPFLAGS = $(CORE_CPPFLAGS)
plugins_vision_la_LDFLAGS = $(MODULE_LDFLAGS)
plugins_vision_la_LIBADD = plugins/sources/vision/libvision.la core/libbase.la
