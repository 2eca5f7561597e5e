plugin_LTLIBRARIES += plugins/probe.la
plugins_probe_la_SOURCES = \
	plugins/hooks/probe/bounded.c \
	plugins/hooks/probe/cache.c \
	plugins/hooks/probe/cache.h \
	plugins/hooks/probe/cache_folder.c \
	plugins/hooks/probe/centres.c \
	plugins/hooks/probe/centres.h \
	plugins/hooks/probe/copies.c \
	plugins/hooks/probe/extractor.c \
	plugins/hooks/probe/extractor.h \
	plugins/hooks/probe/feature_cache.c \
	plugins/hooks/probe/features.c \
	plugins/hooks/probe/features.h \
	plugins/hooks/probe/folds.c \
	plugins/hooks/probe/folds.h \
	plugins/hooks/probe/judge.c \
	plugins/hooks/probe/judge.h \
	plugins/hooks/probe/known.c \
	plugins/hooks/probe/lbfgs.c \
	plugins/hooks/probe/lbfgs.h \
	plugins/hooks/probe/lesson.c \
	plugins/hooks/probe/lesson.h \
	plugins/hooks/probe/logistic.c \
	plugins/hooks/probe/logistic.h \
	plugins/hooks/probe/probe.c \
	plugins/hooks/probe/probe.h \
	plugins/hooks/probe/search.c \
	plugins/hooks/probe/search.h \
	plugins/hooks/probe/summary.c \
	plugins/hooks/probe/tuning.c
plugins_probe_la_CPPFLAGS = $(AM_CPPFLAGS) -DRN_MANY_PLUGINS $(OPENBLAS_CFLAGS) $(XXHASH_CFLAGS)
plugins_probe_la_CFLAGS = $(AM_CFLAGS) -fopenmp-simd
plugins_probe_la_LDFLAGS = $(MODULE_LDFLAGS)
plugins_probe_la_LIBADD = $(OPENBLAS_LIBS) $(XXHASH_LIBS) -lm
