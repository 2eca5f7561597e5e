/* Moving values between views, wherever they live. */
#ifndef RUNNER_BASE_TENSOR_H
#define RUNNER_BASE_TENSOR_H

#include "core/base/pool.h"

#include <runner/private/model.h>

typedef struct named_view {
    const char *name;
    rn_tensor view;
    bool any_value; /* may be written even if it is not finite */
    rn_placement placement;
    /* If set, the view has no data here, and this fills in rows of it from `first` on. */
    rn_status (*fetch)(const void *context, pool *scratch, int64_t first, const rn_tensor *rows);
    const void *context;
    /* If set, a writer calls this after each strip, so that a mapped file can give back its pages.
     */
    void (*let_go)(const void *owner);
    const void *owner;
} named_view;

typedef VECTOR(named_view) named_views;

typedef struct shape_text {
    char text[24 * RN_MAX_RANK];
} shape_text;

const char *dtype_name(int32_t dtype);
shape_text shape_of(const rn_tensor *); /* "32 x 1 x 3 x 3" */
bool same_shape(const rn_tensor *, const rn_tensor *);
bool same_layout(const rn_tensor *, const rn_tensor *);
/* Its elements fill one stretch of memory, in some order. */
bool is_gapless(const rn_tensor *);
size_t tensor_bytes(const rn_tensor *);
/* For a view from a plugin. The first does not ask for data. */
rn_status check_form(const rn_tensor *);
rn_status check_tensor(const rn_tensor *);

rn_status copy_tensor(rn_backend *, const rn_tensor *to, const rn_tensor *from);
/* A copy in host memory, the last axis varying fastest. */
rn_status fetch_tensor(rn_backend *, pool *, const rn_tensor *from, rn_tensor *copy);

#endif
