# In a folder of their own, so that only the tests that ask for these plugins find them.
check_LTLIBRARIES += tests/e2e/task_scores/witness.la
tests_e2e_task_scores_witness_la_LDFLAGS = $(TEST_MODULE_FLAGS)

RELEASED_CPPFLAGS = -I$(top_srcdir)/tests/v1/include
check_LTLIBRARIES += tests/e2e/task_scores/old_reader.la
tests_e2e_task_scores_old_reader_la_CPPFLAGS = $(RELEASED_CPPFLAGS)
tests_e2e_task_scores_old_reader_la_LDFLAGS = $(TEST_MODULE_FLAGS)
check_LTLIBRARIES += tests/e2e/task_scores/old_scorer.la
tests_e2e_task_scores_old_scorer_la_CPPFLAGS = $(RELEASED_CPPFLAGS)
tests_e2e_task_scores_old_scorer_la_LDFLAGS = $(TEST_MODULE_FLAGS)

check_LTLIBRARIES += tests/e2e/task_scores/watchers.la
tests_e2e_task_scores_watchers_la_SOURCES = examples/pack/gradient_stats.c examples/pack/plateau.c
tests_e2e_task_scores_watchers_la_CPPFLAGS = $(AM_CPPFLAGS) -DRN_MANY_PLUGINS
tests_e2e_task_scores_watchers_la_LDFLAGS = $(TEST_MODULE_FLAGS)

if HAVE_CRITERION
check_PROGRAMS += tests/e2e/task_scores/answer
tests_e2e_task_scores_answer_LDADD = librunner.la
tests_e2e_task_scores_answer_LDFLAGS = -no-install

tests_run_tests_SOURCES += \
	tests/e2e/task_scores/figures.c \
	tests/e2e/task_scores/hooks.c \
	tests/e2e/task_scores/job.c \
	tests/e2e/task_scores/job.h \
	tests/e2e/task_scores/pages.c \
	tests/e2e/task_scores/thresholds.c
endif
