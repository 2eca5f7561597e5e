/* Any convolution, as one matrix product for each tap of the kernel.
 *
 * The product reads and writes its rows through lists of positions, so no patches are copied, and
 * nothing is multiplied by padding or by the zeros that a stride puts into the backward pass. */
#include "conv.h"

#include <string.h>

/* A block of the result and the sources for one product fit the second-level cache together. */
enum { BLOCK_ROWS = 256, BLOCK_COLUMNS = 256, BLOCK_DEPTH = 256 };

void find_pairs(pairs *found, const rn_conv *op, int64_t tap, span lines, bool backward)
{
    const rn_window *window = &op->window;
    const int64_t t = tap / window->kernel[2] / window->kernel[1];
    const int64_t h = tap / window->kernel[2] % window->kernel[1];
    const int64_t shift = tap % window->kernel[2] - window->pad[2], stride = window->stride[2];
    const span columns = {divide_up(most(0, -shift), stride),
                          least(op->out.w, divide_up(op->in.w - shift, stride))};
    int64_t count = 0;

    for (int64_t line = lines.first; line < lines.end; line++) {
        const place at = place_of(backward ? op->in : op->out, line);
        const int64_t in = backward ? line : line_read_by(op->in, window, at, t, h);
        const int64_t out = backward ? line_reading(op->out, window, at, t, h) : line;

        if (in == NO_LINE || out == NO_LINE)
            continue;
        for (int64_t w = columns.first; w < columns.end; w++, count++) {
            found->in[count] = in * op->in.w + w * stride + shift;
            found->out[count] = out * op->out.w + w;
        }
    }
    found->count = count;
}

/* Going backward, a tap reaches only one in so many positions. */
static int64_t sparseness(const conv_pass *pass)
{
    return pass->backward ? pass->op->window.stride[1] * pass->op->window.stride[2] : 1;
}

static int64_t lines_per_block(const conv_pass *pass)
{
    return most(1, least(lines_in(pass->to), BLOCK_ROWS * sparseness(pass) / pass->to.w));
}

static int64_t most_pairs(const conv_pass *pass)
{
    return lines_per_block(pass) * pass->op->out.w;
}

static int64_t scratch_floats(const conv_pass *pass)
{
    return BLOCK_DEPTH * PANEL + pairs_floats(most_pairs(pass));
}

/* A part of the result. Channels count from the start of the group. */
typedef struct block {
    const conv_pass *pass;
    int64_t group, sources, destinations; /* the last two: channels in a group */
    span lines, columns;
    pairs pairs;
    float *panel;
} block;

static float *destination_of(const block *b, int64_t column)
{
    return b->pass->destination + b->group * b->destinations + column;
}

static void clear(const block *b)
{
    const rn_extent to = b->pass->to;

    for (int64_t row = b->lines.first * to.w; row < b->lines.end * to.w; row++)
        memset(destination_of(b, b->columns.first) + row * to.c, 0,
               (size_t)length(b->columns) * sizeof(float));
}

/* The weights for the panel that begins at a source channel and a column, as they lie. */
static region weights_for(const block *b, int64_t tap, int64_t source, int64_t column)
{
    const rn_conv *op = b->pass->op;
    const int64_t inputs = op->in.c / op->groups, stride = rn_taps(&op->window) * inputs;
    const float *weight =
        op->weight.f32 + b->group * (op->out.c / op->groups) * stride + tap * inputs;
    const int64_t depth = least(BLOCK_DEPTH, b->sources - source);
    const int64_t columns = least(PANEL, b->columns.end - column);

    if (b->pass->backward)
        return (region){weight + source * stride + column, {stride, NULL}, depth, columns, 0, 0};
    return (region){weight + column * stride + source, {stride, NULL}, columns, depth, 0, 0};
}

static region weights_after(const block *b, int64_t tap, int64_t source, int64_t column)
{
    if (column + PANEL < b->columns.end)
        return weights_for(b, tap, source, column + PANEL);
    if (source + BLOCK_DEPTH < b->sources)
        return weights_for(b, tap, source + BLOCK_DEPTH, b->columns.first);
    if (tap + 1 < rn_taps(&b->pass->op->window))
        return weights_for(b, tap + 1, 0, b->columns.first);
    return (region){0};
}

/* Then a large result need not be read into the cache first. */
static bool is_written_once(const conv_pass *pass)
{
    return rn_is_pointwise(&pass->op->window) && pass->op->groups == 1 &&
           pass->from.c <= BLOCK_DEPTH && pass->to.c % LANES == 0 &&
           rn_volume(pass->to) > TOO_LARGE_TO_CACHE;
}

static void apply_tap(const block *b, int64_t tap, bool add)
{
    const conv_pass *pass = b->pass;
    const pairs *p = &b->pairs;
    const bool streams = !add && is_written_once(pass);

    for (int64_t source = 0; source < b->sources; source += BLOCK_DEPTH)
        for (int64_t column = b->columns.first; column < b->columns.end; column += PANEL) {
            const int64_t depth = least(BLOCK_DEPTH, b->sources - source);
            const int64_t columns = least(PANEL, b->columns.end - column);
            const region weights = weights_for(b, tap, source, column);

            (pass->backward ? pack : pack_transposed)(b->panel, weights.data, weights.along.stride,
                                                      depth, columns);
            multiply(&(product){.rows = p->count,
                                .columns = columns,
                                .depth = depth,
                                .a = pass->source + b->group * b->sources + source,
                                .a_rows = {pass->from.c, pass->backward ? p->out : p->in},
                                .a_depth = {.stride = 1},
                                .b = b->panel,
                                .b_stride = PANEL,
                                .c = destination_of(b, column),
                                .c_rows = {pass->to.c, pass->backward ? p->in : p->out},
                                .add = add || source > 0,
                                .fetch_a = column == b->columns.first,
                                .fetch_c = source == 0 && !streams,
                                .streams_c = streams,
                                .ahead = &(lookahead){{weights_after(b, tap, source, column)}}});
        }
}

static void compute_block(block *b)
{
    const conv_pass *pass = b->pass;

    for (int64_t tap = 0; tap < rn_taps(&pass->op->window); tap++) {
        bool add = pass->add || tap > 0;

        find_pairs(&b->pairs, pass->op, tap, b->lines, pass->backward);
        if (!add && b->pairs.count < length(b->lines) * pass->to.w) {
            clear(b);
            add = true;
        }
        if (b->pairs.count > 0)
            apply_tap(b, tap, add);
    }
}

static int64_t panels_in_group(const conv_pass *pass)
{
    return divide_up(pass->to.c / pass->op->groups, PANEL);
}

/* As few as will do, since each packs the weights again. */
static int64_t blocks_of_lines(const conv_pass *pass)
{
    const int64_t lines = lines_in(pass->to);

    return parts_for(pass->op->groups * panels_in_group(pass),
                     divide_up(lines, lines_per_block(pass)), lines, pass->workers);
}

/* A unit is one panel of a block of lines. */
static int64_t unit_count(const conv_pass *pass)
{
    return blocks_of_lines(pass) * pass->op->groups * panels_in_group(pass);
}

static void run(const conv_pass *pass, span units, float *scratch)
{
    const int64_t groups = pass->op->groups, destinations = pass->to.c / groups;
    const int64_t panels = panels_in_group(pass), down = blocks_of_lines(pass);
    const int64_t widest = most(1, BLOCK_COLUMNS / PANEL / sparseness(pass));

    for (int64_t unit = units.first, count; unit < units.end; unit += count) {
        const int64_t first = unit % panels, left = least(units.end - unit, panels - first);

        count = divide_up(left, divide_up(left, widest));
        compute_block(
            &(block){.pass = pass,
                     .group = unit / panels % groups,
                     .sources = pass->from.c / groups,
                     .destinations = destinations,
                     .lines = part_of(lines_in(pass->to), unit / panels / groups, down),
                     .columns = {first * PANEL, least((first + count) * PANEL, destinations)},
                     .pairs = pairs_at(scratch + BLOCK_DEPTH * PANEL, most_pairs(pass)),
                     .panel = scratch});
    }
    finish_streaming();
}

const pass_method taps_pass = {scratch_floats, unit_count, run};
