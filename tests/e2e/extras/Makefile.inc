if HAVE_CRITERION
tests_run_tests_SOURCES += tests/e2e/extras/by_class.c
endif
