/* The labels of a data set, as its folders or its list spell them. */
#ifndef VISION_LABELS_H
#define VISION_LABELS_H

#include "dataset.h"

/* In Unicode's composed form, with single spaces between its words and none around them. NULL for
 * lack of memory. */
const char *normal_name(pool *, const char *name);

rn_status add_label(dataset *, label);
/* Its place in `labels`, where it is added if it is new. `line` is 0 for a folder. */
rn_status number_label(dataset *, const char *name, const char *file, int line, int32_t *number);
/* The label of this name, or NULL. */
const label *find_label(const dataset *, const char *name);

/* What spreadsheets and data frames write for a label that nobody gave. */
bool means_missing(const char *cell);
/* Of those, what can be no class: #N/A, #REF! and their like. */
bool is_error_value(const char *cell);
/* single_label.c: fails for labels that are sets of tags, amounts, or the names of splits. */
rn_status expect_single_labels(const dataset *);
/* The one task that a list's labels can mean, and in `why` what shows it. RN_SINGLE_LABEL if they
 * are classes, or leave it in doubt. */
rn_status task_of_labels(const dataset *, rn_texts known, int32_t *task, const char **why);
/* Warns if most classes are a whole number that only one sample has, and fails if those can only be
 * amounts. `heading` is their column's, and may be empty. */
rn_status doubt_whole_numbers(const dataset *, pool *scratch, const char *heading);

#endif
