/* The host's side of `runner check-data`. */
#ifndef VISION_AUDIT_H
#define VISION_AUDIT_H

#include "../vision.h"

typedef struct audit {
    rn_audit public; /* first, for the host's functions to find the rest */
    const rn_audit_request *request;
    vision *vision;
    dataset *splits; /* the source's */
    pool *pool;      /* likewise */
    VECTOR(rn_omission) omitted;
} audit;

/* audit_splits.c: what cannot be opened is shown with its fault. */
rn_status open_splits(audit *);

/* audit_workers.c */
typedef struct worker {
    rn_worker public; /* first, likewise */
    const audit *audit;
    canvas canvas;
    clip clip;
    pool pixels; /* made from the latest frame */
} worker;

rn_status in_parallel(rn_audit *, const char *title, rn_task *, size_t count, void *context);

#endif
