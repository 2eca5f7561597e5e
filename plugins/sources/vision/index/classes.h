/* From the labels that data sets carry to the model's classes. */
#ifndef VISION_CLASSES_H
#define VISION_CLASSES_H

#include "dataset.h"

typedef struct named_number {
    const char *key; /* what is compared */
    const char *name;
    int32_t number;
} named_number;

typedef struct class_index {
    rn_texts names;
    named_number *sorted; /* by key, then by name */
    bool numbers_are_names;
} class_index;

rn_status numbered_classes(pool *, int64_t count, rn_texts *classes);
rn_status classes_found(const dataset *, rn_texts *classes);

rn_status index_classes(pool *, rn_texts classes, class_index *);
/* The class of this name in any Unicode form, or of this number's value; -1 if there is none. */
int32_t class_named(const class_index *, const char *name);
/* Gives each label its class, or -1. `trained` is the training set, once matched; or NULL. */
rn_status match_labels(dataset *, const class_index *, const dataset *trained);
/* The same, but each label must be a class, and the records get those. */
rn_status match_classes(dataset *, const class_index *, const dataset *trained);
/* The last part of that. */
rn_status apply_classes(dataset *);

/* numbers.c: if the labels of a list count from 0 or 1, each with a folder of its own, the folders'
 * names in the numbers' order. Otherwise `classes`, which are the labels in that order, stay as
 * they are. */
rn_status name_numbers(const dataset *, rn_texts *classes);
/* match_labels for a list's numbers, after those that are names of classes have been given them. */
rn_status match_numbers(dataset *, const class_index *, const dataset *trained);
int32_t class_at(const class_index *, const char *number); /* by position, or -1 */

#endif
