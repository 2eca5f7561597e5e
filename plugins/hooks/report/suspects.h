/* The training samples whose labels the held-out answers speak against. Checkpoints hold the list,
 * since the answers are not offered again after a resume. */
#ifndef REPORT_SUSPECTS_H
#define REPORT_SUSPECTS_H

#include <runner/scores.h>

#include <jansson.h>

#define SUSPECTS_FILE "suspects.csv"

/* Only doubles, so that a row of suspects is a tensor. */
typedef struct suspect {
    double sample, label, suggested, label_score, score;
} suspect;

/* First those that the model calls something else, then the rest; each by the label's score. */
typedef struct suspects {
    suspect *ranked;
    int64_t count;
} suspects;

rn_status suspects_rank(rn_hook *, suspects *, const rn_held_out *);
rn_status suspects_keep(rn_hook *, const suspects *);
rn_status suspects_restore(rn_hook *, suspects *);

/* The first few that the model calls something else: rows like a summary's "mistakes", each with
 * its "label_score" too. */
json_t *suspects_rows(const rn_run_info *, const suspects *);
/* Replaces SUSPECTS_FILE. A failure is only a warning. */
void suspects_write(rn_hook *, const suspects *);

#endif
