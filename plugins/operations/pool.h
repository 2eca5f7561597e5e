/* Max and average pooling. */
#ifndef RUNNER_OPERATIONS_POOL_H
#define RUNNER_OPERATIONS_POOL_H

#include "operation.h"
#include "window.h"

/* A tap's number must fit a byte, and one value is set aside for "none". */
enum { RN_MAX_POOL_TAPS = 255, RN_NO_TAP = 255 };

/* Max pooling takes the first of equal values; an average counts the padding as zeros. */
typedef struct rn_pool {
    rn_extent in, out;
    rn_window window;
    bool average;
    bool backward_follows;
    rn_in x;
    rn_out y;
    uint8_t *winners; /* the tap that each maximum came from; NULL if nobody needs to know */
    rn_in dy;
    rn_out dx;
} rn_pool;

/* Every kernel's. */
static inline rn_room rn_pool_room(rn_backend *backend, const void *arguments)
{
    const rn_pool *op = (const rn_pool *)arguments;
    const bool has_winners = !op->average && op->backward_follows;

    (void)backend;
    return (rn_room){has_winners ? (size_t)rn_volume(op->out) : 0, 0, 0};
}

extern const rn_operation rn_pool_operation;

#endif
