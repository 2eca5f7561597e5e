/* What the report knows of the run so far. Checkpoints hold it, so a resume finds it as it was at
 * that step. It depends on no clock, and has no pictures. */
#ifndef REPORT_HISTORY_H
#define REPORT_HISTORY_H

#include "curve.h"

enum { MAX_WAITING = 256, MAX_SCORES = 16 };
enum { LOSS, RATE, FIRST_SCORE };

typedef struct history {
    curve curves[FIRST_SCORE + MAX_SCORES];
    const rn_scalar *scores[MAX_SCORES];
    int score_count;

    /* Losses wait on the device, so that a step need not wait for the device. */
    const rn_tensor *waiting;
    moment waiting_since[MAX_WAITING];
    int64_t waiting_count;

    /* Summaries of the latest "validation" and of the "held_out" answers, the "skipped" counts
     * and the "unreadable" files. */
    json_t *notes;
    char *kept_notes; /* as text */
} history;

rn_status history_open(rn_hook *, history *);
void history_close(history *);

rn_status history_add_step(rn_hook *, history *, const rn_step *, moment);
void history_add_scores(history *, const rn_step *, moment);
/* Ignores a message that it has, and any past the first hundred. */
void history_add_unreadable(history *, const char *message);
/* On all scoring ranks: each learns of the files that the others could not read. */
rn_status history_share_unreadable(rn_hook *, history *);

rn_status history_keep(rn_hook *, history *);
rn_status history_restore(rn_hook *, history *);

/* Brings the curves and counts up to date. Waits for the device. */
rn_status history_settle(rn_hook *, history *);
json_t *history_curves(const history *);

#endif
