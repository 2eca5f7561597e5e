/* Measuring batch norm's statistics afresh, for the hooks that need to. */
#ifndef RUNNER_HOOKS_STATISTICS_H
#define RUNNER_HOOKS_STATISTICS_H

#include <runner/hook.h>

/* The state of a hook that measures starts with this. */
typedef struct measurement {
    double *sums; /* of the buffers, end to end */
} measurement;

/* Sets the model's statistics to their plain means over that many training batches. */
rn_status measure_statistics(rn_hook *, int64_t batches);

/* About as many as running statistics remember, if the data fills them. */
int64_t few_batches(const rn_run_info *);

#endif
