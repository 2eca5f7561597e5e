/* What the algorithms for rn_folded_conv share.
 *
 * Each makes the sums of a few positions and one panel of channels at a time, and `finish` turns
 * them into the output while they are still in the nearest cache. Floats and bytes take the same
 * path, since a step of a sum reads four bytes either way: one float, or four channels. */
#ifndef CPU_FOLDED_H
#define CPU_FOLDED_H

#include "../lines.h"
#include "../tile.h"
#include "plugins/operations/folded_conv.h"
#include "rounding.h"

#include <stdatomic.h>

enum { STEP = 4 /* bytes */, LINE_BYTES = 64, MOST_TILE_ROWS = 8, MOST_RUNS = 64, FEW_ROWS = 4 };

/* One position's sums. */
typedef vector sums_row[TILE_VECTORS];

/* ---- Panels: the output's channels, cut into nearly equal spans of vectors ---- */

static inline int64_t panel_count(const rn_folded_conv *op)
{
    return divide_up(divide_up(op->out.c, LANES), TILE_VECTORS);
}

static inline span vectors_of(const rn_folded_conv *op, int64_t panel)
{
    return part_of(divide_up(op->out.c, LANES), panel, panel_count(op));
}

/* A worker's part of a result. */
typedef struct share {
    span rows, panels;
} share;

/* Cuts the panels if the weights are the larger thing to read, and otherwise the rows. */
share share_for(const rn_folded_conv *, int64_t rows, int64_t row_bytes, int64_t weight_bytes,
                int worker, int workers) PER_ISA(share_for);

/* A patch is so many runs of values that lie together in the input. */
typedef struct patch_shape {
    int64_t runs, run_bytes, run_steps;
} patch_shape;

/* Puts each step's weights for the panel side by side. The panels follow each other in `packed`. */
void pack_panel(const rn_folded_conv *, patch_shape, int64_t panel, vector *packed)
    PER_ISA(pack_panel);

/* ---- The end of each sum ---- */

/* For a vector of output channels. */
typedef struct channel_constants {
    vector factor, shift, residual_step;
    vector_coding coding;
} channel_constants;

/* The output, or a stretch of positions that is yet to be pooled. */
typedef struct ending {
    const rn_folded_conv *op;
    const channel_constants *constants;
    char *y;
    int64_t first; /* the index of the value that lies at `y` */
} ending;

typedef struct some_sums {
    sums_row *rows;
    const int64_t *places; /* in the output, of each row's first channel */
    int64_t count;
    span vectors;
} some_sums;

void prepare_constants(const rn_folded_conv *, channel_constants *) PER_ISA(prepare_constants);
void finish(const ending *, const some_sums *) PER_ISA(finish);

static inline int64_t value_size(bool is_byte)
{
    return is_byte ? 1 : (int64_t)sizeof(float);
}

/* Asks for the memory that `finish` will touch. */
INLINE void fetch_rows(const char *data, int64_t size, int64_t origin, const some_sums *sums)
{
    for (int64_t i = 0; i < length(sums->vectors) * LANES; i += LINE_BYTES / size)
        for (int64_t row = 0; row < sums->count; row++)
            __builtin_prefetch(data + (origin + i + sums->places[row]) * size);
}

INLINE void fetch_for_finish(const ending *e, const some_sums *sums)
{
    const rn_folded_conv *op = e->op;
    const int64_t origin = sums->vectors.first * LANES - e->first;

    if (op->y_is_coded)
        fetch_rows(e->y, 1, origin, sums);
    else
        fetch_rows(e->y, sizeof(float), origin, sums);
    if (op->residual_is_coded)
        fetch_rows(op->residual.any, 1, origin, sums);
    else if (op->has_residual)
        fetch_rows(op->residual.any, sizeof(float), origin, sums);
}

/* ---- Sums of products ---- */

typedef enum arithmetic { FLOATS, BYTE_PAIRS, BYTE_DOTS } arithmetic;

/* Row i of the result gets the products of the weights with the steps at x + rows[i] + runs[r]. */
typedef struct sums_job {
    const char *x;
    const int64_t *rows, *runs;
    int64_t run_count, run_steps;
    const vector *weights;
    const vector *start; /* each row's first values, which for bytes are integers */
    bool continues;      /* from the sums as they are, in place of that; only for floats */
    sums_row *sums;
    /* Weights that will be needed soon, and how many bytes of them to fetch in each step. */
    const char *ahead;
    int64_t pace;
} sums_job;

/* The most rows whose sums fit the registers. */
static inline int64_t tile_height(arithmetic how, int64_t vectors)
{
    return how == BYTE_PAIRS ? 4 : vectors == TILE_VECTORS ? TILE_ROWS : MOST_TILE_ROWS;
}

static inline int64_t pace_for(int64_t vectors, int64_t tiles)
{
    return least(2 * LINE_BYTES, divide_up(vectors * (int64_t)sizeof(vector), tiles));
}

typedef void sums_kernel(const sums_job *);

/* By the arithmetic, and by the number of rows and of vectors, less one. */
extern sums_kernel *const sums_kernels[3][MOST_TILE_ROWS][TILE_VECTORS] PER_ISA(sums_kernels);

/* What the kernels take off each byte of x. Arm multiplies only signed bytes by signed ones. */
static inline int32_t bias_of_bytes(arithmetic how)
{
#ifdef __aarch64__
    return how == BYTE_DOTS ? 128 : 0;
#else
    (void)how;
    return 0;
#endif
}

/* ---- The algorithms ---- */

typedef struct task_counter {
    _Alignas(LINE_BYTES) atomic_llong taken;
} task_counter;

typedef struct folded_job {
    const rn_folded_conv *op;
    arithmetic how;
    int workers;
    task_counter *counters; /* one for each worker */
    ending ending;
    vector *weights;  /* the method's part of op->prepared */
    void *table;      /* the staging's */
    const char *x;    /* the input, or its staged copy */
    rn_extent extent; /* of that */
} folded_job;

/* A worker does the tasks of its own share, and then helps the next few with theirs, since
 * processors are seldom equally free. No result depends on who does a task. */
#define EACH_OWNER(owner, job, worker) \
    for (int turn = 0, owner = (worker); turn < least((job)->workers, 4); \
         turn++, (owner) = ((owner) + 1) % (job)->workers)

/* Counts from 0, and on past the last. */
static inline int64_t take_task(const folded_job *job, int owner)
{
    return atomic_fetch_add_explicit(&job->counters[owner].taken, 1, memory_order_relaxed);
}

/* The panel after this one in a share, whose first follows its last. */
static inline int64_t panel_after(span panels, int64_t panel)
{
    return panel + 1 < panels.end ? panel + 1 : panels.first;
}

typedef struct folded_method {
    int64_t (*weight_vectors)(const rn_folded_conv *);
    void (*prepare)(const folded_job *, int64_t panel);
    int64_t (*scratch_bytes)(const rn_folded_conv *); /* for each worker */
    void (*run)(const folded_job *, int worker, char *scratch);
    bool reads_staged; /* it finds no padding, gate or rounding for itself */
} folded_method;

extern const folded_method direct_method PER_ISA(direct_method);
extern const folded_method pooling_method PER_ISA(pooling_method);
extern const folded_method winograd_method PER_ISA(winograd_method);
extern const folded_method lean_winograd_method PER_ISA(lean_winograd_method);
extern const folded_method depthwise_method PER_ISA(depthwise_method);
extern const folded_method few_rows_method PER_ISA(few_rows_method);

/* direct.c. `scratch` is as direct_method asks for. */
patch_shape patch_of(const rn_folded_conv *) PER_ISA(patch_of);
int64_t direct_vectors(const rn_folded_conv *) PER_ISA(direct_vectors);
void prepare_direct(const folded_job *, int64_t panel) PER_ISA(prepare_direct);
void convolve(const folded_job *, const ending *, span rows, char *scratch) PER_ISA(convolve);

/* staging.c: a copy of the input with its padding, gated and rounded to bytes as need be. */
bool needs_staging(const rn_folded_conv *) PER_ISA(needs_staging);
rn_extent staged_extent(const rn_folded_conv *) PER_ISA(staged_extent);
int64_t staging_table_bytes(const rn_folded_conv *) PER_ISA(staging_table_bytes);
void prepare_staging(const rn_folded_conv *, void *table) PER_ISA(prepare_staging);
/* `staged` is where the first of those positions of the copy goes. */
void stage_input(const folded_job *, span positions, char *staged) PER_ISA(stage_input);

/* Such an input is not staged whole, but a block at a time by whoever is about to read it. */
static inline bool is_staged_in_blocks(const rn_folded_conv *op)
{
    return rn_is_pointwise(&op->window) && !op->has_pool && needs_staging(op);
}

#endif
