/* Convolution with one channel in each group. There is no matrix to multiply, so vectors run
 * across the channels, and the taps are added to a line while it is in the cache. */
#include "conv.h"

#include <string.h>

/* The weights or their gradient, with a row of channels for each tap; and a line's pairs. */
typedef struct workspace {
    float *rows;
    int64_t width;
    pairs pairs;
} workspace;

static int64_t gradient_scratch(const rn_conv *op)
{
    return rn_taps(&op->window) * round_up(op->in.c, CACHE_LINE) + pairs_floats(op->out.w);
}

static int64_t pass_scratch(const conv_pass *pass)
{
    return gradient_scratch(pass->op);
}

static workspace clear_workspace(const rn_conv *op, float *scratch)
{
    const int64_t width = round_up(op->in.c, CACHE_LINE), size = rn_taps(&op->window) * width;

    memset(scratch, 0, (size_t)size * sizeof *scratch);
    return (workspace){scratch, width, pairs_at(scratch + size, op->out.w)};
}

static void apply_tap(const conv_pass *pass, const pairs *p, const float *weights)
{
    const int64_t channels = pass->to.c, count = p->count;
    const int64_t *from = pass->backward ? p->out : p->in, *to = pass->backward ? p->in : p->out;

    for (int64_t i = 0; i < count; i++) {
        const float *source = pass->source + from[i] * channels;
        float *destination = pass->destination + to[i] * channels;

        for (int64_t c = 0; c < channels; c += LANES)
            add_some(destination + c, load(weights + c) * load_some(source + c, channels - c),
                     channels - c);
    }
}

static void run_pass(const conv_pass *pass, span lines, float *scratch)
{
    const rn_conv *op = pass->op;
    const int64_t taps = rn_taps(&op->window), line_floats = pass->to.w * pass->to.c;
    workspace w = clear_workspace(op, scratch);

    for (int64_t c = 0; c < op->in.c; c++)
        for (int64_t tap = 0; tap < taps; tap++)
            w.rows[tap * w.width + c] = op->weight.f32[c * taps + tap];
    for (int64_t line = lines.first; line < lines.end; line++) {
        if (!pass->add)
            memset(pass->destination + line * line_floats, 0, (size_t)line_floats * sizeof(float));
        for (int64_t tap = 0; tap < taps; tap++) {
            find_pairs(&w.pairs, op, tap, (span){line, line + 1}, pass->backward);
            apply_tap(pass, &w.pairs, w.rows + tap * w.width);
        }
    }
}

static void add_products(const rn_conv *op, const pairs *p, float *sums)
{
    const int64_t channels = op->in.c;

    for (int64_t c = 0; c < channels; c += LANES) {
        vector sum = {0};

        for (int64_t i = 0; i < p->count; i++)
            sum += load_some(op->x.f32 + p->in[i] * channels + c, channels - c) *
                   load_some(op->dy.f32 + p->out[i] * channels + c, channels - c);
        add_some(sums + c, sum, LANES);
    }
}

static void run_gradient(const rn_conv *op, int64_t block, int64_t part, int64_t parts,
                         float *dweight, float *scratch)
{
    const int64_t taps = rn_taps(&op->window);
    const span lines = part_of(lines_in(op->out), part, parts);
    workspace w = clear_workspace(op, scratch);

    (void)block;
    for (int64_t line = lines.first; line < lines.end; line++)
        for (int64_t tap = 0; tap < taps; tap++) {
            find_pairs(&w.pairs, op, tap, (span){line, line + 1}, false);
            add_products(op, &w.pairs, w.rows + tap * w.width);
        }
    for (int64_t c = 0; c < op->in.c; c++)
        for (int64_t tap = 0; tap < taps; tap++)
            dweight[c * taps + tap] += w.rows[tap * w.width + c];
}

static int64_t one_block(const rn_conv *op)
{
    (void)op;
    return 1;
}

const pass_method depthwise_pass = {pass_scratch, lines_of_result, run_pass};
const gradient_method depthwise_gradient = {gradient_scratch, one_block, run_gradient};
