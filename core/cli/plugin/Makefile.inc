runner_SOURCES += \
	core/cli/plugin/availability.c \
	core/cli/plugin/check.c \
	core/cli/plugin/child.c \
	core/cli/plugin/conformance.c \
	core/cli/plugin/describe.c \
	core/cli/plugin/list.c \
	core/cli/plugin/new.c \
	core/cli/plugin/packs.c \
	core/cli/plugin/plugin.h \
	core/cli/plugin/reader_trial.c \
	core/cli/plugin/reference.c \
	core/cli/plugin/surroundings.c \
	core/cli/plugin/trial.c
