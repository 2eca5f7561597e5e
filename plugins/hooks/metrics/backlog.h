/* The logits of an evaluation, for one label a sample. Reading them from a device would stall it
 * after every batch, so there they are gathered, and read many batches at a time. */
#ifndef METRICS_BACKLOG_H
#define METRICS_BACKLOG_H

#include <runner/hook.h>

/* In host memory, in the order of the pass. */
typedef struct scored_rows {
    int64_t count;
    const float *logits;
    const int32_t *labels;
    const int64_t *samples;
} scored_rows;

/* The owner sets the first two. */
typedef struct backlog {
    void (*take)(rn_hook *, void *context, const scored_rows *);
    void *context;

    const rn_tensor *logits; /* on the device */
    int32_t *labels;
    int64_t *samples;
    int64_t count;
} backlog;

/* The rows are taken now, or by the pass's last batch. */
rn_status add_to_backlog(rn_hook *, backlog *, const rn_step *);
/* At the end of a pass, whose last batch may have had no readable sample. */
rn_status settle_backlog(rn_hook *, backlog *);
void close_backlog(backlog *);

#endif
