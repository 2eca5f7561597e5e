/* A block's expansion and first norm, with no sweep of their own over the wide tensor.
 *
 * A norm needs sums over the whole batch before it can give any result, in both directions. But its
 * input z = x W is linear in the narrow x, so those sums follow from the moments S = x'x and s, the
 * sum of x's rows. For the channel whose weights are w:
 *
 *   the sum of z is s w, and the sum of its squares is w' S w;
 *   the sum of g z is w' (x'g), and x'g is wanted anyway, for the weights' gradient.
 *
 * In dz = scale * (g + slope * z + offset), only g goes through the wide products. The other two
 * terms add scale * (slope * S w + offset * s) to dw. To dx they add x C + c, where the correction
 * C sums scale * slope * w w' over the channels, and its last row c sums scale * offset * w.
 *
 * The moments are measured from a centre near the mean of x, so that no variance cancels away. */
#include "block.h"

#include <string.h>

enum { CENTRE_SAMPLES = 32, MOMENT_STRIP = 48 /* columns */ };

static void find_centre(const block *b)
{
    const int64_t rows = rn_positions(b->stencil.in), samples = least(rows, CENTRE_SAMPLES);

    memset(b->centre, 0, (size_t)b->narrow_width * sizeof *b->centre);
    for (int64_t i = 0; i < samples; i++) {
        /* The multiplier is a prime, so that they do not all fall on one place of their images. */
        const float *x = b->op->x.f32 + (i * rows / samples + i * 37) % rows * b->inputs;

        for (int64_t c = 0; c < b->inputs; c += LANES)
            add_some(b->centre + c, load_some(x + c, b->inputs - c) / (float)samples, LANES);
    }
}

static void load_centred(const block *b, const workspace *w, span rows)
{
    const int64_t inputs = b->inputs;
    const float *x = b->op->x.f32 + rows.first * inputs, *centre = b->centre;
    float *to = w->centred;

    for (int64_t row = rows.first; row < rows.end; row++, x += inputs)
        for (int64_t c = 0; c < inputs; c += LANES, to += LANES)
            store(to, stream_some(x + c, inputs - c) - load(centre + c));
}

static view narrow_of(const block *b, const float *rows)
{
    return by_rows(rows, b->narrow_width);
}

static view x_from(const block *b, int64_t row)
{
    return by_rows(b->op->x.f32 + row * b->inputs, b->inputs);
}

static span run_at(const block *b, int64_t number)
{
    const piece p = piece_at(b, number);

    return rows_of(b->stencil.in, p, lines_beside(&b->stencil, p.lines));
}

static void expect_next_run(const block *b, const workspace *w, const float *tensor, span run)
{
    fetch_later(w->errands, tensor + run.end * b->inputs,
                least(NARROW_RUN, rn_positions(b->stencil.in) - run.end) * b->inputs);
}

static void clear_moments(const block *b, const workspace *w, int64_t worker)
{
    (void)worker;
    memset(w->moments, 0, (size_t)((b->inputs + 1) * b->narrow_width) * sizeof(float));
}

/* The products are symmetric, so each strip of columns is summed only down to the diagonal. */
static void add_centred_moments(const block *b, const workspace *w, int64_t rows)
{
    static const float one = 1;
    const view x = narrow_of(b, w->centred), moments = narrow_of(b, w->moments);

    for (int64_t first = 0; first < b->narrow_width; first += MOMENT_STRIP) {
        const int64_t end = least(first + MOMENT_STRIP, b->narrow_width);

        multiply_views(&(view_product){least(end, b->inputs), end - first, rows, x,
                                       view_from(x, 0, first / LANES),
                                       view_from(moments, 0, first / LANES), .transposes = true,
                                       .add = true, .errands = w->errands});
    }
    multiply_views(&(view_product){1, b->narrow_width, rows, by_rows(&one, 0), x,
                                   view_from(moments, b->inputs, 0), .transposes = true,
                                   .add = true, .errands = w->errands});
}

static void add_moments(const block *b, const workspace *w, int64_t number)
{
    const span rows = run_at(b, number);

    for (int64_t first = rows.first; first < rows.end; first += NARROW_RUN) {
        const span run = {first, least(first + NARROW_RUN, rows.end)};

        load_centred(b, w, run);
        forget_errands(w);
        expect_next_run(b, w, b->op->x.f32, run);
        add_centred_moments(b, w, length(run));
    }
}

static void find_moments(const block *b)
{
    const int64_t size = (b->inputs + 1) * b->narrow_width;

    for_each(b, b->workers, clear_moments);
    for_each(b, b->pieces, add_moments);
    for (int worker = 0; worker < b->workers; worker++)
        scatter_plane(by_rows(b->moments, LANES), LANES, (vector *)workspace_of(b, worker).moments,
                      size / LANES, worker > 0);
    for (int64_t row = MOMENT_STRIP; row < b->inputs; row++)
        for (int64_t column = 0; column < row - row % MOMENT_STRIP; column++)
            b->moments[row * b->narrow_width + column] = b->moments[column * b->narrow_width + row];
}

static view expansion_of(const block *b, const vector *planes, int64_t first)
{
    return by_planes(planes + first * b->inputs, b->inputs);
}

/* Also turns S w into the sum of x * (z - mean), which does not depend on the centre. */
static plane_norm norm_from_moments(const block *b, int64_t plane)
{
    const vector *weights = b->expansion + plane * b->inputs;
    vector *covariances = b->covariances + plane * b->inputs;
    const float *sums = b->moments + b->inputs * b->narrow_width;
    const float share = 1 / (float)rn_positions(b->stencil.in);
    vector origin = {0}, sum = {0}, squares = {0};

    for (int64_t i = 0; i < b->inputs; i++) {
        origin += weights[i] * b->centre[i];
        sum += weights[i] * sums[i];
        squares += weights[i] * covariances[i];
    }
    const vector mean = sum * share;

    for (int64_t i = 0; i < b->inputs; i++)
        covariances[i] -= mean * sums[i];
    return norm_by_batch(&b->op->norm1, plane, origin + mean, squares * share - mean * mean);
}

static void prepare_slab(const block *b, const workspace *w, int64_t slab)
{
    const rn_batch_norm *norm = &b->op->norm1;
    const span planes = slab_at(b, slab);

    (void)w;
    for (int64_t plane = planes.first; plane < planes.end; plane++)
        plane_of_transpose(b->expansion + plane * b->inputs, b->op->expand.weight.f32, b->channels,
                           b->inputs, plane);
    if (norm->training)
        multiply_views(&(view_product){b->inputs, length(planes) * LANES, b->inputs,
                                       narrow_of(b, b->moments),
                                       expansion_of(b, b->expansion, planes.first),
                                       .c = expansion_of(b, b->covariances, planes.first)});
    for (int64_t plane = planes.first; plane < planes.end; plane++)
        b->norm1[plane] =
            norm->training ? norm_from_moments(b, plane) : norm_by_history(norm, plane);
}

void prepare_expansion(const block *b)
{

    if (b->op->norm1.training) {
        find_centre(b);
        find_moments(b);
    }
    for_each(b, b->slabs, prepare_slab);
}

void expand_slab(const block *b, const workspace *w, span rows, span planes, view to)
{
    multiply_views(&(view_product){
        length(rows), length(planes) * LANES, b->inputs, x_from(b, rows.first),
        expansion_of(b, b->expansion, planes.first), .c = to, .errands = w->errands});
}

/* ---- The backward pass ---- */

static view contraction_of(const block *b, int64_t plane)
{
    return view_from(by_planes(b->contraction, b->planes * LANES), plane * LANES, 0);
}

static void scale_weights(const block *b, const workspace *w, int64_t plane)
{
    const view to = contraction_of(b, plane);
    const float *weights = b->op->expand.weight.f32 + plane * LANES * b->inputs;

    (void)w;
    for (int64_t row = 0; row < channels_in(b, (span){plane, plane + 1});
         row++, weights += b->inputs)
        for (int64_t c = 0; c < b->inputs; c += LANES)
            *vectors_at(to, row, c / LANES) =
                b->norm1[plane].scale[row] * stream_some(weights + c, b->inputs - c);
}

void prepare_contraction(const block *b)
{
    if (b->op->dx.f32)
        for_each(b, b->planes, scale_weights);
}

static view dx_from(const block *b, int64_t row)
{
    return by_rows(b->op->dx.f32 + row * b->inputs, b->inputs);
}

void contract_slab(const block *b, const workspace *w, span rows, span planes, view g)
{
    multiply_views(&(view_product){b->inputs, length(planes) * LANES, length(rows),
                                   x_from(b, rows.first), g,
                                   expansion_of(b, w->dweights, planes.first), .transposes = true,
                                   .add = true, .errands = w->errands});
    if (b->op->dx.f32)
        multiply_views(&(view_product){length(rows), b->inputs, channels_in(b, planes), g,
                                       contraction_of(b, planes.first), dx_from(b, rows.first),
                                       .add = planes.first > 0 || b->op->add_to_dx,
                                       .errands = w->errands});
}

/* Leaves slope * w where the first worker had x'g, for the correction. */
static void finish_plane(const block *b, const workspace *unused, int64_t plane)
{
    const workspace first = workspace_of(b, 0);
    const int64_t inputs = b->inputs;
    const vector *weights = b->expansion + plane * inputs;
    const float *sums = b->moments + inputs * b->narrow_width;
    const float share = 1 / (float)rn_positions(b->stencil.in);
    vector *dweights = first.dweights + plane * inputs, g = first.g_sums[plane], g_z = {0};
    plane_norm *norm = &b->norm1[plane];

    (void)unused;
    for (int worker = 1; worker < b->workers; worker++) {
        const workspace other = workspace_of(b, worker);

        g += other.g_sums[plane];
        for (int64_t i = 0; i < inputs; i++)
            dweights[i] += other.dweights[plane * inputs + i];
    }
    for (int64_t i = 0; i < inputs; i++)
        g_z += weights[i] * dweights[i];
    find_slope_and_offset(&b->op->norm1, plane, norm, g, g_z - norm->mean * g);
    for (int64_t i = 0; i < inputs; i++) {
        if (b->op->norm1.training)
            dweights[i] += norm->slope * b->covariances[plane * inputs + i] -
                           g * (b->centre[i] + share * sums[i]);
        dweights[i] *= norm->scale;
    }
    if (b->op->expand.dweight)
        add_to_transpose(dweights, b->op->expand.dweight, b->channels, inputs, plane);
    for (int64_t i = 0; i < inputs; i++)
        dweights[i] = norm->slope * weights[i];
}

static view correction_of(const block *b, int64_t row)
{
    return view_from(by_planes(b->correction, b->inputs + 1), row, 0);
}

/* A share of the rows for each worker; the first also has the last row. */
static void find_correction(const block *b, const workspace *w, int64_t worker)
{
    const view sloped = expansion_of(b, workspace_of(b, 0).dweights, 0);
    const view offsets = {(float *)&b->norm1->offset, 0, sizeof(plane_norm) / sizeof(float)};
    const span rows = part_of(b->inputs, worker, b->workers);

    (void)w;
    multiply_views(&(view_product){length(rows), b->narrow_width, b->channels,
                                   view_from(sloped, rows.first, 0), contraction_of(b, 0),
                                   .c = correction_of(b, rows.first)});
    if (worker == 0)
        multiply_views(&(view_product){1, b->narrow_width, b->channels, offsets,
                                       contraction_of(b, 0), .c = correction_of(b, b->inputs)});
}

static void correct_dx(const block *b, const workspace *w, int64_t number)
{
    const span rows = run_at(b, number);
    const int64_t inputs = b->inputs;
    const view constant = correction_of(b, inputs);

    for (int64_t first = rows.first; first < rows.end; first += NARROW_RUN) {
        const span run = {first, least(first + NARROW_RUN, rows.end)};
        float *dx = dx_from(b, first).at;

        for (int64_t row = run.first; row < run.end; row++, dx += inputs)
            for (int64_t c = 0; c < inputs; c += LANES)
                store_some(dx + c,
                           stream_some(dx + c, inputs - c) + *vectors_at(constant, 0, c / LANES),
                           inputs - c);
        forget_errands(w);
        expect_next_run(b, w, b->op->x.f32, run);
        expect_next_run(b, w, b->op->dx.f32, run);
        multiply_views(&(view_product){length(run), inputs, inputs, x_from(b, first),
                                       correction_of(b, 0), dx_from(b, first), .add = true,
                                       .errands = w->errands});
    }
}

void finish_contraction(const block *b)
{
    for_each(b, b->planes, finish_plane);
    if (!b->op->dx.f32 || !b->op->norm1.training)
        return;
    for_each(b, b->workers, find_correction);
    for_each(b, b->pieces, correct_dx);
}
