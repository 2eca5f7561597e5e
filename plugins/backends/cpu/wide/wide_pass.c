/* A wide layer's output, or its input's gradient. */
#include "wide.h"

typedef struct workspace {
    float taps[3][3][WEIGHT_BLOCK];
    float weights[MOST_POINTS][WEIGHT_BLOCK]; /* a column of points */
    float sums[DOMAIN_FLOATS(1, PANEL)];
    float patches[DOMAIN_FLOATS(SIDE / CHUNK, CHUNK)];
} workspace;

/* A chunk of source channels by a panel of destination channels. */
typedef struct block {
    const conv_pass *pass;
    const phase *phase;
    span sources, destinations;
} block;

/* Going backward, the kernel is mirrored. */
static region weights_of(const block *b, int tap)
{
    const rn_conv *op = b->pass->op;

    if (b->pass->backward)
        return tap_region(op, op->weight.f32, b->phase, taps_in(b->phase) - 1 - tap, b->sources,
                          b->destinations);
    return tap_region(op, op->weight.f32, b->phase, tap, b->destinations, b->sources);
}

static void gather_taps(const block *b, workspace *w)
{
    const int width = b->phase->across->taps;

    for (int tap = 0; tap < taps_in(b->phase); tap++) {
        const region from = weights_of(b, tap);

        (b->pass->backward ? pack : pack_transposed)(w->taps[tap / width][tap % width], from.data,
                                                     from.along.stride, length(b->sources),
                                                     length(b->destinations));
    }
}

static void multiply_block(const block *b, const block *next, const domain *patches, int64_t chunk,
                           const domain *sums, workspace *w)
{
    const scheme *down = b->phase->down, *across = b->phase->across;
    lookahead ahead = {0};
    int fetched = 0;

    gather_taps(b, w);
    for (int column = 0, point = 0; column < across->points; column++) {
        if (column == 0 || across->taps > 1)
            down->kernel_in(w->weights[0], w->taps[0][0], across->row_of_g(column),
                            length(b->sources) * PANEL);
        for (int row = 0; row < down->points; row++, point++) {
            ahead.regions[0] = region_at(sums, point + 1);
            if (is_fetched(&ahead.regions[1]) && fetched < taps_in(b->phase))
                ahead.regions[1] = weights_of(next, fetched++);
            multiply(&(product){.rows = length(sums->tiles),
                                .columns = length(b->destinations),
                                .depth = length(b->sources),
                                .a = matrix_at(patches, chunk, point),
                                .a_rows = {.stride = CHUNK},
                                .a_depth = {.stride = 1},
                                .b = w->weights[down->taps > 1 ? row : 0],
                                .b_stride = PANEL,
                                .c = matrix_at(sums, 0, point),
                                .c_rows = {.stride = PANEL},
                                .add = chunk > 0,
                                .ahead = &ahead,
                                .upcoming = matrix_at(patches, chunk, point + 1)});
        }
    }
}

/* The sources go round first. After the last block comes the first again. */
static block block_after(block b, span sources, span destinations)
{
    const bool wraps = b.sources.end == sources.end,
               is_last = b.destinations.end == destinations.end;

    b.sources = stretch_of(sources, wraps ? sources.first : b.sources.end, CHUNK);
    if (wraps)
        b.destinations =
            stretch_of(destinations, is_last ? destinations.first : b.destinations.end, PANEL);
    return b;
}

static void apply_group(const conv_pass *pass, const grid *from, grid to, span tiles, bool add,
                        workspace *w)
{
    const domain patches = domain_at(w->patches, tiles, CHUNK, CHUNK);
    const domain sums = domain_at(w->sums, tiles, PANEL, PANEL);
    const span sources = from->channels, destinations = to.channels;

    enter_patches(&patches, from);
    for (int64_t k = destinations.first; k < destinations.end; k += PANEL) {
        to.channels = stretch_of(destinations, k, PANEL);
        for (int64_t c = sources.first; c < sources.end; c += CHUNK) {
            const block b = {pass, &to.phase, stretch_of(sources, c, CHUNK), to.channels};
            const block next = block_after(b, sources, destinations);

            multiply_block(&b, &next, &patches, (c - sources.first) / CHUNK, &sums, w);
        }
        leave_tiles(&sums, &to, add);
    }
}

/* Going backward, each phase fills its own rows and columns of the input. */
static rn_extent tiles_for(const conv_pass *pass, const phase *p)
{
    const rn_extent e = pass->to;
    const int64_t step = pass->backward ? p->step : 1;

    return tiles_of((rn_extent){e.n, e.t, divide_up(e.h, step), divide_up(e.w, step), e.c}, p);
}

/* Moves both along one axis, so that the first tile begins just inside the input. */
static void align(int64_t *input, int64_t *output, int64_t step, int taps)
{
    const int64_t skipped = divide_up(-*input, step);

    *input += skipped * step;
    *output += skipped - (taps - 1);
}

static void apply_phase(const conv_pass *pass, int64_t number, span sources, span destinations,
                        span tiles, workspace *w)
{
    const phase p = phase_of(pass->op, number);
    const bool add = pass->add || sources.first > 0 || (number > 0 && !pass->backward);
    grid from, to;

    if (pass->backward) {
        from = outputs_of(pass->op, p, pass->source, sources);
        to = patches_of(pass->op, p, pass->destination, destinations);
        from.tiles = to.tiles = tiles_for(pass, &p);
        align(&to.top, &from.top, p.step, p.down->taps);
        align(&to.left, &from.left, p.step, p.across->taps);
    } else {
        from = patches_of(pass->op, p, pass->source, sources);
        to = outputs_of(pass->op, p, pass->destination, destinations);
    }
    apply_group(pass, &from, to, tiles, add, w);
}

/* A unit is a part of the tiles, for a strip of the destination channels. */
typedef struct division {
    int64_t tiles, strips, parts;
} division;

static division division_of(const conv_pass *pass)
{
    const int workers = pass->workers;
    const phase any = phase_of(pass->op, 0);
    const int64_t tiles = rn_positions(tiles_for(pass, &any));
    /* Another cut of the tiles transforms the weights again, unless whole groups are left. */
    const int64_t cuts = parts_for(1, 1, most(1, tiles / (GROUP / 2)), workers);
    const int64_t strips = parts_for(cuts, 1, divide_up(pass->to.c, PANEL), workers);

    return (division){tiles, strips, parts_for(strips, cuts, tiles, workers)};
}

static int64_t unit_count(const conv_pass *pass)
{
    const division d = division_of(pass);

    return d.strips * d.parts;
}

static void run(const conv_pass *pass, span units, float *scratch)
{
    const division d = division_of(pass);
    const span sources = {0, pass->from.c};

    for (int64_t unit = units.first; unit < units.end; unit++) {
        const span mine = part_of(d.tiles, unit / d.strips, d.parts);

        for (span group = group_from(pass->op, mine.first, mine); length(group) > 0;
             group = group_from(pass->op, group.end, mine))
            for (int64_t number = 0; number < phase_count(pass->op); number++)
                for (int64_t c = 0; c < sources.end; c += SIDE)
                    apply_phase(pass, number, stretch_of(sources, c, SIDE),
                                aligned_part_of(pass->to.c, PANEL, unit % d.strips, d.strips),
                                group, (workspace *)scratch);
    }
}

static int64_t scratch_floats(const conv_pass *pass)
{
    (void)pass;
    return sizeof(workspace) / sizeof(float);
}

const pass_method wide_pass = {scratch_floats, unit_count, run};
