/* Convolution of an input with very few channels, such as an image.
 *
 * The input under a band of output lines is copied with its padding. In that copy, every value of
 * every patch lies at the sum of two offsets, one for the position and one for the weight, so the
 * product can run over whole patches where they lie. */
#include "conv.h"
#include "grey.h"

#include <string.h>

enum { PASS_POSITIONS = 448, GRADIENT_POSITIONS = 112 };

typedef struct band {
    const rn_conv *op;
    int64_t lines;        /* of the output, at most */
    int64_t height, line; /* of the copy: its lines in a frame, and the floats in a line */
    int64_t patch;        /* floats */
    int64_t floats;       /* of scratch memory */
    float *panels, *copy;
    int64_t *position_offsets, *weight_offsets;
} band;

static band measure_band(const rn_conv *op, int64_t positions)
{
    const rn_window *window = &op->window;
    band b = {.op = op,
              .lines = least(op->out.h, most(1, positions / op->out.w)),
              .line = (op->in.w + 2 * window->pad[2]) * op->in.c,
              .patch = rn_taps(window) * op->in.c};

    b.height = (b.lines - 1) * window->stride[1] + window->kernel[1];
    b.floats = b.patch * round_up(op->out.c, PANEL) + window->kernel[0] * b.height * b.line +
               (b.lines * op->out.w + b.patch) * (int64_t)(sizeof(int64_t) / sizeof(float));
    return b;
}

static band prepare_band(const rn_conv *op, int64_t positions, float *scratch)
{
    const int64_t *kernel = op->window.kernel, *stride = op->window.stride;
    band b = measure_band(op, positions);
    int64_t *offset = (void *)(scratch + b.patch * round_up(op->out.c, PANEL));

    b.panels = scratch;
    b.position_offsets = offset;
    for (int64_t h = 0; h < b.lines; h++)
        for (int64_t w = 0; w < op->out.w; w++)
            *offset++ = h * stride[1] * b.line + w * stride[2] * op->in.c;
    b.weight_offsets = offset;
    for (int64_t t = 0; t < kernel[0]; t++)
        for (int64_t h = 0; h < kernel[1]; h++)
            for (int64_t i = 0; i < kernel[2] * op->in.c; i++)
                *offset++ = (t * b.height + h) * b.line + i;
    b.copy = memset(offset, 0, (size_t)(kernel[0] * b.height * b.line) * sizeof(float));
    return b;
}

/* Copies the input for a band from the line `first`, and returns where the band ends. */
static int64_t load_band(const band *b, int64_t first, int64_t end)
{
    const rn_conv *op = b->op;
    const place at = place_of(op->out, first);
    const int64_t width = op->in.w * op->in.c;
    float *to = b->copy + op->window.pad[2] * op->in.c;

    for (int64_t t = 0; t < op->window.kernel[0]; t++)
        for (int64_t h = 0; h < b->height; h++, to += b->line) {
            const int64_t line = line_read_by(op->in, &op->window, at, t, h);

            if (line == NO_LINE)
                memset(to, 0, (size_t)width * sizeof *to);
            else
                memcpy(to, op->x.f32 + line * width, (size_t)width * sizeof *to);
        }
    return least(end, first + least(b->lines, op->out.h - at.h));
}

static int64_t pass_scratch(const conv_pass *pass)
{
    return measure_band(pass->op, PASS_POSITIONS).floats;
}

static void run_pass(const conv_pass *pass, span lines, float *scratch)
{
    const rn_conv *op = pass->op;
    const rn_extent out = op->out;
    const band b = prepare_band(op, PASS_POSITIONS, scratch);
    void (*const compute)(const product *) = is_grey(op) ? multiply_by_nine : multiply;

    for (int64_t k = 0; k < out.c; k += PANEL)
        pack_transposed(b.panels + k * b.patch, op->weight.f32 + k * b.patch, b.patch, b.patch,
                        least(PANEL, out.c - k));
    for (int64_t first = lines.first, end; first < lines.end; first = end) {
        end = load_band(&b, first, lines.end);
        for (int64_t k = 0; k < out.c; k += PANEL)
            compute(&(product){.rows = (end - first) * out.w,
                               .columns = least(PANEL, out.c - k),
                               .depth = b.patch,
                               .a = b.copy,
                               .a_rows = {1, b.position_offsets},
                               .a_depth = {1, b.weight_offsets},
                               .b = b.panels + k * b.patch,
                               .b_stride = PANEL,
                               .c = op->y.f32 + first * out.w * out.c + k,
                               .c_rows = {.stride = out.c},
                               .add = pass->add,
                               .fetch_c = true});
    }
}

static int64_t gradient_scratch(const rn_conv *op)
{
    return measure_band(op, GRADIENT_POSITIONS).floats;
}

static int64_t gradient_blocks(const rn_conv *op)
{
    return divide_up(op->out.c, PANEL);
}

static void run_gradient(const rn_conv *op, int64_t block, int64_t part, int64_t parts,
                         float *dweight, float *scratch)
{
    const rn_extent out = op->out;
    const band b = prepare_band(op, GRADIENT_POSITIONS, scratch);
    const span lines = part_of(lines_in(out), part, parts);
    const int64_t k = block * PANEL, columns = least(PANEL, out.c - k);
    void (*const compute)(const product *) = is_grey(op) ? multiply_into_nine : multiply;

    for (int64_t first = lines.first, end; first < lines.end; first = end) {
        end = load_band(&b, first, lines.end);
        const int64_t positions = (end - first) * out.w;
        const float *dy = op->dy.f32 + first * out.w * out.c + k;
        lookahead ahead = {0};

        if (end < lines.end)
            ahead.regions[0] = region_of(dy + positions * out.c, out.c,
                                         least(b.lines, lines.end - end) * out.w, columns);
        compute(&(product){.rows = b.patch,
                           .columns = columns,
                           .depth = positions,
                           .a = b.copy,
                           .a_rows = {1, b.weight_offsets},
                           .a_depth = {1, b.position_offsets},
                           .b = dy,
                           .b_stride = out.c,
                           .c = b.panels,
                           .c_rows = {.stride = PANEL},
                           .add = first > lines.first,
                           .ahead = &ahead});
    }
    for (int64_t column = 0; column < columns; column++)
        for (int64_t i = 0; i < b.patch; i++)
            dweight[(k + column) * b.patch + i] += b.panels[i * PANEL + column];
}

const pass_method stem_pass = {pass_scratch, lines_of_result, run_pass};
const gradient_method stem_gradient = {gradient_scratch, gradient_blocks, run_gradient};
