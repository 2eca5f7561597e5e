#include "table.h"

#include <stdlib.h>

rn_status publish_rows(rn_hook *hook, const char *name, json_t *rows)
{
    char *text = json_dumps(rows, JSON_COMPACT);
    const rn_status status =
        text ? rn_publish_table(hook, name, text) : rn_fail(hook, "out of memory");

    free(text);
    json_decref(rows);
    return status;
}

json_t *with_row(json_t *rows, json_t *row)
{
    if (json_array_append_new(rows, row) == 0)
        return rows;
    json_decref(rows);
    return NULL;
}
