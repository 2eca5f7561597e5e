/* The gradient of a wide layer's weights. Each group of tiles is summed in the Winograd domain,
 * a column of points at a time, and transformed back at once. */
#include "wide.h"

enum { DY_STRIDE = CHUNK + CACHE_LINE /* keeps a column out of a few cache sets */ };

typedef struct workspace {
    float taps[3][3][WEIGHT_BLOCK];
    float sums[MOST_POINTS][WEIGHT_BLOCK]; /* a column of points */
    float x[DOMAIN_FLOATS(1, PANEL)];
    float dy[DOMAIN_FLOATS(SIDE / CHUNK, DY_STRIDE)];
} workspace;

/* A chunk of output channels by a panel of input channels. */
typedef struct block {
    const rn_conv *op;
    const phase *phase;
    float *dweight;
    span outputs, inputs;
} block;

static region gradient_of(const block *b, int tap)
{
    return tap_region(b->op, b->dweight, b->phase, tap, b->outputs, b->inputs);
}

static void sum_block(const block *b, const domain *x, const domain *dy, int64_t chunk,
                      workspace *w)
{
    const scheme *down = b->phase->down, *across = b->phase->across;
    lookahead ahead = {0};
    int fetched = 0;

    for (int column = 0, point = 0; column < across->points; column++) {
        for (int row = 0; row < down->points; row++, point++) {
            ahead.regions[0] = region_at(x, point + 1);
            if (2 * column >= across->points && is_fetched(&ahead.regions[1]) &&
                fetched < taps_in(b->phase))
                ahead.regions[1] = gradient_of(b, fetched++);
            multiply(
                &(product){.rows = length(b->outputs),
                           .columns = length(b->inputs),
                           .depth = length(x->tiles),
                           .a = matrix_at(dy, chunk, point),
                           .a_rows = {.stride = 1},
                           .a_depth = {.stride = DY_STRIDE},
                           .b = matrix_at(x, 0, point),
                           .b_stride = PANEL,
                           .c = w->sums[down->taps > 1 ? row : 0],
                           .c_rows = {.stride = PANEL},
                           .add = (down->taps == 1 && row > 0) || (across->taps == 1 && column > 0),
                           .ahead = &ahead,
                           .upcoming = matrix_at(dy, chunk, point + 1)});
        }
        if (across->taps > 1 || column == across->points - 1)
            down->kernel_out(w->taps[0][0], w->sums[0], across->row_of_g(column),
                             length(b->outputs) * PANEL, across->taps > 1 && column > 0);
    }
}

static void deliver(const block *b, const workspace *w)
{
    const int width = b->phase->across->taps;

    for (int tap = 0; tap < taps_in(b->phase); tap++) {
        const region to = gradient_of(b, tap);

        for (int64_t k = 0; k < to.rows; k++)
            for (int64_t c = 0; c < to.width; c += LANES)
                add_some((float *)to.data + k * to.along.stride + c,
                         load(w->taps[tap / width][tap % width] + k * PANEL + c), LANES);
    }
}

static void add_group(const rn_conv *op, phase p, span outputs, span tiles, float *dweight,
                      workspace *w)
{
    const domain x = domain_at(w->x, tiles, PANEL, PANEL);
    const domain dy = domain_at(w->dy, tiles, CHUNK, DY_STRIDE);
    const grid slopes = outputs_of(op, p, op->dy.f32, outputs);

    enter_tiles(&dy, &slopes);
    for (int64_t c = 0; c < op->in.c; c += PANEL) {
        const grid patches =
            patches_of(op, p, op->x.f32, stretch_of((span){0, op->in.c}, c, PANEL));

        enter_patches(&x, &patches);
        for (int64_t k = outputs.first; k < outputs.end; k += CHUNK) {
            const block b = {op, &p, dweight, stretch_of(outputs, k, CHUNK), patches.channels};

            sum_block(&b, &x, &dy, (k - outputs.first) / CHUNK, w);
            deliver(&b, w);
        }
    }
}

static void run(const rn_conv *op, int64_t block, int64_t part, int64_t parts, float *dweight,
                float *scratch)
{
    const phase any = phase_of(op, 0);
    const span tiles = part_of(rn_positions(tiles_of(op->out, &any)), part, parts);
    const span outputs = stretch_of((span){0, op->out.c}, block * SIDE, SIDE);

    for (span group = group_from(op, tiles.first, tiles); length(group) > 0;
         group = group_from(op, group.end, tiles))
        for (int64_t number = 0; number < phase_count(op); number++)
            add_group(op, phase_of(op, number), outputs, group, dweight, (workspace *)scratch);
}

static int64_t scratch_floats(const rn_conv *op)
{
    (void)op;
    return sizeof(workspace) / sizeof(float);
}

static int64_t block_count(const rn_conv *op)
{
    return divide_up(op->out.c, SIDE);
}

const gradient_method wide_gradient = {scratch_floats, block_count, run};
