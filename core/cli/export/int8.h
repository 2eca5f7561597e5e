/* runner export --int8 */
#ifndef RUNNER_CLI_INT8_H
#define RUNNER_CLI_INT8_H

#include "core/cli/cli.h"

/* int8.c: the job must be opened on the data, and its weights then loaded. */
rn_status job_for_int8(command_line *, job *);
rn_status export_int8(command_line *, run *, const char *path);

/* samples.c. Each is one large batch in host memory, and they have no sample in common. */
typedef struct sample_sets {
    rn_tensor calibration, check;
} sample_sets;

rn_status draw_samples(run *, pool *, sample_sets *);

/* agreement.c: how one set of logits differs from another, as means over the samples. */
typedef struct agreement {
    double same; /* the share of answers; for numbers R2, and for features the cosine */
    double loss; /* of accuracy, as the exact model's scores foretell it */
} agreement;

rn_status compare_answers(run *, pool *, const rn_tensor *exact, const rn_tensor *rough,
                          agreement *);

#endif
