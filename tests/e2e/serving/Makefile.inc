if HAVE_CRITERION
check_PROGRAMS += tests/e2e/serving/ask
tests_e2e_serving_ask_LDADD = librunner.la
tests_e2e_serving_ask_LDFLAGS = -no-install

tests_run_tests_SOURCES += \
	tests/e2e/serving/library.c \
	tests/e2e/serving/requests.c \
	tests/e2e/serving/serving.h
endif
