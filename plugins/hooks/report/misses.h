/* For tags and numbers: where each sample's answers are furthest from its labels. */
#ifndef REPORT_MISSES_H
#define REPORT_MISSES_H

#include "../metrics/sheet.h"

#include <jansson.h>

/* Only doubles, so that a row of them is a tensor. */
typedef struct miss {
    double sample, class, label, answer;
    /* A number's error in standard deviations. For a tag it is the score's distance from the label,
     * less 1 if the threshold puts it on the right side. So a mistake has a gap above 0. */
    double gap;
} miss;

/* Fills one for each row of a finite sheet, the widest gap first. */
void rank_misses(const sheet *, miss *);
/* An object with the "sample", the tag or column as a "class" number and by "name", its "label"
 * and the "answer". */
json_t *miss_row(const rn_run_info *, const miss *);
/* Adds the number of "samples" and of "wrong" ones, and rows for the worst "mistakes". */
void add_misses(const sheet *, json_t *summary);

#endif
