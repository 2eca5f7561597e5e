check_LTLIBRARIES += tests/faults/disk.la
tests_faults_disk_la_LDFLAGS = $(TEST_MODULE_FLAGS) -ldl -lrt

# `make check` runs a sample of these.
faults: all
	$(MAKE) $(AM_MAKEFLAGS) $(check_LTLIBRARIES) tests/run-tests
	RUNNER_TEST_ALL_FAULTS=1 tests/run-tests --filter '*faults/*'

.PHONY: faults
