tests_run_tests_SOURCES += \
	tests/e2e/reporting/certainty.c \
	tests/e2e/reporting/cross_validated.c \
	tests/e2e/reporting/heat.c \
	tests/e2e/reporting/page.c \
	tests/e2e/reporting/page.h \
	tests/e2e/reporting/report.c
