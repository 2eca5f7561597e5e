EXTRA_DIST += tests/release/conda tests/release/debian tests/release/docs.py \
	tests/release/install tests/release/libraries tests/release/pages.py

# ONLY=tarball, ONLY=clone or ONLY=bare takes one route.
install-check: all
	$(srcdir)/tests/release/install $(srcdir) $(ONLY)

# ONLY='photos clips' takes those pages. FULL=yes shortens no training, and builds too.
docs-check: all
	python3 -B $(srcdir)/tests/release/docs.py $(if $(FULL),--full) $(ONLY)

# PREFIXES names installations of other versions of Open MPI, OpenBLAS or inih.
libraries-check: all
	$(MAKE) $(AM_MAKEFLAGS) $(check_PROGRAMS) $(check_LTLIBRARIES)
	$(srcdir)/tests/release/libraries $(PREFIXES)

# RELEASES='oldoldstable testing' names Debian's releases, and ONLY the tests. It needs root.
debian-check:
	$(srcdir)/tests/release/debian $(srcdir) $(RELEASES)

# SETS=old or SETS=new takes one set of libraries, and ONLY names the tests.
conda-check:
	$(srcdir)/tests/release/conda $(srcdir) $(SETS)

.PHONY: install-check docs-check libraries-check debian-check conda-check
