/* A list that is being read. */
#ifndef VISION_LIST_H
#define VISION_LIST_H

#include "columns.h"

typedef struct list {
    location *location;
    list_text text;
    probe probe;
    columns columns;
    int32_t named_split;       /* that the file's name mentions */
    int64_t counts[RN_SPLITS]; /* of rows, if there is a column of splits */
    bool present[RN_SPLITS], has_lost_zeros;
    dataset *routes[RN_SPLITS];
    char label[MAX_LABEL_BYTES];
    pool *scratch;
    /* While the task is unsettled: the first refusal that holds only for single labels, and the
     * first line with a 1 in several columns. */
    const char *doubt;
    int line_of_tags;
} list;

/* list_labels.c. A label that cannot be read is one too, so that its fault is told. */
bool has_label(list *, const row *);
/* A row that is passed over leaves `label` NULL. */
rn_status take_label(list *, dataset *, const row *, const char **label);
/* What the header says of the tags or the numbers. */
rn_status take_headings(list *, dataset *);

#endif
