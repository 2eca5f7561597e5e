/* The training samples whose labels the held-out answers speak against. Checkpoints hold the list,
 * since the answers are not offered again after a resume. */
#ifndef REPORT_SUSPECTS_H
#define REPORT_SUSPECTS_H

#include "misses.h"

#define SUSPECTS_FILE "suspects.csv"

/* Only doubles, so that a row of suspects is a tensor. */
typedef union suspect {
    struct {
        double sample, label, suggested, label_score, score;
    };
    miss miss; /* in place of those, for tags and numbers */
} suspect;

/* First those that the model calls something else, then the rest; each by the label's score. Misses
 * go by their gaps. */
typedef struct suspects {
    suspect *ranked;
    int64_t count;
    json_t *shown; /* NULL until it is asked for */
} suspects;

/* Also replaces SUSPECTS_FILE. A failure to write that is only a warning. */
rn_status suspects_rank(rn_hook *, suspects *, const void *answers);
rn_status suspects_keep(rn_hook *, const suspects *);
rn_status suspects_restore(rn_hook *, suspects *);
void suspects_close(suspects *);

/* The first few that the model calls something else, as show_mistakes gives them, each with its
 * "label_score" too. The result is borrowed. */
json_t *suspects_shown(rn_hook *, suspects *);
/* Lists the file in the lines that the run ends with, and makes it again if it is lost. */
rn_status suspects_mention(rn_hook *, const suspects *);

#endif
