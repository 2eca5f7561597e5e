/* F(4x4, 3x3), as in ../winograd.h, with weights that are transformed once. */
#include "../winograd_squares.h"
#include "winograd_block.h"

enum { MOST_TILES = 72 /* in a block */ };

/* A panel has a matrix for each point. */
static int64_t weight_vectors(const rn_folded_conv *op)
{
    return divide_up(op->out.c, LANES) * POINTS * op->in.c;
}

static void prepare(const folded_job *job, int64_t panel)
{
    const rn_folded_conv *op = job->op;
    const int64_t inputs = op->in.c, first = vectors_of(op, panel).first * LANES;
    const int64_t width = length(vectors_of(op, panel)) * LANES;
    float *points = (float *)job->weights + first * POINTS * inputs;
    vector taps[9][LANES * TILE_VECTORS];

    for (int64_t c = 0; c < inputs; c += LANES) {
        const int64_t depth = least(LANES, inputs - c);

        for (int64_t k = first; k < first + width; k += LANES)
            for (int tap = 0; tap < 9; tap++)
                transpose_into((float *)taps[tap] + k - first, width,
                               op->weight.f32 + (k * 9 + tap) * inputs + c, 9 * inputs,
                               op->out.c - k, depth, splat(1));
        sandwich(g_plain, spaced(PATCH, points + c * width, inputs * width, true),
                 spaced(3, (float *)taps, TILE_VECTORS * LANES * LANES, true), false,
                 depth * width);
    }
}

/* Weights that come from further away must serve more tiles each time. */
static int64_t block_size(const rn_folded_conv *op)
{
    const int64_t weights = op->in.c * op->out.c;

    return weights <= 64 * 64 ? 12 : weights <= 128 * 128 ? 30 : MOST_TILES;
}

static int64_t scratch_bytes(const rn_folded_conv *op)
{
    return block_bytes(op, least(block_size(op), tile_count(op)));
}

static void multiply_points(const tile_block *b, span vectors, const vector *next_panel)
{
    static const sums_row zeros;
    const rn_folded_conv *op = b->job->op;
    const int64_t rows = length(b->tiles), width = length(vectors), depth = op->in.c;
    const int64_t groups = most(1, divide_up(rows, tile_height(FLOATS, width)));
    const int64_t height = rows / groups, taller = rows % groups;
    int64_t offsets[MOST_TILES];
    sums_job each = {.runs = &(int64_t){0},
                     .run_count = 1,
                     .run_steps = depth,
                     .weights = b->job->weights + vectors.first * POINTS * depth,
                     .start = zeros,
                     .pace = pace_for(width, groups)};

    for (int64_t row = 0; row < rows; row++)
        offsets[row] = row * b->tile_stride * STEP;
    for (int point = 0; point < POINTS; point++, each.weights += depth * width) {
        each.x = (const char *)(b->patches + point * b->point_stride);
        each.ahead = (const char *)(point + 1 < POINTS ? each.weights + depth * width : next_panel);
        for (int64_t group = 0, row = 0; group < groups; group++) {
            const int64_t count = height + (group < taller);

            each.rows = offsets + row;
            each.sums = sums_at(b, point) + row;
            sums_kernels[FLOATS][count - 1][width - 1](&each);
            each.ahead += depth * each.pace;
            row += count;
        }
    }
}

static void help(const folded_job *job, int owner, char *scratch)
{
    const rn_folded_conv *op = job->op;
    const int64_t depth = POINTS * op->in.c;
    const share its = share_for(op, tile_count(op), depth * STEP,
                                weight_vectors(op) * (int64_t)sizeof(vector), owner, job->workers);
    const int64_t panels = length(its.panels), blocks = divide_up(length(its.rows), block_size(op));
    tile_block b = {.job = job};

    for (int64_t i; (i = take_task(job, owner)) < blocks * panels;) {
        const span part = aligned_part_of(length(its.rows), TILE_ROWS, i / panels, blocks);
        const span tiles = {its.rows.first + part.first, its.rows.first + part.end};
        const int64_t panel = its.panels.first + i % panels;

        if (b.tiles.end != tiles.end)
            b = transform_block(job, tiles, scratch);
        multiply_points(&b, vectors_of(op, panel),
                        job->weights +
                            vectors_of(op, panel_after(its.panels, panel)).first * depth);
        restore_block(&b, vectors_of(op, panel));
    }
}

static void run(const folded_job *job, int worker, char *scratch)
{
    EACH_OWNER(owner, job, worker)
        help(job, owner, scratch);
}

const folded_method winograd_method = {weight_vectors, prepare, scratch_bytes, run, false};
