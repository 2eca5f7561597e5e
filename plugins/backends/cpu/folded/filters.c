/* Depthwise 3x3, 5x5 and 7x7 at a stride of 1 or 2, with a strip of outputs in registers. */
#include "folded.h"

enum { STRIP = 7, STRETCH = 4 * STRIP, BAND = 7 /* lines */ };

static int64_t weight_vectors(const rn_folded_conv *op)
{
    return divide_up(op->out.c, LANES) * rn_terms(op);
}

static void prepare(const folded_job *job, int64_t panel)
{
    const int64_t taps = rn_terms(job->op);

    pack_panel(job->op, (patch_shape){1, taps * STEP, taps}, panel, job->weights);
}

/* The input under one line of the output, for one vector of channels. */
typedef struct patch_rows {
    const float *x; /* the first line that is not padding */
    const vector *weights;
    int64_t count, width, channels, left, weight_stride;
} patch_rows;

INLINE void sum_strip(const patch_rows *in, int side, int stride, int64_t corner, bool is_inside,
                      sums_row *sums, int64_t v)
{
    const vector *weights = in->weights;
    const int64_t channels = in->channels;
    vector own[STRIP] = {0};

    for (int64_t row = 0; row < in->count; row++) {
        int64_t at = (row * in->width + corner) * channels;
        vector taps[7];

        UNROLLED
        for (int k = 0; k < side; k++, weights += in->weight_stride)
            taps[k] = *weights;
        UNROLLED
        for (int column = 0; column < (STRIP - 1) * stride + side; column++, at += channels) {
            if (!is_inside && (uint64_t)(corner + column) >= (uint64_t)in->width)
                continue;
            const vector value = in_register(load_some(in->x + at, in->left));

            UNROLLED
            for (int k = column % stride; k < side; k += stride)
                if (column >= k && column - k < STRIP * stride)
                    own[(column - k) / stride] += value * taps[k];
        }
    }
    UNROLLED
    for (int i = 0; i < STRIP; i++)
        sums[i][v] = own[i];
}

INLINE void filter_line(const folded_job *job, int side, int stride, int64_t line, span vectors)
{
    const rn_folded_conv *op = job->op;
    const place at = place_of(op->out, line);
    const int64_t top = at.h * stride - op->window.pad[1], width = length(vectors);
    const span rows = {most(0, -top), least(side, op->in.h - top)};
    const float *x =
        op->x.f32 + line_at(op->in, at.n, at.t, top + rows.first) * op->in.w * op->in.c;
    const vector *weights = job->weights + vectors.first * side * side + rows.first * side * width;

    for (int64_t first = 0; first < op->out.w; first += STRETCH) {
        int64_t places[STRETCH];
        sums_row sums[STRETCH];
        const some_sums stretch = {sums, places, least(STRETCH, op->out.w - first), vectors};

        for (int64_t i = 0; i < stretch.count; i++)
            places[i] = (line * op->out.w + first + i) * op->out.c;
        fetch_for_finish(&job->ending, &stretch);
        for (int64_t w = 0; w < stretch.count; w += STRIP)
            for (int64_t v = 0; v < width; v++) {
                const int64_t c = (vectors.first + v) * LANES;
                const int64_t corner = (first + w) * stride - op->window.pad[2];
                const patch_rows in = {x + c,    weights + v,  length(rows), op->in.w,
                                       op->in.c, op->in.c - c, width};

                if (corner >= 0 && corner + (STRIP - 1) * stride + side <= in.width)
                    sum_strip(&in, side, stride, corner, true, sums + w, v);
                else
                    sum_strip(&in, side, stride, corner, false, sums + w, v);
            }
        finish(&job->ending, &stretch);
    }
}

#define DEFINE(side, stride) \
    static void filter_##side##_##stride(const folded_job *job, int64_t line, span vectors) \
    { \
        filter_line(job, side, stride, line, vectors); \
    }
#define LIST(side, stride) [(side) / 2 - 1][(stride)-1] = filter_##side##_##stride,
#define SHAPES(X) X(3, 1) X(3, 2) X(5, 1) X(5, 2) X(7, 1) X(7, 2)

SHAPES(DEFINE)

static void (*const filters[3][2])(const folded_job *, int64_t, span) = {SHAPES(LIST)};

static int64_t scratch_bytes(const rn_folded_conv *op)
{
    (void)op;
    return 0;
}

static void help(const folded_job *job, int owner)
{
    enum { SMALL_MAP = 64 };
    const rn_folded_conv *op = job->op;
    const bool cuts_panels = rn_positions(op->out) <= SMALL_MAP && panel_count(op) >= job->workers;
    share its = {{0, lines_in(op->out)}, {0, panel_count(op)}};
    span *cut = cuts_panels ? &its.panels : &its.rows;

    *cut = part_of(cut->end, owner, job->workers);
    const int64_t panels = length(its.panels), bands = divide_up(length(its.rows), BAND);

    for (int64_t i; (i = take_task(job, owner)) < bands * panels;) {
        const int64_t first = its.rows.first + i / panels * BAND;
        const span vectors = vectors_of(op, its.panels.first + i % panels);

        for (int64_t line = first; line < least(first + BAND, its.rows.end); line++)
            filters[op->window.kernel[1] / 2 - 1][op->window.stride[1] - 1](job, line, vectors);
    }
}

static void run(const folded_job *job, int worker, char *scratch)
{
    (void)scratch;
    EACH_OWNER(owner, job, worker)
        help(job, owner);
}

const folded_method depthwise_method = {weight_vectors, prepare, scratch_bytes, run, false};
