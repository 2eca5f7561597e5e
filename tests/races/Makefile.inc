# `make races`: the threads of the loader and of a shared classifier, under ThreadSanitizer. What
# the tests run is built again in races/. That leaves out the cpu back end, as ThreadSanitizer
# cannot see how OpenMP's threads wait for each other.
RACES_CFLAGS = -O1 -g1 -fsanitize=thread
RACES_PLUGINS = best_checkpoint checkpoint evaluation graph idx image logger losses metrics multigrid \
	optimizers precise_bn reference report run_folder timer tta vision
if HAVE_FFMPEG
RACES_PLUGINS += video extra_video
endif
RACES_GOALS = all-local runner librunner.la $(RACES_PLUGINS:%=plugins/%.la) tests/plugins/sabotage.la

EXTRA_PROGRAMS += tests/races/run-races
EXTRA_DIST += tests/races/share.c
tests_races_run_races_SOURCES = \
	tests/races/races.c \
	tests/support/clips.c \
	tests/support/pictures.c \
	tests/support/support.c
tests_races_run_races_CPPFLAGS = $(AM_CPPFLAGS) -I$(top_srcdir)/tests/support \
	-DSOURCE_TREE='"$(abs_top_srcdir)"' -DBUILD_TREE='"$(abs_top_builddir)/races"' \
	-DBUILD_CFLAGS='"$(RACES_CFLAGS)"' $(CRITERION_CFLAGS) $(JANSSON_CFLAGS) $(IMAGE_CFLAGS)
tests_races_run_races_CFLAGS = $(BASE_CFLAGS)
tests_races_run_races_LDADD = $(CRITERION_LIBS) $(JANSSON_LIBS) $(IMAGE_LIBS) -lm
$(tests_races_run_races_OBJECTS): CFLAGS += -O0

races/Makefile:
	$(MKDIR_P) races
	cd races && '$(abs_top_srcdir)/configure' --quiet --without-mpi --without-cuda \
		CC='$(CC)' CFLAGS='$(RACES_CFLAGS)'

races: races/Makefile tests/races/run-races
	$(MAKE) $(AM_MAKEFLAGS) -C races built-sources
	$(MAKE) $(AM_MAKEFLAGS) -C races $(RACES_GOALS)
	RUNNER_TEST_BACKEND=reference timeout 600 tests/races/run-races

.PHONY: races
