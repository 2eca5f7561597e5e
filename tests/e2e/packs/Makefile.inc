tests_run_tests_SOURCES += \
	tests/e2e/packs/contract.c \
	tests/e2e/packs/packs.c
