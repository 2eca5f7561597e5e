tests_run_tests_SOURCES += \
	tests/e2e/auto/auto.c \
	tests/e2e/auto/auto.h \
	tests/e2e/auto/auto_numbers.c \
	tests/e2e/auto/cache_faults.c \
	tests/e2e/auto/feature_cache.c \
	tests/e2e/auto/passes.c

check_LTLIBRARIES += tests/plugins/passer.la
tests_plugins_passer_la_LDFLAGS = $(TEST_MODULE_FLAGS)
