/* A model on several ranks. Between layers, each rank holds whole rows for its own samples, so only
 * the code in this folder knows that there are others. On one rank all of it does nothing. */
#ifndef RUNNER_PARALLEL_H
#define RUNNER_PARALLEL_H

#include "../graph.h"

/* Floats that pass through host memory at a time. */
enum { STRIP = 1 << 18 };

/* teams.c */
rn_status form_teams(graph *);
rn_status link_teams(graph *);
void start_sum(const team *, float *values, int64_t count);
void finish_sums(const graph *);
rn_across across(const team *);
/* Whether a copy for one of these has failed, since they cannot say so themselves. */
rn_status check_teams(graph *);

/* replicas.c: keeps the copies of the weights and buffers equal. */
void average_buffers(graph *);
void begin_gradient_sums(graph *);
/* Sums what no node before this one adds to; with NULL, all that is left. */
void sum_gradients_from(graph *, const node *);

/* stages.c */
extern const layer_type handover_node;
rn_status cut_into_stages(graph *);

/* grid.c */
typedef struct block {
    rn_span rows, columns;
} block;

/* The ways in which the matrices of y = x w' are spread over the grid. */
typedef enum holding {
    OWN_INPUTS,   /* whole rows of x, for the rank's own samples */
    OWN_OUTPUTS,  /* likewise of y */
    OWN_WEIGHTS,  /* the block of w that the rank keeps */
    INPUT_PANEL,  /* what it multiplies at one turn */
    WEIGHT_PANEL, /* likewise */
    PRODUCT,      /* what those products add up to, which in 3D is still a partial sum */
    SCORES,       /* its block of the finished y */
} holding;

typedef struct product {
    graph *graph;
    int64_t inputs, outputs;
    int64_t frames; /* rows for each sample */
    int turn;
} product;

static inline int64_t area_of(block block)
{
    return block.rows.count * block.columns.count;
}

int turns_of(const rn_layout *);
/* Places with the same answer hold the same rows of SCORES. */
int row_team_of(const rn_layout *);
block own_block(const product *, holding);
/* Gives each rank its block of `to`, overwriting it or adding up what the others hold of it. */
rn_status move(const product *, holding from, const float *source, holding to, float *target,
               bool add);

/* sharded_linear.c */
bool can_shard(const graph *, const node *);
/* Cuts a whole weight down to this rank's block. */
void shard(graph *, parameter *);
needs sharded_needs(const graph *, const node *);
rn_status sharded_forward(graph *, node *);
rn_status sharded_backward(graph *, node *);
bool scores_are_split(const graph *);
/* Turns the loss of this rank's samples into that of its block of the scores. */
rn_status measure_split_loss(graph *, rn_cross_entropy, const int32_t *labels);

#endif
