/* What the model says in a validation or a test, whatever the task, and its summary: that of
 * verdicts.h, or that of tags.h or numbers.h together with that of misses.h. */
#ifndef REPORT_FINDINGS_H
#define REPORT_FINDINGS_H

#include "../metrics/sheet.h"
#include "verdicts.h"

typedef struct findings {
    verdict *verdicts; /* for one label a sample: this rank's */
    int64_t verdict_count;
    backlog backlog;
    sheet sheet; /* for tags and numbers */
} findings;

rn_status findings_open(rn_hook *, findings *, int32_t phase);
void findings_close(findings *);
void findings_clear(findings *);
rn_status findings_add(rn_hook *, findings *, const rn_step *);
/* On all scoring ranks. The leading one gets the summary. */
rn_status findings_sum_up(rn_hook *, findings *, json_t **summary);

/* The same summary of the training samples that have a held-out answer. NULL if none has. */
json_t *sum_up_held_out(rn_hook *, const void *answers);

#endif
