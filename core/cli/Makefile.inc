# The program has the core built in, so it starts at once and needs no wrapper when uninstalled.
bin_PROGRAMS = runner
runner_SOURCES = \
	core/cli/address_space.c \
	core/cli/arguments.c \
	core/cli/bench.c \
	core/cli/check_data.c \
	core/cli/cli.h \
	core/cli/commands.c \
	core/cli/commands.h \
	core/cli/config.c \
	core/cli/console.c \
	core/cli/export/agreement.c \
	core/cli/export/export.c \
	core/cli/export/int8.c \
	core/cli/export/int8.h \
	core/cli/export/samples.c \
	core/cli/help.c \
	core/cli/inspect.c \
	core/cli/main.c \
	core/cli/output.c \
	core/cli/plan.c \
	core/cli/predict/events.c \
	core/cli/predict/events.h \
	core/cli/predict/lines.c \
	core/cli/predict/lines.h \
	core/cli/predict/predict.c \
	core/cli/predict/predict.h \
	core/cli/predict/printer.c \
	core/cli/predict/printer.h \
	core/cli/predict/serve.c \
	core/cli/predict/sort.c \
	core/cli/predict/sort.h \
	core/cli/predict/windows.c \
	core/cli/recipe.c \
	core/cli/schedule.c \
	core/cli/signals.c \
	core/cli/summary.c \
	core/cli/test.c \
	core/cli/train.c
runner_CPPFLAGS = $(CORE_CPPFLAGS)
runner_LDADD = core/libcore.la

include core/cli/plugin/Makefile.inc
