/* The forward sweeps of an inverted block. */
#include "block.h"

/* Writes gate * function(norm(z)) unless `to` is NULL, and adds the values to `sum`, ungated. */
INLINE void activate_run(int32_t function, const plane_norm *norm, const vector *z, int64_t count,
                         vector gate, vector *to, vector *sum)
{
    const vector scale = norm->scale, shift = norm->shift;
    vector total = {0};

    for (int64_t i = 0; i < count; i++) {
        const vector a = activate(function, z[i] * scale + shift);

        fetch_far_ahead(z + i);
        if (to)
            to[i] = a * gate;
        total += a;
    }
    if (sum)
        *sum = total;
}

/* ---- Filter ---- */

INLINE void activate_into_frame(int32_t function, const stencil *s, const plane_norm *norm,
                                const vector *z, plane_lines frame)
{
    const vector scale = norm->scale, shift = norm->shift;
    const int64_t width = s->in.w, pitch = s->in_pitch;

    for (int64_t line = 0; line < length(frame.lines); line++, z += width, frame.at += pitch)
        for (int64_t w = 0; w < width; w++)
            frame.at[w] = activate(function, z[w] * scale + shift);
}

/* The sums are measured from one of the values, so that the variance does not cancel away. */
static void store_and_measure(const block *b, const vector *z, int64_t count, vector *to, tally *t)
{
    const vector origin = z[count / 2];
    const bool streams = is_vast(b);
    vector sum = {0}, squares = {0};

    for (int64_t i = 0; i < count; i++) {
        const vector distance = z[i] - origin;

        sum += distance;
        squares += distance * distance;
        store_for_later(to + i, z[i], streams);
    }
    t->mean = origin + sum / (float)count;
    t->squares = squares - sum * sum / (float)count;
}

/* `expanded` is NULL if the block does not expand. */
static void filter_plane(const block *b, const workspace *w, piece p, int64_t sample, int64_t plane,
                         const vector *expanded)
{
    const stencil *s = &b->stencil;
    const plane_lines frame = {w->in_frame + s->margin, lines_under(s, p.lines)};
    const int64_t count = length(p.lines) * s->out.w;
    vector *filtered = vectors_at(stored(b, b->filtered, s->out, p, p.lines.first),
                                  (sample - p.samples.first) * count, plane);
    tally *t = tally_of(b, plane, sample, p.band);

    if (expanded)
        WITH_FUNCTION(b->op->norm1.activation, activate_into_frame, s, &b->norm1[plane], expanded,
                      frame);
    else
        gather_lines(frame, s->in_pitch, s->in.w,
                     view_from(by_rows(b->op->x.f32, b->inputs),
                               (sample * s->in.h + frame.lines.first) * s->in.w, plane),
                     b->inputs - plane * LANES);
    filter_lines(s, b->filter + plane * b->taps, frame, (plane_lines){w->plane, p.lines}, NULL);
    if (b->stores_activated)
        WITH_FUNCTION(b->op->norm2.activation, activate_run, &b->norm2[plane], w->plane, count,
                      splat(1), filtered, &t->a);
    else
        store_and_measure(b, w->plane, count, filtered, t);
}

static void filter_slab(const block *b, const workspace *w, piece p, span planes, span rows)
{
    const view expanded =
        b->keeps_expanded ? view_from(stored(b, b->expanded, b->stencil.in, p, 0), 0, planes.first)
                          : slab_of(w, length(rows));
    const int64_t each = length(rows) / length(p.samples);

    if (b->op->expands)
        expand_slab(b, w, rows, planes, expanded);
    for (int64_t i = 0; i < length(planes); i++)
        for (int64_t n = 0; n < length(p.samples); n++)
            filter_plane(b, w, p, p.samples.first + n, planes.first + i,
                         b->op->expands ? vectors_at(expanded, n * each, i) : NULL);
}

static void expect_for_filter(const block *b, const workspace *w, upcoming next)
{
    const span lines = lines_under(&b->stencil, next.piece.lines);

    forget_errands(w);
    expect_narrow(w, b->op->x.f32, rn_block_input(b->op), next, lines);
    if (b->keeps_expanded)
        expect_wide(b, w, b->expanded, b->stencil.in, next, lines);
}

/* Planes do not depend on one another here, so even one small sample divides between workers. */
static void filter_share(const block *b, const workspace *w, int64_t worker)
{
    const span mine = part_of(b->pieces * b->planes, worker, b->workers);

    clear_frames(w);
    for (int64_t number = mine.first / b->planes; number * b->planes < mine.end; number++) {
        const piece p = piece_at(b, number);
        const span rows = rows_of(b->stencil.in, p, lines_under(&b->stencil, p.lines));

        for (int64_t slab = 0; slab < b->slabs; slab++) {
            const span planes = {most(slab_at(b, slab).first, mine.first - number * b->planes),
                                 least(slab_at(b, slab).end, mine.end - number * b->planes)};

            expect_for_filter(b, w, slab_after(b, number, slab));
            if (length(planes) > 0)
                filter_slab(b, w, p, planes, rows);
        }
    }
}

static void prepare_filter(const block *b, const workspace *w, int64_t plane)
{
    (void)w;
    plane_of_transpose(b->filter + plane * b->taps, b->op->filter.weight.f32, b->channels, b->taps,
                       plane);
    if (!b->op->norm2.training)
        b->norm2[plane] = norm_by_history(&b->op->norm2, plane);
}

/* The part of all positions that one tally of this band covers. */
static float share_of(const block *b, int64_t band)
{
    const int64_t height = b->stencil.out.h;

    return (float)length(part_of(height, band, b->bands)) / (float)(b->samples * height);
}

static void settle_second_norm(const block *b, const workspace *w, int64_t plane)
{
    const vector origin = tally_of(b, plane, 0, 0)->mean;
    vector mean = {0}, between = {0}, within = {0};

    (void)w;
    for (int64_t band = 0; band < b->bands; band++) {
        const float share = share_of(b, band);

        for (int64_t sample = 0; sample < b->samples; sample++) {
            const tally *t = tally_of(b, plane, sample, band);
            const vector distance = t->mean - origin;

            mean += share * distance;
            between += share * distance * distance;
            within += t->squares;
        }
    }
    b->norm2[plane] =
        norm_by_batch(&b->op->norm2, plane, origin + mean,
                      within / (float)rn_positions(b->stencil.out) + (between - mean * mean));
}

/* ---- Pool ---- */

static void pool_plane(const block *b, const workspace *w, int64_t number)
{
    const piece p = piece_at(b, number / b->planes);
    const int64_t plane = number % b->planes, count = length(p.lines) * b->stencil.out.w;
    const vector *z =
        vectors_at(stored(b, b->filtered, b->stencil.out, p, p.lines.first), 0, plane);

    (void)w;
    for (int64_t sample = p.samples.first; sample < p.samples.end; sample++, z += count)
        WITH_FUNCTION(b->op->norm2.activation, activate_run, &b->norm2[plane], z, count, splat(1),
                      NULL, &tally_of(b, plane, sample, p.band)->a);
}

/* ---- Project ---- */

static void prepare_projection(const block *b, const workspace *w, int64_t plane)
{
    (void)w;
    plane_of_transpose(b->projection + plane * b->channels, b->op->project.weight.f32, b->outputs,
                       b->channels, plane);
}

/* Some rows of one plane of a piece, counted from the piece's first. */
static void gate_rows(const block *b, piece p, span rows, int64_t plane, const vector *z,
                      vector *to)
{
    const int64_t each = length(p.lines) * b->stencil.out.w;
    const plane_norm unchanged = {.scale = splat(1)};
    const plane_norm *norm = b->stores_activated ? &unchanged : &b->norm2[plane];
    const int32_t function = b->stores_activated ? RN_IDENTITY : b->op->norm2.activation;

    for (int64_t n = rows.first / each; n * each < rows.end; n++) {
        const int64_t first = most(rows.first, n * each) - rows.first;
        const int64_t end = least(rows.end, (n + 1) * each) - rows.first;
        const vector gate = gate_of(b, p.samples.first + n, plane);

        WITH_FUNCTION(function, activate_run, norm, z + first, end - first, gate, to + first, NULL);
    }
}

/* Where pieces are too few to go round, each is cut into parts. */
static int64_t parts_of_a_piece(const block *b)
{
    return parts_for(b->pieces, 1, b->workers, b->workers);
}

static void expect_for_projection(const block *b, const workspace *w, upcoming next)
{
    forget_errands(w);
    expect_wide(b, w, b->filtered, b->stencil.out, next, next.piece.lines);
    expect_narrow(w, b->op->y.f32, b->op->project.out, next, next.piece.lines);
}

static void project_part(const block *b, const workspace *w, int64_t number)
{
    const int64_t parts = parts_of_a_piece(b);
    const piece p = piece_at(b, number / parts);
    const span whole = rows_of(b->stencil.out, p, p.lines);
    const span rows = part_of(length(whole), number % parts, parts);
    const view filtered =
        view_from(stored(b, b->filtered, b->stencil.out, p, p.lines.first), rows.first, 0);
    const view y = view_from(by_rows(b->op->y.f32, b->outputs), whole.first + rows.first, 0);
    const view gated = slab_of(w, length(rows));

    for (int64_t slab = 0; slab < b->slabs; slab++) {
        const span planes = slab_at(b, slab);

        for (int64_t plane = planes.first; plane < planes.end; plane++)
            gate_rows(b, p, rows, plane, vectors_at(filtered, 0, plane),
                      vectors_at(gated, 0, plane - planes.first));
        if (parts == 1)
            expect_for_projection(b, w, slab_after(b, number, slab));
        multiply_views(&(view_product){
            length(rows), b->outputs, channels_in(b, planes), gated,
            view_from(by_planes(b->projection, b->channels), planes.first * LANES, 0), y,
            .add = slab > 0, .errands = w->errands});
    }
}

void run_block_forward(const block *b)
{
    if (b->op->expands)
        prepare_expansion(b);
    for_each(b, b->planes, prepare_filter);
    for_each(b, b->workers, filter_share);
    if (b->op->norm2.training)
        for_each(b, b->planes, settle_second_norm);
    if (b->op->gates && !b->stores_activated)
        for_each(b, b->pieces * b->planes, pool_plane);
    if (b->op->gates)
        open_gate(b);
    for_each(b, planes_in(b->outputs), prepare_projection);
    for_each(b, b->pieces * parts_of_a_piece(b), project_part);
}
