/* Tags and numbers. Folders, lists and plugins give each sample one label, as text, in any task.
 * For these two tasks the text is then read as a set of tags, or as a row of numbers. */
#ifndef VISION_TARGETS_H
#define VISION_TARGETS_H

#include "classes.h"
#include "notation.h"

/* A label that is put together from several cells has this before each of them. */
#define PART_MARK "\x1f"

/* The first data that is opened settles a task that neither data.task nor a model has. */
enum { TASK_UNSETTLED = -1 };

static inline int32_t task_of(const readers *readers)
{
    return readers->source->task;
}

static inline bool has_targets(const readers *readers)
{
    return task_of(readers) > RN_SINGLE_LABEL;
}

static inline const char *name_of_task(int32_t task)
{
    return task_name(&(rn_run_info){.task = task});
}

/* Does nothing if it is settled already. */
void settle_task(const readers *, int32_t task);
/* Turns the labels into `targets`, and leaves in their place the tags or the numbers' columns.
 * `known` is NULL if the classes are yet to be found. */
rn_status read_targets(dataset *, const class_index *known);
/* Once the labels have their classes, gives the targets those. */
rn_status renumber_targets(dataset *);
/* For a single label, its class. */
uint64_t target_hash(const dataset *, const record *);

/* parts.c: whether it is in brackets, as Python and JSON write a list. */
bool is_bracketed(const char *label);
/* Cuts a label at its marks, or as its brackets say, or else at `separator` unless that is NULL. */
rn_status split_label(pool *, const char *label, const char *separator, name_list *parts);

/* tags.c */
rn_status read_tags(dataset *, label_list cells, const class_index *known);
void match_tags(dataset *, const class_index *);

/* amounts.c */
rn_status read_amounts(dataset *, label_list cells);
rn_status match_columns(dataset *, const class_index *);
/* Once the columns are matched. `trained` may be NULL. */
rn_status expect_same_units(const dataset *, const dataset *trained);

#endif
