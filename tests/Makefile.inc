EXTRA_DIST += tests/run tests/peers tests/fixtures tests/parity tests/bench

# Without -rpath, a module that is not installed becomes a static archive.
TEST_MODULE_FLAGS = $(MODULE_LDFLAGS) -rpath /nowhere -lm
check_LTLIBRARIES += tests/plugins/blinkers.la
tests_plugins_blinkers_la_LDFLAGS = $(TEST_MODULE_FLAGS)
check_LTLIBRARIES += tests/plugins/careless.la
tests_plugins_careless_la_LDFLAGS = $(TEST_MODULE_FLAGS)
check_LTLIBRARIES += tests/plugins/drift.la
tests_plugins_drift_la_LDFLAGS = $(TEST_MODULE_FLAGS)
check_LTLIBRARIES += tests/plugins/dump.la
tests_plugins_dump_la_LDFLAGS = $(TEST_MODULE_FLAGS)
check_LTLIBRARIES += tests/plugins/faulty.la
tests_plugins_faulty_la_LDFLAGS = $(TEST_MODULE_FLAGS)
check_LTLIBRARIES += tests/plugins/fickle.la
tests_plugins_fickle_la_LDFLAGS = $(TEST_MODULE_FLAGS)
check_LTLIBRARIES += tests/plugins/flawed.la
tests_plugins_flawed_la_LDFLAGS = $(TEST_MODULE_FLAGS)
check_LTLIBRARIES += tests/plugins/guarded.la
tests_plugins_guarded_la_LDFLAGS = $(TEST_MODULE_FLAGS)
check_LTLIBRARIES += tests/plugins/held_out.la
tests_plugins_held_out_la_LDFLAGS = $(TEST_MODULE_FLAGS)
check_LTLIBRARIES += tests/plugins/inputs.la
tests_plugins_inputs_la_LDFLAGS = $(TEST_MODULE_FLAGS)
check_LTLIBRARIES += tests/plugins/layouts.la
tests_plugins_layouts_la_LDFLAGS = $(TEST_MODULE_FLAGS)
check_LTLIBRARIES += tests/plugins/nudge.la
tests_plugins_nudge_la_LDFLAGS = $(TEST_MODULE_FLAGS)
check_LTLIBRARIES += tests/plugins/planner.la
tests_plugins_planner_la_LDFLAGS = $(TEST_MODULE_FLAGS)
check_LTLIBRARIES += tests/plugins/sabotage.la
tests_plugins_sabotage_la_LDFLAGS = $(TEST_MODULE_FLAGS)
check_LTLIBRARIES += tests/plugins/script.la
tests_plugins_script_la_LDFLAGS = $(TEST_MODULE_FLAGS)
check_LTLIBRARIES += tests/plugins/shapes.la
tests_plugins_shapes_la_LDFLAGS = $(TEST_MODULE_FLAGS)
check_LTLIBRARIES += tests/plugins/soften.la
tests_plugins_soften_la_LDFLAGS = $(TEST_MODULE_FLAGS)
check_LTLIBRARIES += tests/plugins/tap.la
tests_plugins_tap_la_LDFLAGS = $(TEST_MODULE_FLAGS)
check_LTLIBRARIES += tests/plugins/trace.la
tests_plugins_trace_la_LDFLAGS = $(TEST_MODULE_FLAGS)
check_LTLIBRARIES += tests/plugins/usurper.la
tests_plugins_usurper_la_LDFLAGS = $(TEST_MODULE_FLAGS)
tests_plugins_faulty_la_CPPFLAGS = $(AM_CPPFLAGS) -I$(top_srcdir)
tests_plugins_faulty_la_LIBADD = plugins/operations/liboperations.la
tests_plugins_guarded_la_CPPFLAGS = $(AM_CPPFLAGS) -I$(top_srcdir)
tests_plugins_guarded_la_LIBADD = plugins/operations/libhost_memory.la

if HAVE_CRITERION
include tests/kernels/Makefile.inc

check_PROGRAMS += tests/run-tests
tests_run_tests_SOURCES = \
	tests/e2e/block_limits.c \
	tests/e2e/commands.c \
	tests/e2e/config.c \
	tests/e2e/conformance.c \
	tests/e2e/engine.c \
	tests/e2e/export.c \
	tests/e2e/faults.c \
	tests/e2e/layouts.c \
	tests/e2e/lifecycle.c \
	tests/e2e/limits.c \
	tests/e2e/model_file.c \
	tests/e2e/model_hooks.c \
	tests/e2e/module_hooks.c \
	tests/e2e/multigrid.c \
	tests/e2e/multigrid_schedules.c \
	tests/e2e/predict.c \
	tests/e2e/ranks.c \
	tests/e2e/refusals.c \
	tests/e2e/resume.c \
	tests/e2e/run_folder.c \
	tests/e2e/scarce_memory.c \
	tests/e2e/scores.c \
	tests/e2e/tensorboard.c \
	tests/e2e/timeline.c \
	tests/support/capped.c \
	tests/support/capped.h \
	tests/support/clips.c \
	tests/support/clips.h \
	tests/support/faulty_disk.h \
	tests/support/forged.c \
	tests/support/forged.h \
	tests/support/pictures.c \
	tests/support/pictures.h \
	tests/support/ranks.h \
	tests/support/runs.c \
	tests/support/runs.h \
	tests/support/support.c \
	tests/support/support.h
include tests/e2e/auto/Makefile.inc
include tests/e2e/compatibility/Makefile.inc
include tests/e2e/datasets/Makefile.inc
include tests/e2e/feeding/Makefile.inc
include tests/e2e/tasks/Makefile.inc
include tests/e2e/gpu/Makefile.inc
include tests/e2e/hub/Makefile.inc
include tests/e2e/models/Makefile.inc
include tests/e2e/packs/Makefile.inc
include tests/e2e/pictures/Makefile.inc
include tests/e2e/pretrained/Makefile.inc
include tests/e2e/reporting/Makefile.inc
include tests/e2e/training/Makefile.inc
include tests/e2e/video/Makefile.inc
tests_run_tests_CPPFLAGS = $(AM_CPPFLAGS) -I$(top_srcdir)/tests/support \
	-DSOURCE_TREE='"$(abs_top_srcdir)"' -DBUILD_TREE='"$(abs_top_builddir)"' \
	-DBUILD_CFLAGS='"$(CFLAGS)"' $(CRITERION_CFLAGS) $(JANSSON_CFLAGS) $(IMAGE_CFLAGS)
tests_run_tests_CFLAGS = $(BASE_CFLAGS)
tests_run_tests_LDADD = $(CRITERION_LIBS) $(JANSSON_LIBS) $(IMAGE_LIBS) -lm

# These only start the program, and Criterion's macros are slow to optimise.
$(tests_run_tests_OBJECTS): CFLAGS += -O0

check-local: all $(check_PROGRAMS) $(check_LTLIBRARIES)
	@$(srcdir)/tests/run
else
check-local:
	@echo 'The tests need Criterion, stb, zlib, libjpeg and libpng: see what configure says.'; exit 1
endif

include tests/e2e/explaining/Makefile.inc
include tests/e2e/extras/Makefile.inc
include tests/e2e/inference/Makefile.inc
include tests/e2e/serving/Makefile.inc
include tests/e2e/task_scores/Makefile.inc

EXTRA_PROGRAMS = tests/bench/dispatch
tests_bench_dispatch_CPPFLAGS = $(CORE_CPPFLAGS)
tests_bench_dispatch_LDADD = core/libcore.la
CLEANFILES += $(EXTRA_PROGRAMS) tests/results.tap

# Each of these takes minutes or more, and Python with the peers. ONLY=NAME runs one part.
PEERS = $(srcdir)/tests/peers

# `all` runs a make of its own, so what else these need is built after it, not beside it.
parity: all
	$(MAKE) $(AM_MAKEFLAGS) $(check_LTLIBRARIES)
	$(PEERS) $(srcdir)/tests/parity/check.py $(ONLY)

LONG_CHECKS = faults scale races fuzz arm-check video-matrix install-check docs-check

acceptance: all
	test -n '$(ONLY)' || for check in $(LONG_CHECKS); do $(MAKE) $(AM_MAKEFLAGS) $$check || exit; done
	$(PEERS) $(srcdir)/tests/parity/acceptance.py $(ONLY)

bench: all
	$(MAKE) $(AM_MAKEFLAGS) tests/bench/dispatch
	$(PEERS) $(srcdir)/tests/bench/bench.py $(ONLY)

# For the checks that build a part of the tree again, with other flags.
built-sources: $(BUILT_SOURCES)

.PHONY: parity acceptance bench built-sources
