/* A list's text, cut into rows and cells. */
#ifndef VISION_TABLE_H
#define VISION_TABLE_H

#include "finder.h"
#include "list_text.h"

#include <csv.h>

enum { MAX_ROW_BYTES = 8192, NO_COLUMN = -1 };

/* Two ways in which blanks set cells apart. Any other separator is that of a CSV file. */
enum { PATH_THEN_LABEL = ' ', WORD_BY_WORD = '\v' };

typedef struct row {
    int line;  /* where it starts */
    int count; /* up to the last cell that is not empty */
    const char **cells;
} row;

static inline const char *cell(const row *row, int column)
{
    return row && column >= 0 && column < row->count ? row->cells[column] : "";
}

typedef struct table {
    const char *rest;
    int line;
    char separator;
    const finder *finder; /* tells where a path with blanks in it ends */
    struct csv_parser parser;
    struct row_memory *memory;
} table;

/* Close it even after a failure. */
rn_status table_open(table *, const list_text *, char separator, const finder *, bool is_literal);
void table_close(table *);
/* The next row with something in it, good until the one after; or at the end, one with no cells. */
rn_status table_next(table *, row *);

/* What follows the first word of `text` if that is a number, as in "120 jump"; or NULL. */
const char *after_count(const char *text);

#endif
