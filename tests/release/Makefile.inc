EXTRA_DIST += tests/release/docs.py tests/release/install tests/release/libraries \
	tests/release/pages.py

# ONLY=tarball or ONLY=clone takes one route.
install-check: all
	$(srcdir)/tests/release/install $(srcdir) $(ONLY)

# ONLY='photos clips' takes those pages. FULL=yes shortens no training, and builds too.
docs-check: all
	python3 -B $(srcdir)/tests/release/docs.py $(if $(FULL),--full) $(ONLY)

# PREFIXES names installations of other versions of Open MPI, OpenBLAS or inih.
libraries-check: all
	$(MAKE) $(AM_MAKEFLAGS) $(check_PROGRAMS) $(check_LTLIBRARIES)
	$(srcdir)/tests/release/libraries $(PREFIXES)

.PHONY: install-check docs-check libraries-check
