/* From a path that the user gave to the data sets that it holds. */
#ifndef VISION_LOCATION_H
#define VISION_LOCATION_H

#include "dataset.h"
#include "pattern.h"
#include "words.h"

typedef struct location {
    readers *readers;
    const char *path, *labels; /* as data.train and data.train_labels are */
    int32_t split;             /* which of the three keys gave the path */
    /* into[split] gets the samples. Any other that is set gets its split, if the path has one. */
    dataset *into[RN_SPLITS];
    rn_texts classes;    /* if they are known: a name among them is nothing but a class */
    bool keeps_missing;  /* a listed file that is not there is a sample, to fail when it is read */
    bool ignores_labels; /* only a list's files are wanted */
    bool is_literal, is_verbatim; /* data.layout and data.verbatim_labels, where they apply */
    const pattern *label_pattern; /* or NULL */
    bool is_unlabelled;           /* set by a failure to find any labels in a list */
} location;

/* Whatever can be read only once. */
bool is_pipe(const char *path);
/* Whether data.layout = literal holds for data that no checkpoint pins, such as predict's. */
bool is_literal_by_choice(const readers *);
/* For data.train, data.val or data.test. */
location location_for(readers *, int32_t split, dataset *into, rn_texts classes);
/* Close the data sets even after a failure. */
rn_status location_open(location *);
/* Unlabelled: these files, and the samples anywhere under these folders; or one set file.
 * With `takes_list`, any other file is a list, whose labels are not needed. */
rn_status dataset_gather(dataset *, readers *, rn_texts paths, bool takes_list);

/* The rest is for the files of this folder. */

#define OR_BY_NAME "; data.label_pattern takes labels from the files' names"

/* Settles the task, and tells the user why. */
void take_task(const location *, int32_t task, const char *why);
bool is_known_class(const location *, const char *name);
rn_status label_by_pattern(const location *, const char *path, char label[PATH_MAX]);
/* Says where each split that is present goes, if anywhere, and starts the data sets. `advice` ends
 * a refusal. */
rn_status route_splits(const location *, const bool present[RN_SPLITS], dataset *routes[RN_SPLITS],
                       const char *advice);

/* supplied.c: adds what data.dataset finds at a path. Without a location, it takes no labels. */
rn_status index_supplied(const location *, dataset *, const char *path);
/* layout.c: any folder. */
rn_status index_folder(location *);
/* list.c */
rn_status index_list(location *);
/* Whether this file is a list, and its first rows lead to some sample. */
bool lists_samples(const location *, const char *path);
/* folder.c */
char *path_in(pool *, const char *folder, const char *name);
/* What follows the folder in a path that path_in began with it. */
const char *path_below(const char *folder, const char *path);
/* Labels its samples by their subfolders, or by data.label_pattern. */
rn_status index_labelled_folder(location *, dataset *);
rn_status index_files_under(dataset *, const char *folder);
/* The same, going by names alone and without a word, as far as a few million entries. */
rn_status catalogue_files_under(dataset *, const char *folder);

#endif
