/* The named values that hooks publish and read. */
#ifndef RUNNER_SCALARS_H
#define RUNNER_SCALARS_H

#include "core/base/text.h"

#include <runner/hook_abi.h>

typedef VECTOR(rn_scalar *) scalars;

/* Finds or adds. */
rn_status declare_scalar(pool *, scalars *, int32_t phase, const char *name, rn_scalar **);
/* Finds, or refuses with the valid names. */
rn_status require_scalar(pool *, const scalars *, int32_t phase, const char *name, rn_scalar **);

/* An object of the values that were published in `phase` at iteration `iter`. */
json_t *scalars_as_json(const scalars *, int32_t phase, int64_t iter);

#endif
