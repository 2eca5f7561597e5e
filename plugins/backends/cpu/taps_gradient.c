/* The gradient of any convolution's weights: for each tap, dy' times the x that the tap read.
 *
 * A slice is one tap and a panel's width of input channels; a block is a few slices for a range
 * of output channels. It stays in the cache while the positions go by, a chunk at a time. */
#include "conv.h"

#include <string.h>

enum {
    BLOCK_OUTPUTS = 256,
    BLOCK_SLICES = 4,
    CHUNK = 112,
    DY_STRIDE = BLOCK_OUTPUTS + CACHE_LINE, /* keeps a column out of a single cache set */
    SLICE_FLOATS = BLOCK_OUTPUTS * PANEL,
};

typedef struct block {
    const rn_conv *op;
    int64_t inputs; /* channels in a group */
    int64_t first_input;
    span outputs, slices;
    float *sums, *dy, *x;
    pairs pairs; /* of the slice to be multiplied next */
} block;

typedef struct slice {
    int64_t tap, first, width;
} slice;

static int64_t slice_count(const rn_conv *op)
{
    return rn_taps(&op->window) * divide_up(op->in.c / op->groups, PANEL);
}

static slice slice_at(const block *b, int64_t number)
{
    const int64_t per_tap = divide_up(b->inputs, PANEL), first = number % per_tap * PANEL;

    return (slice){number / per_tap, first, least(PANEL, b->inputs - first)};
}

static int64_t lines_per_chunk(const rn_conv *op)
{
    return most(1, CHUNK / op->out.w);
}

static int64_t scratch_floats(const rn_conv *op)
{
    const int64_t positions = lines_per_chunk(op) * op->out.w;

    return BLOCK_SLICES * SLICE_FLOATS + positions * (DY_STRIDE + PANEL) + pairs_floats(positions);
}

static int64_t block_count(const rn_conv *op)
{
    return op->groups * divide_up(op->out.c / op->groups, BLOCK_OUTPUTS) *
           divide_up(slice_count(op), BLOCK_SLICES);
}

/* Finds the rows of x that a slice reads for some lines of the output. */
static region locate_x(block *b, int64_t number, span lines)
{
    const slice s = slice_at(b, number);

    find_pairs(&b->pairs, b->op, s.tap, lines, false);
    return (region){.data = b->op->x.f32 + b->first_input + s.first,
                    .along = {b->op->in.c, b->pairs.in},
                    .rows = b->pairs.count,
                    .width = s.width};
}

static region locate_dy(const block *b, span lines)
{
    const rn_extent out = b->op->out;

    return (region){.data = b->op->dy.f32 + b->outputs.first,
                    .along = {.stride = out.c},
                    .row = lines.first * out.w,
                    .rows = lines.end * out.w,
                    .width = length(b->outputs)};
}

static void gather_x(const block *b, const region *x, span lines)
{
    const int64_t width = b->op->out.w, first = lines.first * width, count = length(lines) * width;

    if (x->rows < count)
        memset(b->x, 0, (size_t)count * PANEL * sizeof *b->x);
    for (int64_t i = 0; i < x->rows; i++)
        copy_row(b->x + (b->pairs.out[i] - first) * PANEL, x->data + offset_of(x->along, i),
                 x->width);
}

static void gather_dy(const block *b, span lines)
{
    const region dy = locate_dy(b, lines);

    for (int64_t row = dy.row; row < dy.rows; row++)
        copy_row(b->dy + (row - dy.row) * DY_STRIDE, dy.data + offset_of(dy.along, row), dy.width);
}

static void sum_over(block *b, span lines)
{
    const int64_t step = lines_per_chunk(b->op);
    span chunk = {lines.first, least(lines.first + step, lines.end)};
    lookahead ahead = {{locate_x(b, b->slices.first, chunk)}};
    region *x = &ahead.regions[0];

    while (length(chunk) > 0) {
        const span next = {chunk.end, least(chunk.end + step, lines.end)};

        gather_dy(b, chunk);
        ahead.regions[1] = locate_dy(b, next);
        for (int64_t s = b->slices.first; s < b->slices.end; s++) {
            const int64_t width = x->width;

            gather_x(b, x, chunk);
            *x = s + 1 < b->slices.end ? locate_x(b, s + 1, chunk)
                                       : locate_x(b, b->slices.first, next);
            multiply(&(product){.rows = length(b->outputs),
                                .columns = width,
                                .depth = length(chunk) * b->op->out.w,
                                .a = b->dy,
                                .a_rows = {.stride = 1},
                                .a_depth = {.stride = DY_STRIDE},
                                .b = b->x,
                                .b_stride = PANEL,
                                .c = b->sums + (s - b->slices.first) * SLICE_FLOATS,
                                .c_rows = {.stride = PANEL},
                                .add = chunk.first > lines.first,
                                .ahead = &ahead});
        }
        chunk = next;
    }
}

static void deliver(const block *b, float *dweight)
{
    const int64_t stride = rn_taps(&b->op->window) * b->inputs;

    for (int64_t number = b->slices.first; number < b->slices.end; number++) {
        const slice s = slice_at(b, number);
        const float *sums = b->sums + (number - b->slices.first) * SLICE_FLOATS;

        for (int64_t k = b->outputs.first; k < b->outputs.end; k++, sums += PANEL)
            for (int64_t c = 0; c < s.width; c += LANES)
                add_some(dweight + k * stride + s.tap * b->inputs + s.first + c, load(sums + c),
                         s.width - c);
    }
}

static void run(const rn_conv *op, int64_t number, int64_t part, int64_t parts, float *dweight,
                float *scratch)
{
    const int64_t inputs = op->in.c / op->groups, outputs = op->out.c / op->groups;
    const int64_t across = divide_up(slice_count(op), BLOCK_SLICES);
    const int64_t down = divide_up(outputs, BLOCK_OUTPUTS), group = number / across / down;
    const span rows = part_of(outputs, number / across % down, down);
    const int64_t positions = lines_per_chunk(op) * op->out.w;
    block b = {.op = op,
               .inputs = inputs,
               .first_input = group * inputs,
               .outputs = {group * outputs + rows.first, group * outputs + rows.end},
               .slices = part_of(slice_count(op), number % across, across),
               .sums = scratch,
               .dy = scratch + BLOCK_SLICES * SLICE_FLOATS};

    b.x = b.dy + positions * DY_STRIDE;
    b.pairs = pairs_at(b.x + positions * PANEL, positions);
    sum_over(&b, part_of(lines_in(op->out), part, parts));
    deliver(&b, dweight);
}

const gradient_method taps_gradient = {scratch_floats, block_count, run};
