/* The 7x7 convolution with a stride of 2 that opens a ResNet, by Winograd along its rows.
 *
 * Take each two pixels as one, with twice the channels. A row of the kernel then has four taps and
 * no stride, and F(6, 4) gives six outputs for nine multiplications. The kernel's rows are summed
 * directly, as the depth of each point's product. */
#include "conv.h"
#include "winograd_matrices.h"

#include <string.h>

enum {
    SIDE = 7,
    PAIR = 6, /* the floats of two pixels */
    TAPS = 4,
    TILE = 6,
    POINTS = TILE + TAPS - 1,
    DEPTH = SIDE * PAIR,
    KERNEL_ROW = SIDE * PAIR / 2,
    /* A band is so many lines of the output, by so many tiles. */
    LINES = 6,
    TILES = 20,
    HEIGHT = 2 * (LINES - 1) + SIDE,
};

typedef struct workspace {
    float kernel[SIDE][KERNEL_ROW][PANEL];
    float weights[POINTS][DEPTH][PANEL]; /* or the sums for their gradient */
    float outputs[POINTS][LINES * TILES * PANEL + CACHE_LINE];
    float patches[POINTS][TILES][HEIGHT][PAIR];
    int64_t starts[LINES * TILES]; /* of each tile's patch, within a point */
} workspace;

typedef struct band {
    const rn_conv *op;
    span lines, tiles, channels;
} band;

bool suits_stem_winograd(const rn_conv *op)
{
    const int64_t *kernel = op->window.kernel, *stride = op->window.stride;

    return op->groups == 1 && 2 * op->in.c == PAIR && op->out.c % LANES == 0 &&
           rn_is_flat(&op->window) && kernel[1] == SIDE && kernel[2] == SIDE && stride[1] == 2 &&
           stride[2] == 2;
}

/* The band that follows this one within `lines`. An empty band stands before the first. */
static bool advance(band *b, span lines)
{
    const int64_t tiles = divide_up(b->op->out.w, TILE), height = b->op->out.h;

    if (length(b->tiles) == 0 || b->tiles.end == tiles) {
        const int64_t first = most(lines.first, b->lines.end);

        b->lines = (span){first, least(lines.end, first + least(LINES, height - first % height))};
        b->tiles.end = 0;
    }
    b->tiles = (span){b->tiles.end, least(b->tiles.end + TILES, tiles)};
    return length(b->lines) > 0;
}

static int64_t tile_count(const band *b)
{
    return length(b->lines) * length(b->tiles);
}

/* With its padding. */
static void copy_line(float *to, const band *b, int64_t row, int64_t pixels)
{
    const rn_conv *op = b->op;
    const int64_t line =
        line_read_by(op->in, &op->window, place_of(op->out, b->lines.first), 0, row);
    const int64_t left = 2 * TILE * b->tiles.first - op->window.pad[2];
    const span inside = {most(0, left), least(op->in.w, left + pixels)};

    memset(to, 0, (size_t)(pixels * op->in.c) * sizeof *to);
    if (line != NO_LINE && length(inside) > 0)
        memcpy(to + (inside.first - left) * op->in.c,
               op->x.f32 + (line * op->in.w + inside.first) * op->in.c,
               (size_t)(length(inside) * op->in.c) * sizeof *to);
}

static void enter_patches(const band *b, workspace *w)
{
    const int64_t tiles = length(b->tiles);
    float line[TILES * TILE + TAPS - 1][PAIR];

    for (int64_t row = 0; row < 2 * (length(b->lines) - 1) + SIDE; row++) {
        copy_line(line[0], b, row, 2 * (tiles * TILE + TAPS - 1));
        for (int64_t tile = 0; tile < tiles; tile++)
            for (int c = 0; c < PAIR; c += LANES) {
                vector pairs[POINTS], points[POINTS];

                UNROLLED
                for (int i = 0; i < POINTS; i++)
                    pairs[i] = load_some(line[tile * TILE + i] + c, PAIR - c);
                b_transposed(&F_6_4, points, pairs);
                UNROLLED
                for (int i = 0; i < POINTS; i++)
                    store_some(w->patches[i][tile][row] + c, points[i], PAIR - c);
            }
    }
    for (int64_t i = 0; i < tile_count(b); i++)
        w->starts[i] = (i % tiles * HEIGHT + i / tiles * 2) * PAIR;
}

/* Where a tile of the band begins in y, and how many of its outputs there are. */
static int64_t locate_tile(const band *b, int64_t tile, int64_t *count)
{
    const rn_extent out = b->op->out;
    const int64_t column = (b->tiles.first + tile % length(b->tiles)) * TILE;

    *count = least(TILE, out.w - column);
    return ((b->lines.first + tile / length(b->tiles)) * out.w + column) * out.c +
           b->channels.first;
}

static region region_of_band(const band *b, const float *y)
{
    const rn_extent out = b->op->out;

    return region_of(y + b->lines.first * out.w * out.c + b->channels.first, out.c,
                     length(b->lines) * out.w, length(b->channels));
}

/* ---- Forward ---- */

static void transform_weights(const rn_conv *op, span channels, workspace *w)
{
    pack_transposed(w->kernel[0][0], op->weight.f32 + channels.first * SIDE * KERNEL_ROW,
                    SIDE * KERNEL_ROW, SIDE * KERNEL_ROW, length(channels));
    for (int i = 0; i < DEPTH; i++)
        for (int64_t k = 0; k < length(channels); k += LANES) {
            vector taps[TAPS] = {0}, points[POINTS];

            for (int at = i % PAIR; at < KERNEL_ROW; at += PAIR)
                taps[at / PAIR] = load(w->kernel[i / PAIR][at] + k);
            g_plain(&F_6_4, points, taps);
            for (int point = 0; point < POINTS; point++)
                store(w->weights[point][i] + k, points[point]);
        }
}

static void leave_tiles(const band *b, bool add, const workspace *w)
{
    const int64_t stride = b->op->out.c;

    for (int64_t tile = 0, count; tile < tile_count(b); tile++) {
        float *y = b->op->y.f32 + locate_tile(b, tile, &count);

        for (int64_t k = 0; k < length(b->channels); k += LANES) {
            vector points[POINTS], values[TILE];

            UNROLLED
            for (int i = 0; i < POINTS; i++)
                points[i] = load(w->outputs[i] + tile * PANEL + k);
            a_transposed(&F_6_4, values, points);
            UNROLLED
            for (int i = 0; i < TILE; i++)
                if (i < count)
                    store(y + i * stride + k,
                          add ? values[i] + load(y + i * stride + k) : values[i]);
        }
    }
}

static void run_pass(const conv_pass *pass, span lines, float *scratch)
{
    const rn_conv *op = pass->op;
    workspace *w = (workspace *)scratch;

    for (int64_t k = 0; k < op->out.c; k += PANEL) {
        band b = {op, .channels = {k, least(k + PANEL, op->out.c)}};

        transform_weights(op, b.channels, w);
        while (advance(&b, lines)) {
            lookahead ahead = {{region_of_band(&b, op->y.f32)}};

            enter_patches(&b, w);
            for (int point = 0; point < POINTS; point++)
                multiply(&(product){.rows = tile_count(&b),
                                    .columns = length(b.channels),
                                    .depth = DEPTH,
                                    .a = w->patches[point][0][0],
                                    .a_rows = {1, w->starts},
                                    .a_depth = {.stride = 1},
                                    .b = w->weights[point][0],
                                    .b_stride = PANEL,
                                    .c = w->outputs[point],
                                    .c_rows = {.stride = PANEL},
                                    .ahead = &ahead});
            leave_tiles(&b, pass->add, w);
        }
    }
}

/* ---- The weights' gradient ---- */

static void enter_tiles(const band *b, workspace *w)
{
    const int64_t stride = b->op->out.c;

    for (int64_t tile = 0, count; tile < tile_count(b); tile++) {
        const float *dy = b->op->dy.f32 + locate_tile(b, tile, &count);

        for (int64_t k = 0; k < length(b->channels); k += LANES) {
            vector values[TILE], points[POINTS];

            UNROLLED
            for (int i = 0; i < TILE; i++)
                values[i] = i < count ? load(dy + i * stride + k) : splat(0);
            a_plain(&F_6_4, points, values);
            UNROLLED
            for (int i = 0; i < POINTS; i++)
                store(w->outputs[i] + tile * PANEL + k, points[i]);
        }
    }
}

static void restore_weights(float *dweight, span channels, const workspace *w)
{
    for (int i = 0; i < DEPTH; i++)
        for (int64_t k = 0; k < length(channels); k += LANES) {
            float *row = dweight + ((channels.first + k) * SIDE + i / PAIR) * KERNEL_ROW;
            vector points[POINTS], taps[TAPS];

            for (int point = 0; point < POINTS; point++)
                points[point] = load(w->weights[point][i] + k);
            g_transposed(&F_6_4, taps, points);
            for (int at = i % PAIR; at < KERNEL_ROW; at += PAIR)
                for (int lane = 0; lane < LANES; lane++)
                    row[lane * SIDE * KERNEL_ROW + at] += taps[at / PAIR][lane];
        }
}

static void run_gradient(const rn_conv *op, int64_t block, int64_t part, int64_t parts,
                         float *dweight, float *scratch)
{
    const span lines = part_of(lines_in(op->out), part, parts);
    workspace *w = (workspace *)scratch;
    band b = {op, .channels = {block * PANEL, least((block + 1) * PANEL, op->out.c)}};

    memset(w->weights, 0, sizeof w->weights);
    while (advance(&b, lines)) {
        band next = b;
        lookahead ahead = {0};

        if (advance(&next, lines))
            ahead.regions[0] = region_of_band(&next, op->dy.f32);
        enter_patches(&b, w);
        enter_tiles(&b, w);
        for (int point = 0; point < POINTS; point++)
            multiply(&(product){.rows = DEPTH,
                                .columns = length(b.channels),
                                .depth = tile_count(&b),
                                .a = w->patches[point][0][0],
                                .a_rows = {.stride = 1},
                                .a_depth = {1, w->starts},
                                .b = w->outputs[point],
                                .b_stride = PANEL,
                                .c = w->weights[point][0],
                                .c_rows = {.stride = PANEL},
                                .add = true,
                                .ahead = &ahead});
    }
    restore_weights(dweight, b.channels, w);
}

static int64_t pass_scratch(const conv_pass *pass)
{
    (void)pass;
    return sizeof(workspace) / sizeof(float);
}

static int64_t gradient_scratch(const rn_conv *op)
{
    (void)op;
    return sizeof(workspace) / sizeof(float);
}

static int64_t gradient_blocks(const rn_conv *op)
{
    return divide_up(op->out.c, PANEL);
}

const pass_method stem_winograd_pass = {pass_scratch, lines_of_result, run_pass};
const gradient_method stem_winograd_gradient = {gradient_scratch, gradient_blocks, run_gradient};
