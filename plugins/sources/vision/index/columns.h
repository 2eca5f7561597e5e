/* What each column of a list is for. */
#ifndef VISION_COLUMNS_H
#define VISION_COLUMNS_H

#include "probe.h"

enum { BOX_NUMBERS = 4, MAX_LABEL_BYTES = 6 * MAX_ROW_BYTES };

typedef struct candidates {
    int *items;
    size_t count;
} candidates;

typedef struct columns {
    const row *header; /* or NULL */
    int width;
    int path, label, split, group, start, end; /* each may be NO_COLUMN, but for the path */
    enum { IN_A_COLUMN, IN_BOXES, ONE_HOT, IN_CELLS, BY_FOLDER, BY_PATTERN } labels;
    candidates several; /* for ONE_HOT, which tags need not be, and for IN_CELLS */
    bool *may_split; /* by column, if none gives the splits: it has few values, and no other use */
    rn_texts split_names; /* data.split_names */
    int32_t flagged; /* the split, if its column is true or false as is_valid is; or NO_SPLIT */
    bool in_frames;  /* start and end */
} columns;

rn_status choose_columns(columns *, pool *, location *, const probe *);
/* "paths from column 'id', labels from column 'breed'" */
void describe_columns(FILE *, const columns *, bool with_labels);

/* label_column.c: once the other columns have been given their parts. */
rn_status choose_label_column(columns *, pool *, location *, const probe *);

/* target_columns.c: leaves the columns as they are if a single label's would do. */
rn_status choose_target_columns(columns *, pool *, location *, const probe *, candidates others);
/* Takes columns that have an equal claim to be the labels, if they can only be tags or numbers. */
bool take_rivals(columns *, const location *, const probe *, candidates rivals);
/* Fails, with the keys that would choose among them. */
rn_status refuse_rivals(const location *, const probe *, candidates rivals);
/* Beside a check mark, a cross may mean no. */
rn_status expect_plain_ticks(const probe *, candidates);

/* cells.c */
/* The split that a cell names, in the usual words or the user's own; or NO_SPLIT. */
int32_t split_named(const columns *, const char *text);
/* Fails if a column that was not taken for the splits names one after all. */
rn_status expect_no_split(const columns *, const row *);
rn_status split_in(const columns *, const row *, int32_t *split);
/* Whether cells past the last column are further tags. */
bool runs_on(const columns *, const location *);
/* How many of its columns of 0 and 1 have a 1. */
size_t count_marks(const columns *, const row *);
/* The headings of the columns of 0 and 1, or of those with a 1 in `row`, as one label. */
void join_headings(const columns *, const row *, char memory[MAX_LABEL_BYTES]);
/* Empty if there is none. `memory` has MAX_LABEL_BYTES. */
rn_status label_in(const columns *, const row *, const location *, const probe *, char *memory,
                   const char **label);
/* `end` stays 0 if the row gives no times. */
rn_status excerpt_in(const columns *, const row *, excerpt *);

#endif
