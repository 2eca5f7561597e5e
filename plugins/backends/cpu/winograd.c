/* A 3x3 convolution, or its input's gradient, in the Winograd domain.
 *
 * A layer is cut into pieces of PANEL source channels by PANEL destination channels, whose
 * transformed weights stay in the second-level cache while the tiles go by, a few at a time.
 * Transforming a tile again for each piece costs less than a trip to memory and back would. */
#include "winograd.h"

#ifndef BATCH
#define BATCH 18
#endif

enum {
    /* The extra line keeps the 36 points of one value out of a single cache set. */
    WEIGHT_STRIDE = PANEL * PANEL + CACHE_LINE,
    TILE_STRIDE = BATCH * PANEL + CACHE_LINE,
    TAP_STRIDE = CACHE_LINE * PANEL + CACHE_LINE,
};

typedef struct workspace {
    float weights[POINTS][WEIGHT_STRIDE];
    union {
        /* Each point's product overwrites the point before it, which is no longer needed. */
        float tiles[1 + POINTS][TILE_STRIDE];
        float taps[9][TAP_STRIDE];
    };
} workspace;

typedef struct piece {
    const conv_pass *pass;
    int64_t frame; /* of the kernel */
    int64_t source, destination;
    tiling from, to;
    bool add;
} piece;

static void prepare_weights(const piece *p, workspace *w)
{
    const rn_conv *op = p->pass->op;
    const int64_t inputs = op->in.c, stride = rn_taps(&op->window) * inputs;
    const int64_t depth = p->from.channels, columns = p->to.channels;
    const float *weight = op->weight + p->frame * 9 * inputs;

    if (p->pass->backward) {
        /* From the last tap to the first, which mirrors the kernel. */
        weight += p->source * stride + 8 * inputs + p->destination;
        for (int64_t row = 0; row < depth; row++)
            transform_kernels(w->weights[0] + row * PANEL, WEIGHT_STRIDE, weight + row * stride,
                              -inputs, columns);
        return;
    }
    weight += p->destination * stride + p->source;
    for (int64_t first = 0; first < depth; first += CACHE_LINE) {
        const int64_t rows = least(CACHE_LINE, depth - first);

        for (int tap = 0; tap < 9; tap++)
            pack_transposed(w->taps[tap], weight + tap * inputs + first, stride, rows, columns);
        for (int64_t row = 0; row < rows; row++)
            transform_kernels(w->weights[0] + (first + row) * PANEL, WEIGHT_STRIDE,
                              w->taps[0] + row * PANEL, TAP_STRIDE, columns);
    }
}

static void apply_piece(const piece *p, span tiles, workspace *w)
{
    const float *source = p->pass->source + p->source;
    float *destination = p->pass->destination + p->destination;

    prepare_weights(p, w);
    for (int64_t first = tiles.first; first < tiles.end; first += BATCH) {
        const span batch = {first, least(first + BATCH, tiles.end)};
        const span next = {batch.end, least(batch.end + BATCH, tiles.end)};
        lookahead ahead = {
            {region_under(destination, &p->to, batch), region_under(source, &p->from, next)}};

        transform_patches(w->tiles[1], TILE_STRIDE, source, &p->from, batch);
        for (int point = 0; point < POINTS; point++)
            multiply(&(product){.rows = length(batch),
                                .columns = p->to.channels,
                                .depth = p->from.channels,
                                .a = w->tiles[point + 1],
                                .a_rows = {.stride = PANEL},
                                .a_depth = {.stride = 1},
                                .b = w->weights[point],
                                .b_stride = PANEL,
                                .c = w->tiles[point],
                                .c_rows = {.stride = PANEL},
                                .ahead = &ahead});
        restore_tiles(w->tiles[0], TILE_STRIDE, destination, &p->to, batch, p->add);
    }
}

static piece piece_of(const conv_pass *pass, int64_t frame, int64_t source, int64_t destination)
{
    const int64_t *pad = pass->op->window.pad;
    const rn_extent tiles = tiles_over(pass->to);
    const int64_t depth = least(PANEL, pass->from.c - source);
    const tiling forward = {tiles, pass->from, {frame - pad[0], -pad[1], -pad[2]}, depth};
    const tiling backward = {tiles, pass->from, {pad[0] - frame, pad[1] - 2, pad[2] - 2}, depth};

    return (piece){.pass = pass,
                   .frame = frame,
                   .source = source,
                   .destination = destination,
                   .from = pass->backward ? backward : forward,
                   .to = {tiles, pass->to, {0}, least(PANEL, pass->to.c - destination)},
                   .add = pass->add || frame > 0 || source > 0};
}

static void run(const conv_pass *pass, int worker, int workers, float *scratch)
{
    const int64_t tiles = rn_positions(tiles_over(pass->to)), panels = divide_up(pass->to.c, PANEL);
    const int64_t parts = parts_for(panels, 1, tiles, workers);
    const span tasks = part_of(panels * parts, worker, workers);

    for (int64_t task = tasks.first; task < tasks.end; task++)
        for (int64_t frame = 0; frame < pass->op->window.kernel[0]; frame++)
            for (int64_t source = 0; source < pass->from.c; source += PANEL) {
                const piece p = piece_of(pass, frame, source, task % panels * PANEL);

                apply_piece(&p, part_of(tiles, task / panels, parts), (workspace *)scratch);
            }
}

static int64_t scratch_floats(const conv_pass *pass)
{
    (void)pass;
    return sizeof(workspace) / sizeof(float);
}

const pass_method winograd_pass = {scratch_floats, run};
