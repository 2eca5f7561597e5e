core_libcore_la_SOURCES += \
	core/plugin/choices.c \
	core/plugin/choices.h \
	core/plugin/descriptor.c \
	core/plugin/hook_table.c \
	core/plugin/hook_table.h \
	core/plugin/host.c \
	core/plugin/host.h \
	core/plugin/host_model.c \
	core/plugin/host_modules.c \
	core/plugin/host_ranks.c \
	core/plugin/host_tensors.c \
	core/plugin/lookup.c \
	core/plugin/module.c \
	core/plugin/module.h \
	core/plugin/peek.c \
	core/plugin/registry.c \
	core/plugin/registry.h
