tests_run_tests_SOURCES += \
	tests/e2e/tasks/learning.c \
	tests/e2e/tasks/numbers.c \
	tests/e2e/tasks/tags.c \
	tests/e2e/tasks/task_plugins.c \
	tests/e2e/tasks/tasks.h

check_LTLIBRARIES += tests/e2e/tasks/target_probes.la
tests_e2e_tasks_target_probes_la_LDFLAGS = $(TEST_MODULE_FLAGS)
