/* runner predict --sort: a folder for each class, with a link to each of its files or a copy. */
#ifndef RUNNER_SORT_H
#define RUNNER_SORT_H

#include "core/cli/predict/printer.h"

typedef struct sorter {
    pool *pool;
    const char *dir;
    bool copies, has_tags;
    double min_score;
    const char **class_folders; /* by class */
    name_list earlier_folders;  /* what `dir` held at the start */
    json_t *placed;             /* each path that this run has filled or found, and its original */
    json_t *counts;             /* by folder */
    int64_t found;              /* files that had been sorted before */
} sorter;

/* Close it even after a failure. */
rn_status sorter_open(sorter *, command_line *, const rn_run_info *);
void sorter_close(sorter *);

/* Adds `sorted_to` to the answer's fields: a path, or for a model of tags a list of them. */
rn_status sort_file(sorter *, const answer *);
rn_status tell_counts(const sorter *);

#endif
