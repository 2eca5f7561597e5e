runner_SOURCES += \
	core/cli/audit/audit.h \
	core/cli/audit/command.c \
	core/cli/audit/host.c \
	core/cli/audit/splits.c \
	core/cli/audit/workers.c
