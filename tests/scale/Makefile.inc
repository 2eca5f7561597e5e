# `make scale`: the time of each refusal, and how time and memory grow. ONLY=NAME runs one part.
EXTRA_DIST += tests/scale/scale.py

scale: all
	$(MAKE) $(AM_MAKEFLAGS) tests/run-tests $(check_LTLIBRARIES)
	python3 $(srcdir)/tests/scale/scale.py $(ONLY)

.PHONY: scale
