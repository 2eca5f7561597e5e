/* From what a list calls a sample to its file. */
#ifndef VISION_FINDER_H
#define VISION_FINDER_H

#include "location.h"

/* Takes names as paths from `folder`. Once it has a catalogue, it also finds a name anywhere below
 * that, with or without its extension. */
typedef struct finder {
    readers *readers;
    const char *folder;
    struct listing *listings;
    size_t count;
    bool has_split[RN_SPLITS]; /* a folder for it */
} finder;

rn_status make_catalogue(finder *, pool *);

/* Whether a file has this path, or for a model of clips a folder. `path` is set in any case. */
bool is_at(const finder *, const char *name, char path[PATH_MAX]);
/* Whether that is a sample, or the catalogue has some by this name. */
bool names_sample(const finder *, const char *name);

typedef struct wanted {
    const char *name;
    const char *label; /* this and the split choose among files of the same name */
    int32_t split;
    const excerpt *excerpt; /* becomes NULL if the file is that excerpt already */
    bool has_lost_zeros;    /* set if the file is 007.jpg for the name 7 */
} wanted;

/* Fails if several files fit. If none does, `path` is where one was expected. */
rn_status find_file(const finder *, wanted *, char path[PATH_MAX], bool *is_found);

#endif
