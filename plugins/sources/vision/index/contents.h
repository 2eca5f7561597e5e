/* What lies directly in a folder, going by the names. */
#ifndef VISION_CONTENTS_H
#define VISION_CONTENTS_H

#include "location.h"

typedef struct contents {
    const char *folder;
    name_list folders, media;
    name_list lists;               /* as paths; also those in a subfolder that is meant for them */
    bool has_classes;              /* some subfolder's name could be that of a class */
    const char *splits[RN_SPLITS]; /* the subfolder for each, if this is a data set's root */
    bool is_root;
    bool is_crowded; /* it has too many other folders for that to be sure */
} contents;

rn_status survey_folder(contents *, const location *, const char *folder);
/* The list whose name mentions that split, or for NO_SPLIT none; NULL if there is no such list. */
rn_status choose_list(const contents *, int32_t split, const char **list);
/* Whether one is named as that split's list would be, which train_log.csv is not. */
bool has_plain_list(const contents *, int32_t split);

#endif
