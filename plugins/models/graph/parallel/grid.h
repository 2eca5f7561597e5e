/* Tensor parallelism spreads the matrices of y = x w' over a grid of ranks, a tile on each. */
#ifndef RUNNER_GRAPH_GRID_H
#define RUNNER_GRAPH_GRID_H

#include "../running/pass.h"

typedef struct tile {
    rn_span rows, columns;
} tile;

/* The ways in which they are spread. */
typedef enum holding {
    OWN_INPUTS,   /* whole rows of x, for the rank's own samples */
    OWN_OUTPUTS,  /* likewise of y */
    OWN_WEIGHTS,  /* the tile of w that the rank keeps */
    INPUT_PANEL,  /* what it multiplies at one turn */
    WEIGHT_PANEL, /* likewise */
    PRODUCT,      /* what those products add up to, which in 3D is still a partial sum */
    LOGIT_TILE,   /* its tile of the finished y */
} holding;

typedef struct product {
    const pass *pass;
    int64_t inputs, outputs;
    int64_t rows_per_sample;
    int turn;
} product;

static inline int64_t area_of(tile tile)
{
    return tile.rows.count * tile.columns.count;
}

int turns_of(const rn_layout *);
/* Places with the same answer hold the same rows of LOGIT_TILE. */
int row_group_of(const rn_layout *);
tile own_tile(const product *, holding);
/* Gives each rank its tile of `to`, overwriting it or adding up what the others hold of it. */
rn_status move(const product *, holding from, const float *source, holding to, float *target,
               bool add);

#endif
