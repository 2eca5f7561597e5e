/* The model's answers for tags or numbers beside the true ones, in the order of the samples. So
 * whatever is worked out from them is the same on any number of ranks. */
#ifndef METRICS_SHEET_H
#define METRICS_SHEET_H

#include <runner/scores.h>

typedef struct sheet {
    const rn_run_info *run;
    int32_t split;
    double *cells;    /* for each sample of the split, its values and then 1 if it has any */
    int64_t *samples; /* for each row, its sample; those without an answer have no row */
    int64_t count;    /* of rows */
    bool is_finite;
} sheet;

static inline double answer_at(const sheet *self, int64_t row, int64_t c)
{
    return self->cells[self->samples[row] * (self->run->classes + 1) + c];
}

static inline double truth_at(const sheet *self, int64_t row, int64_t c)
{
    return self->run->targets[self->split][self->samples[row] * self->run->classes + c];
}

/* Whichever kind suits the task: rn_held_out's or values. NULL until some are offered. */
static inline const void *held_out_answers(rn_hook *hook)
{
    const rn_scores *scores = rn_model_scores(hook);

    return hook->run->task == RN_SINGLE_LABEL ? (const void *)scores->held_out(hook)
                                              : scores->held_out_values(hook);
}

/* A sheet is to be closed even if it fails to open. */
rn_status open_sheet(rn_hook *, int32_t split, sheet *);
rn_status open_held_out_sheet(rn_hook *, const float *values, sheet *);
void close_sheet(sheet *);

void clear_sheet(sheet *);
rn_status add_to_sheet(rn_hook *, const rn_step *, sheet *);
/* After a pass, on all ranks of the group: each gets the rows of all. */
rn_status pool_sheet(rn_hook *, const char *group, sheet *);

#endif
