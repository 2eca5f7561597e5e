/* runner predict. predict.c reads the flags and answers for whole files, windows.c for the
 * stretches of videos, and serve.c for the lines of standard input. Their answers go to sort.c,
 * events.c and printer.c. */
#ifndef RUNNER_PREDICT_H
#define RUNNER_PREDICT_H

#include "core/cli/predict/sort.h"

typedef struct predictor {
    const command_line *line;
    rn_prediction *top;
    int64_t top_count;
    bool serves;         /* the paths come from standard input */
    int64_t answered;    /* samples */
    bool met_non_finite; /* among the model's answers */
    bool *is_long;       /* by sample; NULL unless some video needs windows unasked */
    printer printer;
    sorter sorter;
    name_list own_folders; /* of --sort and --explain, where they lie inside an input */
    int64_t own_files;     /* samples in those, which are passed over */
} predictor;

/* Brings a step's logits to the host, and gives each of its samples an object of fields. */
rn_status fetch_answers(step *, rn_tensor *logits);
/* Completes an answer that has its path. It fails if the logits are not finite. */
rn_status read_answer(predictor *, const step *, const rn_tensor *logits, int64_t position,
                      answer *);

/* windows.c */
/* A flag that needs one answer for each file, or NULL. */
const char *flag_for_whole_files(const command_line *);
rn_status find_long_videos(predictor *, command_line *, run *);
rn_status predict_by_windows(predictor *, command_line *, run *);

/* serve.c */
/* Finds out whether the paths are to come from standard input, and refuses what cannot go with it.
 */
rn_status check_serving(predictor *, const command_line *);
rn_status serve(predictor *, run *);

#endif
