/* Into and out of the Winograd domain: a matrix along a tile's rows, and one down its columns. */
#include "wide.h"

enum {
    MANY_CHANNELS = 192, /* with fewer, and no stride, the transformed weights fit the cache */
    ENOUGH_CHANNELS = 64,
    ENOUGH_TILES = 12, /* for each worker; with fewer, the weights' transforms cost too much */
};

bool suits_wide(const rn_conv *op, int workers)
{
    const int64_t *kernel = op->window.kernel, *stride = op->window.stride;

    if (op->groups > 1 || !rn_is_flat(&op->window) || kernel[1] != 3 || kernel[2] != 3 ||
        stride[1] != stride[2] || stride[1] > 2 || op->in.c % CACHE_LINE || op->out.c % CACHE_LINE)
        return false;
    const phase any = phase_of(op, 0);
    const rn_extent tiles = tiles_of(op->out, &any);
    const int64_t covered = tiles.h * any.down->tile * tiles.w * any.across->tile;

    return least(op->in.c, op->out.c) >= (stride[1] > 1 ? ENOUGH_CHANNELS : MANY_CHANNELS) &&
           (stride[1] == 1 || 3 * covered <= 4 * op->out.h * op->out.w) &&
           rn_positions(tiles) >= ENOUGH_TILES &&
           rn_positions(tiles) * divide_up(op->out.c, SIDE) >= ENOUGH_TILES * workers;
}

phase phase_of(const rn_conv *op, int64_t number)
{
    const int64_t row = number / 2, column = number % 2, height = op->out.h;

    if (phase_count(op) > 1)
        return (phase){row ? &seven_by_one : &seven_by_two, column ? &seven_by_one : &seven_by_two,
                       row, column, 2};
    /* Seven in both directions would lose too much precision. */
    const bool is_tall = seven_by_three.points * divide_up(height, seven_by_three.tile) <
                         four_by_three.points * divide_up(height, four_by_three.tile);

    return (phase){is_tall ? &seven_by_three : &four_by_three, &four_by_three, 0, 0, 1};
}

grid patches_of(const rn_conv *op, phase p, const float *x, span channels)
{
    const int64_t *pad = op->window.pad;

    return (grid){p,
                  tiles_of(op->out, &p),
                  op->in,
                  (float *)x,
                  p.row - pad[1],
                  p.column - pad[2],
                  p.step,
                  channels};
}

grid outputs_of(const rn_conv *op, phase p, const float *y, span channels)
{
    return (grid){p, tiles_of(op->out, &p), op->out, (float *)y, 0, 0, 1, channels};
}

/* Values in rows and columns, of which only some may exist. */
typedef struct rectangle {
    float *data; /* of the first that does */
    int64_t down, across;
    span rows, columns;
} rectangle;

static void map_rectangle(mapping *down, mapping *across, rectangle to, rectangle from,
                          int64_t channels, bool add)
{
    float half[MOST_POINTS][MOST_POINTS][PANEL] __attribute__((aligned(64)));
    const sheet rows_made = {half[0][0], PANEL, MOST_POINTS * PANEL, to.columns};
    const sheet columns_made = {half[0][0], MOST_POINTS * PANEL, PANEL, from.rows};

    across(&rows_made, &(sheet){from.data, from.across, from.down, from.columns}, length(from.rows),
           channels, false);
    down(&(sheet){to.data, to.down, to.across, to.rows}, &columns_made, length(to.columns),
         channels, add);
}

static rectangle points_at(const domain *d, const phase *p, int64_t tile, int64_t channel)
{
    return (rectangle){matrix_at(d, channel / d->width, 0) +
                           (tile - d->tiles.first) * d->row_stride + channel % d->width,
                       d->point_stride,
                       p->down->points * d->point_stride,
                       {0, p->down->points},
                       {0, p->across->points}};
}

/* Those of `count` values, from `first` and `step` apart, that lie within `size`. */
static span within(int64_t first, int64_t step, int count, int64_t size)
{
    return (span){divide_up(most(0, -first), step),
                  least(count, divide_up(most(0, size - first), step))};
}

static rectangle values_at(const grid *g, int64_t tile, int height, int width)
{
    const rn_extent e = g->extent;
    const place at = place_of(g->tiles, tile / g->tiles.w);
    const int64_t top = g->top + at.h * g->step * g->phase.down->tile;
    const int64_t left = g->left + tile % g->tiles.w * g->step * g->phase.across->tile;
    const span rows = within(top, g->step, height, e.h),
               columns = within(left, g->step, width, e.w);

    if (length(rows) <= 0 || length(columns) <= 0)
        return (rectangle){.data = g->data};
    const int64_t corner =
        line_at(e, at.n, at.t, top + rows.first * g->step) * e.w + left + columns.first * g->step;

    return (rectangle){g->data + corner * e.c + g->channels.first, g->step * e.w * e.c,
                       g->step * e.c, rows, columns};
}

static void enter(const domain *d, const grid *g, mapping *down, mapping *across, int height,
                  int width)
{
    const int64_t channels = length(g->channels);

    for (int64_t tile = d->tiles.first; tile < d->tiles.end; tile++) {
        rectangle values = values_at(g, tile, height, width);

        for (int64_t c = 0; c < channels; c += PANEL, values.data += PANEL)
            map_rectangle(down, across, points_at(d, &g->phase, tile, c), values,
                          least(PANEL, channels - c), false);
    }
}

void enter_patches(const domain *d, const grid *g)
{
    const scheme *down = g->phase.down, *across = g->phase.across;

    enter(d, g, down->patch_in, across->patch_in, down->points, across->points);
}

void enter_tiles(const domain *d, const grid *g)
{
    const scheme *down = g->phase.down, *across = g->phase.across;

    enter(d, g, down->tile_in, across->tile_in, down->tile, across->tile);
}

void leave_tiles(const domain *d, const grid *g, bool add)
{
    const scheme *down = g->phase.down, *across = g->phase.across;

    for (int64_t tile = d->tiles.first; tile < d->tiles.end; tile++)
        map_rectangle(down->tile_out, across->tile_out,
                      values_at(g, tile, down->tile, across->tile),
                      points_at(d, &g->phase, tile, 0), length(g->channels), add);
}
