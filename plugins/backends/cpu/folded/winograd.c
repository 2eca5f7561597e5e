/* F(4x4, 3x3), as in ../winograd.h, with weights that are transformed once. */
#include "../winograd_squares.h"
#include "folded.h"

enum { FEWEST_TILES = 24, MOST_TILES = 72 /* in a block */ };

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

/* Weights that come from afar must serve more tiles each time. */
static int64_t block_size(const rn_folded_conv *op)
{
    return op->in.c * op->out.c <= 128 * 128 ? FEWEST_TILES : MOST_TILES;
}

/* In floats. The extra line spreads the points over the cache's sets. */
static int64_t patch_stride(const rn_folded_conv *op, int64_t tiles)
{
    return tiles * round_up(op->in.c, CACHE_LINE) + CACHE_LINE;
}

/* The sums, the transformed patches, and a pixel of padding. */
static int64_t scratch_bytes(const rn_folded_conv *op)
{
    const int64_t tiles = least(block_size(op), rn_positions(tiles_over(op->out)));

    return POINTS * (tiles + 1) * (int64_t)sizeof(sums_row) +
           (POINTS * patch_stride(op, tiles) + op->in.c) * (int64_t)sizeof(float);
}

typedef struct block {
    const folded_job *job;
    tiling tiling;
    span tiles;
    sums_row *sums;
    float *patches;
} block;

static void transform_block(const block *b)
{
    const rn_folded_conv *op = b->job->op;
    const int64_t stride = patch_stride(op, length(b->tiles));
    float *zeros = b->patches + POINTS * stride, *to = b->patches, *addresses[POINTS];
    cursor c = cursor_at(&b->tiling, b->tiles.first);

    for (int64_t i = 0; i < op->in.c; i += LANES)
        store_some(zeros + i, splat(0), op->in.c - i);
    for (int64_t tile = b->tiles.first; tile < b->tiles.end; tile++, to += b->tiling.stride) {
        locate(addresses, PATCH, op->x.f32, zeros, &b->tiling, c);
        sandwich(b_transposed, spaced(PATCH, to, stride, true), scattered(PATCH, addresses), false,
                 op->in.c);
        advance(&c, &b->tiling, tile);
    }
}

static void multiply_points(const block *b, span vectors, const vector *next_panel)
{
    static const sums_row zeros;
    const rn_folded_conv *op = b->job->op;
    const int64_t rows = length(b->tiles), width = length(vectors), depth = op->in.c;
    const int64_t groups = divide_up(rows, tile_height(FLOATS, width));
    const int64_t height = rows / groups, taller = rows % groups;
    int64_t offsets[MOST_TILES];
    sums_job each = {.runs = &(int64_t){0},
                     .run_count = 1,
                     .run_steps = depth,
                     .weights = b->job->weights + vectors.first * POINTS * depth,
                     .start = zeros,
                     .pace = pace_for(width, groups)};

    for (int64_t row = 0; row < rows; row++)
        offsets[row] = row * b->tiling.stride * STEP;
    for (int point = 0; point < POINTS; point++, each.weights += depth * width) {
        each.x = (const char *)(b->patches + point * patch_stride(op, rows));
        each.ahead = (const char *)(point + 1 < POINTS ? each.weights + depth * width : next_panel);
        for (int64_t group = 0, row = 0; group < groups; group++) {
            const int64_t count = height + (group < taller);

            each.rows = offsets + row;
            each.sums = b->sums + point * (rows + 1) + row;
            sums_kernels[FLOATS][count - 1][width - 1](&each);
            each.ahead += depth * each.pace;
            row += count;
        }
    }
}

/* Lists the positions of a tile that lie inside the output, and gives each a row of `values`. The
 * others get the row after those. */
static int64_t list_positions(rn_extent out, cursor c, int64_t *positions, sums_row *values,
                              float **addresses)
{
    const int64_t top = c.at.h * TILE, left = c.w * TILE;
    const int64_t corner = line_at(out, c.at.n, c.at.t, top) * out.w + left;
    int64_t count = 0;

    for (int row = 0; row < TILE; row++)
        for (int column = 0; column < TILE; column++) {
            const bool is_inside = top + row < out.h && left + column < out.w;

            positions[count] = corner + row * out.w + column;
            addresses[row * TILE + column] = (float *)values[is_inside ? count++ : TILE * TILE - 1];
        }
    return count;
}

static void restore_block(const block *b, span vectors)
{
    const int64_t stride = (length(b->tiles) + 1) * TILE_VECTORS * LANES;
    cursor c = cursor_at(&b->tiling, b->tiles.first);

    for (int64_t tile = b->tiles.first; tile < b->tiles.end; tile++) {
        int64_t positions[TILE * TILE];
        sums_row values[TILE * TILE];
        float *addresses[TILE * TILE];
        const int64_t count = list_positions(b->job->op->out, c, positions, values, addresses);

        fetch_for_finish(&b->job->ending, positions, count, vectors);
        sandwich(a_transposed, scattered(TILE, addresses),
                 spaced(PATCH, (float *)b->sums[tile - b->tiles.first], stride, true), false,
                 length(vectors) * LANES);
        finish(&b->job->ending, (const sums_row *)values, positions, count, vectors);
        advance(&c, &b->tiling, tile);
    }
}

static void run(const folded_job *job, int worker, char *scratch)
{
    const rn_folded_conv *op = job->op;
    const int64_t *pad = op->window.pad, inputs = op->in.c;
    const tiling patches = {
        tiles_over(op->out), op->in, {0, -pad[1], -pad[2]}, inputs, round_up(inputs, CACHE_LINE)};
    const share mine =
        share_for(op, rn_positions(patches.tiles), POINTS * inputs * STEP,
                  weight_vectors(op) * (int64_t)sizeof(vector), worker, job->workers);
    const int64_t count = length(mine.rows), blocks = divide_up(count, block_size(op));

    for (int64_t i = 0; i < blocks; i++) {
        const span part = aligned_part_of(count, TILE_ROWS, i, blocks);
        sums_row *sums = (sums_row *)scratch;
        const block b = {job,
                         patches,
                         {mine.rows.first + part.first, mine.rows.first + part.end},
                         sums,
                         (float *)(sums + POINTS * (length(part) + 1))};

        transform_block(&b);
        for (int64_t panel = mine.panels.first; panel < mine.panels.end; panel++) {
            const span next =
                vectors_of(op, panel + 1 < mine.panels.end ? panel + 1 : mine.panels.first);

            multiply_points(&b, vectors_of(op, panel), job->weights + next.first * POINTS * inputs);
            restore_block(&b, vectors_of(op, panel));
        }
    }
}

const folded_method winograd_method = {weight_vectors, prepare, scratch_bytes, run};
