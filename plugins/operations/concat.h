/* Each row of y is the same row of every part, side by side. */
#ifndef RUNNER_OPERATIONS_CONCAT_H
#define RUNNER_OPERATIONS_CONCAT_H

#include "operation.h"

enum { RN_MAX_PARTS = 8 };

typedef struct rn_concat {
    int64_t rows;
    int64_t widths[RN_MAX_PARTS]; /* 0 after the last part */
    rn_in parts[RN_MAX_PARTS];
    rn_out y;
    rn_in dy;
    rn_out dparts[RN_MAX_PARTS];
} rn_concat;

static inline int64_t rn_joined_width(const rn_concat *op)
{
    int64_t width = 0;

    for (int i = 0; i < RN_MAX_PARTS; i++)
        width += op->widths[i];
    return width;
}

extern const rn_operation rn_concat_operation;

#endif
