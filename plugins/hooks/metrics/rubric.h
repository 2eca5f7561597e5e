/* What is said of a sheet of answers: tags.c and numbers.c have a rubric each. */
#ifndef METRICS_RUBRIC_H
#define METRICS_RUBRIC_H

#include "sheet.h"

enum { HEADLINE, HEADLINE_LOW, HEADLINE_HIGH, MAX_MARKS = 5 };

typedef struct mark {
    const char *name; /* NULL past the last */
    int32_t better;
} mark;

/* `measure` and `publish_table` need a finite sheet that has rows. */
typedef struct rubric {
    mark marks[MAX_MARKS];
    rn_status (*measure)(rn_hook *, const sheet *, double *marks);
    rn_status (*publish_table)(rn_hook *, const sheet *);
    double (*loss)(double log_score, double target); /* as the step has them */
} rubric;

extern const rubric tag_rubric, number_rubric;

static inline const rubric *rubric_of(const rn_run_info *run)
{
    return run->task == RN_MULTI_LABEL ? &tag_rubric : &number_rubric;
}

#endif
