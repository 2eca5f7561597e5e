/* A 3x3 convolution, or its input's gradient, in the Winograd domain.
 *
 * A layer is cut into pieces of some source channels by some destination channels, whose
 * transformed weights stay near the core while the tiles go by, a batch at a time. Transforming a
 * tile again for each piece costs less than a trip to memory and back would. */
#include "winograd.h"

enum { TAP_STRIDE = CACHE_LINE * PANEL + CACHE_LINE };

typedef struct workspace {
    float weights[POINTS][WEIGHT_STRIDE];
    union {
        /* Each point's product overwrites the point before it, which is no longer needed. */
        float tiles[1 + POINTS][POINT_STRIDE];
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

static int64_t panel_stride(const piece *p)
{
    return least(PANEL, round_up(p->to.channels, CACHE_LINE));
}

/* Transforms the weights for the panel that begins at `column` of the piece. */
static void prepare_panel(const piece *p, int64_t column, workspace *w)
{
    const rn_conv *op = p->pass->op;
    const int64_t inputs = op->in.c, stride = rn_taps(&op->window) * inputs;
    const int64_t depth = p->from.channels, columns = least(PANEL, p->to.channels - column);
    const float *weight = op->weight.f32 + p->frame * 9 * inputs;
    float *panel = w->weights[0] + column * depth;

    if (p->pass->backward) {
        /* From the last tap to the first, which mirrors the kernel. */
        weight += p->source * stride + 8 * inputs + p->destination + column;
        for (int64_t row = 0; row < depth; row++)
            transform_kernels(panel + row * panel_stride(p), weight + row * stride, -inputs,
                              columns);
        return;
    }
    weight += (p->destination + column) * stride + p->source;
    for (int64_t first = 0; first < depth; first += CACHE_LINE) {
        const int64_t rows = least(CACHE_LINE, depth - first);

        for (int tap = 0; tap < 9; tap++)
            pack_transposed(w->taps[tap], weight + tap * inputs + first, stride, rows, columns);
        for (int64_t row = 0; row < rows; row++)
            transform_kernels(panel + (first + row) * panel_stride(p), w->taps[0] + row * PANEL,
                              TAP_STRIDE, columns);
    }
}

static void multiply_points(const piece *p, int64_t tiles, lookahead *ahead, workspace *w)
{
    const int64_t depth = p->from.channels, width = p->to.channels;
    product each = {.rows = tiles,
                    .depth = depth,
                    .a_rows = {.stride = p->from.stride},
                    .a_depth = {.stride = 1},
                    .b_stride = panel_stride(p),
                    .c_rows = {.stride = p->to.stride},
                    .ahead = ahead};

    for (int point = 0; point < POINTS; point++)
        for (int64_t column = 0; column < width; column += PANEL) {
            each.columns = least(PANEL, width - column);
            each.a = w->tiles[point + 1];
            each.b = w->weights[point] + column * depth;
            each.c = w->tiles[point] + column;
            each.upcoming =
                column + PANEL < width ? each.b + PANEL * depth : w->weights[(point + 1) % POINTS];
            multiply(&each);
        }
}

static void apply_piece(const piece *p, span tiles, workspace *w)
{
    const float *source = p->pass->source + p->source;
    float *destination = p->pass->destination + p->destination;

    for (int64_t column = 0; column < p->to.channels; column += PANEL)
        prepare_panel(p, column, w);
    for (span batch = batch_from(tiles.first, tiles, &p->from, &p->to); length(batch) > 0;) {
        const span next = batch_from(batch.end, tiles, &p->from, &p->to);
        lookahead ahead = {
            {region_under(destination, &p->to, batch), region_under(source, &p->from, next)}};

        transform_patches(w->tiles[1], source, &p->from, batch);
        multiply_points(p, length(batch), &ahead, w);
        restore_tiles(w->tiles[0], destination, &p->to, batch, p->add);
        batch = next;
    }
}

/* How many of the tiles before this one lie in the given frames of their samples. */
static int64_t count_within(rn_extent grid, span frames, int64_t tile)
{
    const int64_t frame = grid.h * grid.w, sample = grid.t * frame, kept = length(frames) * frame;

    return tile / sample * kept + least(kept, most(0, tile % sample - frames.first * frame));
}

/* A piece that only adds can skip the frames for which it would read nothing but padding. */
static void apply_where_needed(piece p, span tiles, workspace *w)
{
    const rn_extent grid = p.to.tiles;
    const span frames = frames_inside(p.from.extent, grid.t, p.from.shift[0]);

    if (p.add && length(frames) <= 0)
        return;
    if (p.add) {
        keep_frames(&p.from, frames);
        keep_frames(&p.to, frames);
        tiles =
            (span){count_within(grid, frames, tiles.first), count_within(grid, frames, tiles.end)};
    }
    if (length(tiles) > 0)
        apply_piece(&p, tiles, w);
}

/* The middle frame of the kernel goes first, as it meets the least padding. */
static piece piece_of(const conv_pass *pass, int64_t turn, span sources, span destinations)
{
    const int64_t *pad = pass->op->window.pad;
    const int64_t frames = pass->op->window.kernel[0], frame = (frames / 2 + turn) % frames;
    const rn_extent tiles = tiles_over(pass->to);
    const int64_t depth = length(sources), width = length(destinations);
    const int64_t stride = round_up(most(depth, width), PANEL);
    const tiling forward = {tiles, pass->from, {frame - pad[0], -pad[1], -pad[2]}, depth, stride};
    const tiling backward = {
        tiles, pass->from, {pad[0] - frame, pad[1] - 2, pad[2] - 2}, depth, stride};

    return (piece){.pass = pass,
                   .frame = frame,
                   .source = sources.first,
                   .destination = destinations.first,
                   .from = pass->backward ? backward : forward,
                   .to = {tiles, pass->to, {0}, width, stride},
                   .add = pass->add || turn > 0 || sources.first > 0};
}

/* A unit is a part of the tiles, for a strip of `side` destination channels. */
typedef struct division {
    int64_t tiles, side, strips, parts;
} division;

static division division_of(const conv_pass *pass)
{
    const int64_t tiles = rn_positions(tiles_over(pass->to)), destinations = pass->to.c;
    /* Wide pieces save transforms, but their weights leave the cache: that takes many tiles. */
    const bool wide =
        tiles > BATCH && tiles * divide_up(destinations, WIDTH) >= 2 * BATCH * pass->workers;
    const int64_t side = wide ? WIDTH : PANEL, strips = divide_up(destinations, side);
    const int64_t fewest = parts_for(strips, 1, tiles, pass->workers);
    /* With so many tiles, transforming the weights again costs little. */
    const int64_t ample = 3 * least(side, destinations);

    return (division){tiles, side, strips, fewest * most(1, tiles / fewest / ample)};
}

static int64_t unit_count(const conv_pass *pass)
{
    const division d = division_of(pass);

    return d.strips * d.parts;
}

static void apply_strip(const conv_pass *pass, span tiles, int64_t first, int64_t side,
                        workspace *w)
{
    for (int64_t turn = 0; turn < pass->op->window.kernel[0]; turn++)
        for (int64_t c = 0; c < pass->from.c; c += side) {
            const piece p = piece_of(pass, turn, (span){c, least(c + side, pass->from.c)},
                                     (span){first, least(first + side, pass->to.c)});

            apply_where_needed(p, tiles, w);
        }
}

static void run(const conv_pass *pass, span units, float *scratch)
{
    const division d = division_of(pass);

    for (int64_t strip = units.first / d.parts; strip * d.parts < units.end; strip++) {
        const int64_t first = most(0, units.first - strip * d.parts);
        const int64_t end = least(d.parts, units.end - strip * d.parts);

        apply_strip(pass, (span){d.tiles * first / d.parts, d.tiles * end / d.parts},
                    strip * d.side, d.side, (workspace *)scratch);
    }
}

static int64_t scratch_floats(const conv_pass *pass)
{
    (void)pass;
    return sizeof(workspace) / sizeof(float);
}

const pass_method winograd_pass = {scratch_floats, unit_count, run};
