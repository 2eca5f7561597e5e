tests_run_tests_SOURCES += \
	tests/e2e/packs/checking.c \
	tests/e2e/packs/choosing.c \
	tests/e2e/packs/contract.c \
	tests/e2e/packs/kinds.c \
	tests/e2e/packs/manifests.c \
	tests/e2e/packs/modules.h \
	tests/e2e/packs/packs.c \
	tests/e2e/packs/templates.c
