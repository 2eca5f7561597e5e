CORE_CPPFLAGS = $(AM_CPPFLAGS) -I$(top_srcdir) -DPKGLIBDIR='"$(pkglibdir)"' \
	$(INIH_CFLAGS) $(JANSSON_CFLAGS) $(XXHASH_CFLAGS)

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
	core/config/dump.c \
	core/config/hooks.c \
	core/config/ini.c \
	core/config/scale.c \
	core/config/schema.c \
	core/config/schema.h \
	core/config/settings.c \
	core/config/settings.h \
	core/config/tree.c \
	core/config/tree.h \
	core/config/value.c \
	core/config/value.h \
	core/data/cache.c \
	core/data/cache.h \
	core/data/classes.c \
	core/data/clip.c \
	core/data/clip.h \
	core/data/colour.c \
	core/data/colour.h \
	core/data/dataset.c \
	core/data/dataset.h \
	core/data/folder.c \
	core/data/frames.c \
	core/data/list.c \
	core/data/loader.c \
	core/data/loader.h \
	core/data/order.h \
	core/data/reader_calls.c \
	core/data/readers.c \
	core/data/readers.h \
	core/data/resample.c \
	core/data/resample.h \
	core/data/sampling.c \
	core/data/sampling.h \
	core/data/transform.c \
	core/data/transform.h \
	core/loop/assemble.c \
	core/loop/changes.c \
	core/loop/checkpoint.c \
	core/loop/checkpoint.h \
	core/loop/evaluate.c \
	core/loop/folder.c \
	core/loop/inputs.c \
	core/loop/network.c \
	core/loop/network.h \
	core/loop/ranking.c \
	core/loop/ranking.h \
	core/loop/rehearse.c \
	core/loop/requests.c \
	core/loop/resume.c \
	core/loop/run.c \
	core/loop/run.h \
	core/loop/safetensors.c \
	core/loop/safetensors.h \
	core/loop/save.c \
	core/loop/scalars.c \
	core/loop/scalars.h \
	core/loop/step.c \
	core/loop/tensor.c \
	core/loop/tensor.h \
	core/loop/timeline.c \
	core/loop/timeline.h \
	core/loop/train.c \
	core/loop/weights.c \
	core/plugin/descriptor.c \
	core/plugin/hook_table.c \
	core/plugin/hook_table.h \
	core/plugin/host.c \
	core/plugin/host.h \
	core/plugin/host_model.c \
	core/plugin/host_modules.c \
	core/plugin/host_ranks.c \
	core/plugin/host_tensors.c \
	core/plugin/module.c \
	core/plugin/module.h \
	core/plugin/registry.c \
	core/plugin/registry.h \
	core/ranks/agree.c \
	core/ranks/launch.c \
	core/ranks/layout.c \
	core/ranks/ranks.h
core_libcore_la_CPPFLAGS = $(CORE_CPPFLAGS)
core_libcore_la_LIBADD = $(INIH_LIBS) $(JANSSON_LIBS) $(XXHASH_LIBS) -lltdl -ldl -lpthread -lm

# The program has the core built in, so it starts at once and needs no wrapper when uninstalled.
bin_PROGRAMS = runner
runner_SOURCES = \
	core/cli/address_space.c \
	core/cli/arguments.c \
	core/cli/audit/audit.h \
	core/cli/audit/command.c \
	core/cli/audit/host.c \
	core/cli/audit/splits.c \
	core/cli/audit/workers.c \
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
	core/cli/plugin/availability.c \
	core/cli/plugin/check.c \
	core/cli/plugin/child.c \
	core/cli/plugin/conformance.c \
	core/cli/plugin/describe.c \
	core/cli/plugin/list.c \
	core/cli/plugin/new.c \
	core/cli/plugin/plugin.h \
	core/cli/plugin/reference.c \
	core/cli/plugin/trial.c \
	core/cli/predict.c \
	core/cli/schedule.c \
	core/cli/signals.c \
	core/cli/test.c \
	core/cli/train.c
runner_CPPFLAGS = $(CORE_CPPFLAGS)
runner_LDADD = core/libcore.la
