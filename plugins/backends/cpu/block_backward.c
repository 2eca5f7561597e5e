/* The backward sweeps of an inverted block. */
#include "block.h"

#include <string.h>

/* The filter's input is handled in runs of lines that stay in the first-level cache. */
enum { RUN_POSITIONS = 112 };

static void clear_gradients(const block *b, const workspace *w, int64_t worker)
{
    (void)worker;
    memset(w->dweights, 0, (size_t)(w->g_sums + b->planes - w->dweights) * sizeof(vector));
    clear_frames(w);
}

/* ---- Unproject ---- */

static view projection_of(const block *b, const vector *planes, int64_t first)
{
    return by_planes(planes + first * b->outputs, b->outputs);
}

static void copy_projection(const block *b, const workspace *w, int64_t row)
{
    const float *weights = b->op->project.weight.f32 + row * b->channels;

    (void)w;
    for (int64_t plane = 0; plane < b->planes; plane++)
        b->projection[plane * b->outputs + row] =
            stream_some(weights + plane * LANES, b->channels - plane * LANES);
}

static void deliver_projection(const block *b, const workspace *unused, int64_t row)
{
    float *dweights = b->op->project.dweight + row * b->channels;

    (void)unused;
    for (int worker = 0; worker < b->workers; worker++) {
        const vector *sums = workspace_of(b, worker).dweights + row;

        for (int64_t plane = 0; plane < b->planes; plane++)
            add_some(dweights + plane * LANES, sums[plane * b->outputs],
                     b->channels - plane * LANES);
    }
}

/* One plane of one band of one sample. */
typedef struct run {
    const plane_norm *norm;
    const vector *filtered;
    vector *da; /* it is replaced by the gated activation */
    vector *g;
    vector gate;
    int64_t count;
    bool streams;
} run;

INLINE void tally_run(int32_t function, run r, tally *result)
{
    const vector mean = r.norm->mean, scale = r.norm->scale, shift = r.norm->shift;
    tally t = {.g = {0}};

    for (int64_t i = 0; i < r.count; i++) {
        const vector normalized = r.filtered[i] * scale + shift, z = r.filtered[i] - mean;
        const vector a = activate(function, normalized), da = r.da[i];
        const vector slope = through_slope(function, normalized, splat(1)), g = da * slope;

        fetch_far_ahead(r.filtered + i);
        t.g += g;
        t.g_z += g * z;
        t.slope += slope;
        t.slope_z += slope * z;
        t.da_a += da * a;
        r.da[i] = a * r.gate;
        store_for_later(r.g + i, g, r.streams);
    }
    *result = t;
}

static void tally_plane(const block *b, piece p, int64_t plane, vector *da)
{
    const rn_extent out = b->stencil.out;
    run r = {.norm = &b->norm2[plane],
             .filtered = vectors_at(stored(b, b->filtered, out, p, p.lines.first), 0, plane),
             .da = da,
             .g = vectors_at(stored(b, b->gradient, out, p, p.lines.first), 0, plane),
             .count = length(p.lines) * out.w,
             .streams = is_vast(b)};

    for (int64_t sample = p.samples.first; sample < p.samples.end; sample++) {
        r.gate = gate_of(b, sample, plane);
        WITH_FUNCTION(b->op->norm2.activation, tally_run, r, tally_of(b, plane, sample, p.band));
        r.filtered += r.count;
        r.da += r.count;
        r.g += r.count;
    }
}

static void expect_for_unprojection(const block *b, const workspace *w, upcoming next)
{
    forget_errands(w);
    expect_narrow(w, b->op->dy.f32, b->op->project.out, next, next.piece.lines);
    expect_wide(b, w, b->filtered, b->stencil.out, next, next.piece.lines);
}

static void unproject_piece(const block *b, const workspace *w, int64_t number)
{
    const piece p = piece_at(b, number);
    const span rows = rows_of(b->stencil.out, p, p.lines);
    const view dy = by_rows(b->op->dy.f32 + rows.first * b->outputs, b->outputs);
    const view wide = slab_of(w, length(rows));

    for (int64_t slab = 0; slab < b->slabs; slab++) {
        const span planes = slab_at(b, slab);

        multiply_views(&(view_product){length(rows), length(planes) * LANES, b->outputs, dy,
                                       projection_of(b, b->projection, planes.first), .c = wide,
                                       .errands = w->errands});
        for (int64_t plane = planes.first; plane < planes.end; plane++)
            tally_plane(b, p, plane, vectors_at(wide, 0, plane - planes.first));
        expect_for_unprojection(b, w, slab_after(b, number, slab));
        if (b->op->project.dweight)
            multiply_views(&(view_product){b->outputs, length(planes) * LANES, length(rows), dy,
                                           wide, projection_of(b, w->dweights, planes.first),
                                           .transposes = true, .add = true, .errands = w->errands});
    }
}

/* What each position of a sample gets by way of the mean that the gate reads. */
static vector through_mean(const block *b, int64_t sample, int64_t plane)
{
    const float share = 1 / (float)(b->stencil.out.h * b->stencil.out.w);

    return b->op->gates ? share * load_channels(b, b->gradients.means, sample, plane) : splat(0);
}

static void differentiate_second_norm(const block *b, const workspace *w, int64_t plane)
{
    vector g = {0}, g_z = {0};

    (void)w;
    for (int64_t sample = 0; sample < b->samples; sample++) {
        const vector gate = gate_of(b, sample, plane), dmean = through_mean(b, sample, plane);

        for (int64_t band = 0; band < b->bands; band++) {
            const tally *t = tally_of(b, plane, sample, band);

            g += gate * t->g + dmean * t->slope;
            g_z += gate * t->g_z + dmean * t->slope_z;
        }
    }
    find_slope_and_offset(&b->op->norm2, plane, &b->norm2[plane], g, g_z);
}

/* ---- Unfilter ---- */

/* One plane of one band of one sample. */
typedef struct spot {
    piece piece;
    int64_t sample, plane;
} spot;

/* The gradient of `filtered`. With no gate the activation's slope is not needed, so `function` is
 * then RN_IDENTITY. */
INLINE void gradient_into_frame(int32_t function, const block *b, spot at, plane_lines frame)
{
    const stencil *s = &b->stencil;
    const int64_t width = s->out.w, pitch = s->out_pitch;
    const int64_t row = (at.sample - at.piece.samples.first) * s->out.h * width;
    const vector *z =
        vectors_at(stored(b, b->filtered, s->out, at.piece, frame.lines.first), row, at.plane);
    const vector *g = b->gradient + (z - b->filtered);
    const plane_norm norm = b->norm2[at.plane];
    const vector gate = norm.scale * gate_of(b, at.sample, at.plane);
    const vector dmean = norm.scale * through_mean(b, at.sample, at.plane);
    const vector slope = norm.scale * norm.slope, offset = norm.scale * norm.offset;

    for (int64_t line = 0; line < length(frame.lines); line++, frame.at += pitch)
        for (int64_t w = 0; w < width; w++, z++, g++) {
            fetch_far_ahead(z);
            fetch_far_ahead(g);
            frame.at[w] = *g * gate + (*z * slope + offset) +
                          through_slope(function, *z * norm.scale + norm.shift, dmean);
        }
}

INLINE void activate_with_slopes(int32_t function, const stencil *s, const plane_norm *norm,
                                 const vector *z, plane_lines frame, vector *slopes)
{
    const vector scale = norm->scale, shift = norm->shift;
    const int64_t width = s->in.w, pitch = s->in_pitch;

    for (int64_t line = 0; line < length(frame.lines); line++, frame.at += pitch)
        for (int64_t w = 0; w < width; w++, z++, slopes++) {
            const vector normalized = *z * scale + shift;

            fetch_far_ahead(z);
            frame.at[w] = activate(function, normalized);
            *slopes = through_slope(function, normalized, splat(1));
        }
}

/* Turns slopes into gradients, and returns their sum. */
static vector multiply_slopes(vector *slopes, const vector *da, int64_t count)
{
    vector sums[2] = {0};

    for (int64_t i = 0; i < count; i++) {
        const vector sum = sums[0] + (slopes[i] *= da[i]);

        sums[0] = sums[1];
        sums[1] = sum;
    }
    return sums[0] + sums[1];
}

static void unfilter_run(const block *b, const workspace *w, spot at, plane_lines dz, plane_lines x)
{
    unfilter_lines(&b->stencil, b->filter + at.plane * b->taps, w->dtaps + at.plane * b->taps, dz,
                   x, w->plane, NULL);
}

/* Writes the gradient of the first norm's output to `g`, which may be `expanded`. */
static void unfilter_expanded(const block *b, const workspace *w, spot at, plane_lines dz,
                              const vector *expanded, vector *g)
{
    const stencil *s = &b->stencil;
    const span lines = lines_beside(s, at.piece.lines);
    const int64_t step = most(1, RUN_POSITIONS / s->in.w);
    vector sum = {0};

    for (int64_t first = lines.first; first < lines.end; first += step) {
        const plane_lines a = {w->in_frame + s->margin, {first, least(first + step, lines.end)}};
        const int64_t row = (first - lines.first) * s->in.w;

        WITH_FUNCTION(b->op->norm1.activation, activate_with_slopes, s, &b->norm1[at.plane],
                      expanded + row, a, g + row);
        unfilter_run(b, w, at, dz, a);
        sum += multiply_slopes(g + row, w->plane, length(a.lines) * s->in.w);
    }
    w->g_sums[at.plane] += sum;
}

static void unfilter_input(const block *b, const workspace *w, spot at, plane_lines dz)
{
    const stencil *s = &b->stencil;
    const span lines = lines_beside(s, at.piece.lines);
    const int64_t step = most(1, RUN_POSITIONS / s->in.w), lanes = b->inputs - at.plane * LANES;

    for (int64_t first = lines.first; first < lines.end; first += step) {
        const plane_lines x = {w->in_frame + s->margin, {first, least(first + step, lines.end)}};
        const int64_t row = (at.sample * s->in.h + first) * s->in.w;

        gather_lines(x, s->in_pitch, s->in.w,
                     view_from(by_rows(b->op->x.f32, b->inputs), row, at.plane), lanes);
        unfilter_run(b, w, at, dz, x);
        if (b->op->dx.f32)
            scatter_plane(view_from(by_rows(b->op->dx.f32, b->inputs), row, at.plane), lanes,
                          w->plane, length(x.lines) * s->in.w, b->op->add_to_dx);
    }
}

static void unfilter_plane(const block *b, const workspace *w, spot at, const vector *expanded,
                           vector *g)
{
    const stencil *s = &b->stencil;
    const plane_lines dz = {w->out_frame + s->margin,
                            lines_over(s, lines_beside(s, at.piece.lines))};
    const int32_t function = b->op->gates ? b->op->norm2.activation : RN_IDENTITY;

    WITH_FUNCTION(function, gradient_into_frame, b, at, dz);
    if (b->op->expands)
        unfilter_expanded(b, w, at, dz, expanded, g);
    else
        unfilter_input(b, w, at, dz);
}

static void expect_for_unfilter(const block *b, const workspace *w, upcoming next)
{
    const stencil *s = &b->stencil;
    const span lines = lines_beside(s, next.piece.lines);

    forget_errands(w);
    expect_narrow(w, b->op->x.f32, rn_block_input(b->op), next, lines);
    expect_wide(b, w, b->filtered, s->out, next, lines_over(s, lines));
    expect_wide(b, w, b->gradient, s->out, next, lines_over(s, lines));
    if (b->keeps_expanded)
        expect_wide(b, w, b->expanded, s->in, next, lines);
    expect_narrow(w, b->op->dx.f32, rn_block_input(b->op), next, lines);
}

static void unfilter_piece(const block *b, const workspace *w, int64_t number)
{
    const piece p = piece_at(b, number);
    const span rows = rows_of(b->stencil.in, p, lines_beside(&b->stencil, p.lines));
    const int64_t each = length(rows) / length(p.samples);
    const view g = slab_of(w, length(rows));

    for (int64_t slab = 0; slab < b->slabs; slab++) {
        const span planes = slab_at(b, slab);
        const view expanded =
            b->keeps_expanded
                ? view_from(stored(b, b->expanded, b->stencil.in, p, 0), 0, planes.first)
                : g;

        if (b->op->expands && !b->keeps_expanded)
            expand_slab(b, w, rows, planes, expanded);
        for (int64_t i = 0; i < length(planes); i++)
            for (int64_t n = 0; n < length(p.samples); n++)
                unfilter_plane(b, w, (spot){p, p.samples.first + n, planes.first + i},
                               vectors_at(expanded, n * each, i), vectors_at(g, n * each, i));
        expect_for_unfilter(b, w, slab_after(b, number, slab));
        if (b->op->expands)
            contract_slab(b, w, rows, planes, g);
    }
}

static void deliver_taps(const block *b, const workspace *unused, int64_t plane)
{
    (void)unused;
    for (int worker = 0; worker < b->workers; worker++)
        add_to_transpose(workspace_of(b, worker).dtaps + plane * b->taps, b->op->filter.dweight,
                         b->channels, b->taps, plane);
}

void run_block_backward(const block *b)
{
    for_each(b, b->outputs, copy_projection);
    for_each(b, b->workers, clear_gradients);
    for_each(b, b->pieces, unproject_piece);
    if (b->op->project.dweight)
        for_each(b, b->outputs, deliver_projection);
    if (b->op->gates)
        differentiate_gate(b);
    for_each(b, b->planes, differentiate_second_norm);
    if (b->op->expands)
        prepare_contraction(b);
    for_each(b, b->workers, clear_gradients);
    for_each(b, b->pieces, unfilter_piece);
    if (b->op->filter.dweight)
        for_each(b, b->planes, deliver_taps);
    if (b->op->expands)
        finish_contraction(b);
}
