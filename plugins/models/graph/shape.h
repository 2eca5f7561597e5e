/* The shape of what a layer puts out. */
#ifndef RUNNER_GRAPH_SHAPE_H
#define RUNNER_GRAPH_SHAPE_H

#include "core/base/error.h"

#include <runner/private/extent.h>

/* What one sample is, or one frame of a clip. Hooks see it with the batch's axis first. */
typedef enum form {
    ROW,    /* C */
    TOKENS, /* L x C, where the extent's width counts the tokens */
    MAP,    /* C x H x W */
} form;

typedef struct shape {
    rn_extent extent;
    form form;
    bool has_frames;
    /* Of tokens that were cut from a map: its height and width, and where they start. */
    int64_t grid[2], grid_start;
} shape;

shape shape_of_batch(const rn_tensor *);
/* In PyTorch's order of axes. */
rn_tensor view_of_shape(const shape *, void *data, int32_t dtype, int32_t device);
bool same_extent(rn_extent, rn_extent);

bool is_too_large(rn_extent);
rn_status check_size(const char *subject, rn_extent);

/* Each refuses another input, and says which layer would give the right one. */
rn_status require_frames(const shape *);
rn_status require_map(const shape *);
rn_status require_tokens(const shape *);

#endif
