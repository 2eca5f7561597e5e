/* The tables that `runner test` prints. */
#ifndef METRICS_TABLE_H
#define METRICS_TABLE_H

#include <runner/hook.h>

#include <jansson.h>

/* Takes the row. A table that lacks a row is no table, so a failure frees it and gives NULL. */
json_t *with_row(json_t *rows, json_t *row);
/* Takes the rows. */
rn_status publish_rows(rn_hook *, const char *name, json_t *rows);

#endif
