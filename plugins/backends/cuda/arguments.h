/* The arguments of our own kernels, where an operation's struct does not serve as it is.
 * An array of `void` has the launch's form, unless a flag beside it says otherwise. */
#ifndef CUDA_ARGUMENTS_H
#define CUDA_ARGUMENTS_H

#include "shapes.h"

#include "plugins/operations/attention.h"
#include "plugins/operations/axpby.h"
#include "plugins/operations/batch_norm.h"
#include "plugins/operations/binary.h"
#include "plugins/operations/concat.h"
#include "plugins/operations/conv.h"
#include "plugins/operations/cross_entropy.h"
#include "plugins/operations/dropout.h"
#include "plugins/operations/embedding.h"
#include "plugins/operations/layer_norm.h"
#include "plugins/operations/linear.h"
#include "plugins/operations/shift.h"
#include "plugins/operations/standardize.h"
#include "plugins/operations/token_mean.h"
#include "plugins/operations/transpose.h"
#include "plugins/operations/update.h"

typedef struct __attribute__((aligned(16))) pair {
    double first, second;
} pair;

typedef struct __attribute__((aligned(8))) duo {
    float first, second;
} duo;

typedef struct swapping {
    uint8_t *one, *other;
    int64_t bytes;
} swapping;

/* Copies `width` values from each row of one matrix to the same row of another. */
typedef struct copying {
    int64_t width, from_length, to_length;
    const void *from;
    void *to;
} copying;

/* dx = dy * slope(x), and y = function(x). Either result may be NULL. */
typedef struct activating {
    int64_t count;
    int32_t function;
    const void *x, *dy;
    void *y, *dx;
} activating;

/* An operand of a matrix's shape, or one that is repeated to fit it. NULL `values` leave it out. */
typedef struct repeated {
    const void *values;
    bool is_weight;    /* and so float32 in any form */
    bool repeats_rows; /* it has only the `rows` of the matrix */
    bool one_column;
    lattice rows;
} repeated;

/* y = a + b or y = a * b. */
typedef struct combining {
    int64_t columns;
    repeated a, b;
    bool multiplies, add;
    void *y;
} combining;

/* Where the two sums over each column of each set go. A tally with several strips leaves them in
 * `partials`, for a join to add up. */
typedef struct totalling {
    tiling tiles;
    duo *partials; /* strips x sets x columns, or NULL */
    void *first;   /* either may be NULL */
    float *second;
    float factor;
    bool first_is_narrow, add;
    bool one_column; /* the columns are summed too */
} totalling;

/* For each of the `kept` positions, sums `values` times `weights` over the `summed` ones. */
typedef struct summing {
    totalling sums;
    lattice kept, summed;
    const void *values;
    repeated weights;
} summing;

/* A matrix that lies in memory row by row, or the transpose of one. */
typedef struct factor {
    const void *values;
    int64_t row_length;
    bool turned;
    int64_t batch_step;
} factor;

/* result = a b + addend + bias, for each of a batch. The last two may be NULL, and have the
 * result's type. The addend lies as the result does, and may be the result. */
typedef struct product {
    int64_t rows, columns, depth, batch;
    factor a, b;
    void *result;
    int64_t row_length, batch_step;
    const void *addend, *bias;
    bool narrow, narrow_result;
} product;

/* A linear layer's weight and bias in the launch's form, each output times its `scale` if any. */
typedef struct preparing {
    int64_t outputs, inputs;
    const float *weight, *bias, *scale;
    void *new_weight, *new_bias;
} preparing;

/* What follows a linear layer's product, and its gradient. */
typedef struct branching {
    totalling sums; /* of the product's gradient */
    rn_linear op;
    void *product; /* or its gradient; NULL in the backward pass if that is dy */
} branching;

/* The gradients of a scaled linear layer's parameters, from those that it would have unscaled. */
typedef struct unscaling {
    int team;
    rn_linear op;
    const float *dweight, *dbias;
} unscaling;

typedef struct row_normalizing {
    int team;
    totalling sums;
    rn_layer_norm op;
    duo *statistics; /* each row's mean and inverse deviation */
} row_normalizing;

/* One head's attention weights, and the gradient of its scores. */
typedef struct weighing {
    int team;
    int64_t queries, tokens, row_length;
    int64_t sequence_step; /* in `log_sums` */
    float scale;
    const float *scores, *dweights;
    float *log_sums; /* of the exponentials, for each query */
    void *weights, *dscores;
} weighing;

typedef struct resizing {
    rn_embedding op;
    double *shares[2]; /* for each axis, grid x learnt */
    float *table;      /* the embeddings of one sequence, or their gradient */
} resizing;

typedef struct totals {
    double count, first, second;
} totals;

/* A group is one channel of one split, and the arrays have a value for each group. */
typedef struct normalizing {
    totalling sums;
    rn_batch_norm op;
    rn_pool pool;
    bool joins_last; /* no other split or rank has a say, so the join also settles the group */
    float *mean, *inverse_std, *scale; /* saved */
    uint8_t *gates; /* saved: with a residual and a ReLU, a bit for each value that passed */
    pair *own;      /* the rest is scratch */
    totals *shared;
    float *offset, *tilt; /* dx = scale dy - offset - tilt (x - mean) */
} normalizing;

enum { PIECE = 2 * LANES * OCTET };

typedef struct updating {
    rn_update op;
    rn_segment *pieces; /* the segments, cut to at most PIECE elements */
    int64_t piece_count;
    double *by_piece, *squares;
    double *clip;                    /* the gradient's factor; negative to withhold the update */
    float first_share, second_share; /* AdamW's */
} updating;

#endif
