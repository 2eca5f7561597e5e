/* What the first rows of a list show: its separator, its header, its column of paths, and the
 * folder that those start from. */
#ifndef VISION_PROBE_H
#define VISION_PROBE_H

#include "table.h"

typedef struct probe {
    finder finder;
    char separator;
    int path_column;
    const row *header; /* or NULL */
    struct {
        const row *items;
        size_t count;
    } samples;
} probe;

/* There are no samples if the list has nothing in it but a header. */
rn_status probe_list(probe *, pool *, const location *, const list_text *);
/* The column that a key's value means, by heading or by number; or NO_COLUMN. */
int column_called(const row *header, const char *name);
/* The same, but it must be there. */
rn_status require_column(const probe *, const char *key, const char *name, int *column);

#endif
