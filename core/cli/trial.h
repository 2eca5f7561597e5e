/* A tiny job for `runner check-plugin`, run in a child process. */
#ifndef RUNNER_TRIAL_H
#define RUNNER_TRIAL_H

#include "core/cli/cli.h"

/* Writes the data and trial.ini into `folder`. */
rn_status prepare_trial(pool *, const char *folder);

typedef struct trial {
    job job;
    int64_t interrupt_after; /* steps; 0 for never */
} trial;

/* For in_child. The result has "error" if the job failed, "rule" if a rule about the process was
 * broken, and otherwise "scalars": the last value of each one that was published. */
json_t *run_trial(void *trial);

/* conformance.c. For in_child, with a config_request. The result has "error", and "parts": for
 * each part of the suite, what was wrong with the config's back end, or "". */
json_t *run_conformance(void *request);

#endif
