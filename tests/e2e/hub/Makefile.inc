tests_run_tests_SOURCES += \
	tests/e2e/hub/download_faults.c \
	tests/e2e/hub/hub.c \
	tests/e2e/hub/mock_hub.c \
	tests/e2e/hub/mock_hub.h

check_PROGRAMS += tests/e2e/hub/fetch
tests_e2e_hub_fetch_LDADD = -ldl
EXTRA_DIST += tests/e2e/hub/no_locks.c
