# In a folder of its own, so that only the tests that ask for these plugins find them.
check_LTLIBRARIES += tests/e2e/extras/examples.la
tests_e2e_extras_examples_la_SOURCES = \
	examples/pack/energy.c \
	examples/pack/gem.c \
	examples/pack/lion.c \
	examples/pack/ordinal.c \
	examples/pack/sam.c \
	examples/pack/unfreeze.c
tests_e2e_extras_examples_la_CPPFLAGS = $(AM_CPPFLAGS) -DRN_MANY_PLUGINS
tests_e2e_extras_examples_la_LDFLAGS = $(TEST_MODULE_FLAGS)

if HAVE_CRITERION
tests_run_tests_SOURCES += \
	tests/e2e/extras/by_class.c \
	tests/e2e/extras/extras.c
endif
