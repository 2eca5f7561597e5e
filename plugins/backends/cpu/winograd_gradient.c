/* The gradient of a 3x3 convolution's weights, summed over the tiles in the Winograd domain.
 *
 * A block is one frame of the kernel for WIDTH output and PANEL input channels. Its 36 sums stay
 * near the core while the tiles go by, and are transformed back once. */
#include "winograd.h"

typedef struct workspace {
    float sums[POINTS][WEIGHT_STRIDE];
    float x[POINTS][POINT_STRIDE], dy[POINTS][POINT_STRIDE];
} workspace;

static void sum_over(span tiles, const float *x, const tiling *in, const float *dy,
                     const tiling *out, workspace *w)
{
    for (span batch = batch_from(tiles.first, tiles, in, out); length(batch) > 0;) {
        const span next = batch_from(batch.end, tiles, in, out);
        lookahead ahead = {{region_under(x, in, next), region_under(dy, out, next)}};

        transform_patches(w->x[0], x, in, batch);
        transform_tiles(w->dy[0], dy, out, batch);
        for (int point = 0; point < POINTS; point++)
            multiply(&(product){.rows = out->channels,
                                .columns = in->channels,
                                .depth = length(batch),
                                .a = w->dy[point],
                                .a_rows = {.stride = 1},
                                .a_depth = {.stride = out->stride},
                                .b = w->x[point],
                                .b_stride = in->stride,
                                .c = w->sums[point],
                                .c_rows = {.stride = in->stride},
                                .add = batch.first > tiles.first,
                                .ahead = &ahead,
                                .upcoming = w->sums[(point + 1) % POINTS]});
        batch = next;
    }
}

static void run(const rn_conv *op, int64_t block, int64_t part, int64_t parts, float *dweight,
                float *scratch)
{
    const int64_t inputs = op->in.c, *pad = op->window.pad, frames = op->window.kernel[0];
    const int64_t across = divide_up(inputs, PANEL), frame = block / across % frames;
    const int64_t c = block % across * PANEL, k = block / across / frames * WIDTH;
    const rn_extent grid = tiles_over(op->out);
    const int64_t columns = least(PANEL, inputs - c), rows = least(WIDTH, op->out.c - k);
    tiling in = {
        grid, op->in, {frame - pad[0], -pad[1], -pad[2]}, columns, round_up(columns, CACHE_LINE)};
    tiling out = {grid, op->out, {0}, rows, round_up(rows, CACHE_LINE)};
    const span reached = frames_inside(op->in, grid.t, frame - pad[0]);
    workspace *w = (workspace *)scratch;

    keep_frames(&in, reached);
    keep_frames(&out, reached);
    const span tiles = part_of(rn_positions(in.tiles), part, parts);

    if (length(tiles) <= 0)
        return;
    sum_over(tiles, op->x.f32 + c, &in, op->dy.f32 + k, &out, w);
    for (int64_t row = 0; row < rows; row++)
        restore_kernels(w->sums[0] + row * in.stride,
                        dweight + ((k + row) * frames + frame) * 9 * inputs + c, inputs, columns);
}

static int64_t scratch_floats(const rn_conv *op)
{
    (void)op;
    return sizeof(workspace) / sizeof(float);
}

static int64_t block_count(const rn_conv *op)
{
    return divide_up(op->out.c, WIDTH) * op->window.kernel[0] * divide_up(op->in.c, PANEL);
}

const gradient_method winograd_gradient = {scratch_floats, block_count, run};
