/* The named values and the tables that hooks publish. */
#ifndef RUNNER_SCALARS_H
#define RUNNER_SCALARS_H

#include "core/base/text.h"

#include <runner/hook_abi.h>

/* A use of a hook; or, with NULL in both, the loop itself. */
typedef struct publisher {
    const char *name;
    const rn_hook_descriptor *calls;
} publisher;

typedef struct scalars {
    pool *pool;
    VECTOR(rn_scalar *) list;
    json_t *tables, *table_owners; /* both by the table's name */
} scalars;

/* As rn_declare. A scalar belongs to the hook that first names it, and another is refused. */
rn_status declare_scalar(scalars *, publisher, int32_t phase, const char *name, int32_t better);
rn_status set_scalar(scalars *, publisher, rn_scalar latest);
/* Finds, or refuses with the valid names. */
rn_status require_scalar(const scalars *, int32_t phase, const char *name, rn_scalar **);

/* `json` is an array. A table, too, belongs to the hook that first names it. */
rn_status set_table(scalars *, publisher, const char *name, const char *json);

/* An object of the values that were published in `phase` at iteration `iter`. */
json_t *scalars_as_json(const scalars *, int32_t phase, int64_t iter);

#endif
