/* The host's side of `runner check-data`. */
#ifndef RUNNER_CLI_AUDIT_H
#define RUNNER_CLI_AUDIT_H

#include "core/cli/cli.h"

typedef struct audit {
    rn_audit shown; /* first, for the host's functions to find the rest */
    config config;
    readers readers;
    dataset splits[RN_SPLITS];
    VECTOR(rn_omission) omitted;
} audit;

/* splits.c: what cannot be opened is shown with its fault. */
rn_status open_splits(audit *);

/* host.c */
extern const rn_audit_host audit_host;

/* workers.c */
typedef struct worker {
    rn_worker shown; /* first, likewise */
    const audit *audit;
    canvas canvas;
    clip clip;
    pool pixels; /* made from the latest frame */
} worker;

rn_status in_parallel(rn_audit *, const char *title, rn_task *, size_t count, void *context);

#endif
