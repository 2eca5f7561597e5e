CORE_CPPFLAGS = $(AM_CPPFLAGS) -I$(top_srcdir) -DPKGLIBDIR='"$(pkglibdir)"' \
	$(INIH_CFLAGS) $(JANSSON_CFLAGS) $(XXHASH_CFLAGS) $(UTF8PROC_CFLAGS)

noinst_LTLIBRARIES += core/libcore.la
core_libcore_la_SOURCES = \
	core/base/error.c \
	core/base/error.h \
	core/base/files.c \
	core/base/files.h \
	core/base/machine.c \
	core/base/machine.h \
	core/base/macros.h \
	core/base/pool.c \
	core/base/pool.h \
	core/base/text.c \
	core/base/text.h \
	core/config/check.c \
	core/config/compose.c \
	core/config/config.c \
	core/config/config.h \
	core/config/decoding_settings.c \
	core/config/decoding_settings.h \
	core/config/dump.c \
	core/config/former.c \
	core/config/former.h \
	core/config/hooks.c \
	core/config/ini.c \
	core/config/scale.c \
	core/config/schema.c \
	core/config/schema.h \
	core/config/settings.c \
	core/config/settings.h \
	core/config/source_settings.c \
	core/config/source_settings.h \
	core/config/tree.c \
	core/config/tree.h \
	core/config/value.c \
	core/config/value.h \
	core/loop/announce.c \
	core/loop/assemble.c \
	core/loop/changes.c \
	core/loop/checkpoint.c \
	core/loop/checkpoint.h \
	core/loop/digest.c \
	core/loop/evaluate.c \
	core/loop/folder.c \
	core/loop/folder.h \
	core/loop/inputs.c \
	core/loop/inputs.h \
	core/loop/job_config.c \
	core/loop/messages.c \
	core/loop/model_file.c \
	core/loop/model_file.h \
	core/loop/model_hooks.c \
	core/loop/network.c \
	core/loop/network.h \
	core/loop/preprocessing.c \
	core/loop/preprocessing.h \
	core/loop/ranking.c \
	core/loop/ranking.h \
	core/loop/rehearse.c \
	core/loop/requests.c \
	core/loop/resume.c \
	core/loop/resume_point.c \
	core/loop/run.c \
	core/loop/run.h \
	core/loop/safetensors.c \
	core/loop/safetensors.h \
	core/loop/sanity.c \
	core/loop/sanity.h \
	core/loop/save.c \
	core/loop/scalars.c \
	core/loop/scalars.h \
	core/loop/ship.c \
	core/loop/step.c \
	core/loop/tensor.c \
	core/loop/tensor.h \
	core/loop/timeline.c \
	core/loop/timeline.h \
	core/loop/train.c \
	core/loop/weight_names.c \
	core/loop/weight_names.h \
	core/loop/weights.c \
	core/plugin/host_folder.c \
	core/ranks/agree.c \
	core/ranks/launch.c \
	core/ranks/layout.c \
	core/ranks/ranks.h
core_libcore_la_CPPFLAGS = $(CORE_CPPFLAGS)
core_libcore_la_LIBADD = $(INIH_LIBS) $(JANSSON_LIBS) $(XXHASH_LIBS) $(UTF8PROC_LIBS) \
	-lltdl -ldl -lpthread -lm
nobase_dist_pkgdata_DATA += configs/weight_names.ini

# The program has the core built in, so it starts at once and needs no wrapper when uninstalled.
bin_PROGRAMS = runner
runner_SOURCES = \
	core/cli/address_space.c \
	core/cli/arguments.c \
	core/cli/bench.c \
	core/cli/cli.h \
	core/cli/commands.c \
	core/cli/commands.h \
	core/cli/config.c \
	core/cli/console.c \
	core/cli/export.c \
	core/cli/help.c \
	core/cli/inspect.c \
	core/cli/main.c \
	core/cli/output.c \
	core/cli/plan.c \
	core/cli/predict.c \
	core/cli/schedule.c \
	core/cli/signals.c \
	core/cli/summary.c \
	core/cli/test.c \
	core/cli/train.c
runner_CPPFLAGS = $(CORE_CPPFLAGS)
runner_LDADD = core/libcore.la

include core/cli/audit/Makefile.inc
include core/cli/plugin/Makefile.inc
include core/data/Makefile.inc
include core/data/index/Makefile.inc
include core/plugin/Makefile.inc
