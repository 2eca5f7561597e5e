/* Cuts an inverted block into pieces, and lays out its memory. */
#include "block.h"

#include <string.h>

enum {
    BAND_POSITIONS = 1700, /* a slab of so many fills a quarter of the second-level cache */
    GROUP_POSITIONS =
        256, /* with far fewer, fetching the weights would take longer than using them */
    THIN_SLAB = 48,
    THICK_SLAB = 96, /* channels */
    SHALLOW = 48,    /* with so few inputs, the expansion is made again rather than kept */
};

static void cut_into_pieces(block *b)
{
    const rn_extent in = b->stencil.in;
    const int64_t area = in.h * in.w;
    const int64_t largest = most(1, GROUP_POSITIONS / area);
    const int64_t groups = round_up(divide_up(b->samples, largest), b->workers);

    b->group = divide_up(most(1, b->samples), most(1, groups));
    b->bands = least(b->stencil.out.h, divide_up(area, BAND_POSITIONS));
    b->pieces = divide_up(b->samples, b->group) * b->bands;
    b->slabs = divide_up(b->channels, area > GROUP_POSITIONS ? THIN_SLAB : THICK_SLAB);
}

static workspace carve_workspace(const block *b, carver *room)
{
    const stencil *s = &b->stencil;
    const int64_t out_lines = divide_up(s->out.h, b->bands);
    const int64_t in_lines = least(s->in.h, out_lines * s->stride + s->side);
    const int64_t rows = b->group * in_lines * s->in.w, inputs = b->op->expands ? b->inputs : 0;
    const bool learns = b->op->backward_follows;
    workspace w;

    CARVE(room, w.slab, (rows | 1) * divide_up(b->planes, b->slabs));
    CARVE(room, w.in_frame, frame_size(s, in_lines, s->in_pitch));
    CARVE(room, w.out_frame, frame_size(s, out_lines + s->side, s->out_pitch));
    CARVE(room, w.plane, in_lines * s->in.w + OVERHANG);
    CARVE(room, w.centred, NARROW_RUN * b->narrow_width);
    CARVE(room, w.moments, (inputs + 1) * b->narrow_width);
    CARVE(room, w.dweights, learns * b->planes * most(inputs, b->outputs));
    CARVE(room, w.dtaps, learns * b->planes * b->taps);
    CARVE(room, w.g_sums, learns * b->planes);
    CARVE(room, w.errands, 1);
    return w;
}

workspace workspace_of(const block *b, int worker)
{
    return carve_workspace(b, &(carver){b->workspaces + (size_t)worker * b->workspace_bytes, 0});
}

void clear_frames(const workspace *w)
{
    memset(w->in_frame, 0, (size_t)(w->plane - w->in_frame) * sizeof(vector));
}

static void carve_gate_values(const block *b, carver *room, gate_values *values)
{
    const int64_t wide = rn_volume(b->op->squeeze.in), narrow = rn_volume(b->op->squeeze.out);

    CARVE(room, values->means, wide);
    CARVE(room, values->squeezed, narrow);
    CARVE(room, values->hidden, narrow);
    CARVE(room, values->excited, wide);
    CARVE(room, values->gate, wide);
}

static size_t carve_saved(block *b)
{
    const int64_t inputs = b->op->expands ? b->inputs : 0;
    carver room = {b->op->saved, 0};

    CARVE(&room, b->filtered, rn_positions(b->stencil.out) * b->planes);
    CARVE(&room, b->expanded, b->keeps_expanded * rn_positions(b->stencil.in) * b->planes);
    CARVE(&room, b->norm1, b->planes);
    CARVE(&room, b->norm2, b->planes);
    CARVE(&room, b->expansion, b->planes * inputs);
    CARVE(&room, b->filter, b->planes * b->taps);
    CARVE(&room, b->centre, b->narrow_width);
    CARVE(&room, b->moments, (inputs + 1) * b->narrow_width);
    CARVE(&room, b->covariances, b->op->norm1.training * b->planes * inputs);
    carve_gate_values(b, &room, &b->values);
    return room.used;
}

static size_t carve_scratch(block *b, bool backward)
{
    carver room = {b->op->scratch, 0}, one_workspace = {0};

    carve_workspace(b, &one_workspace);
    b->workspace_bytes = one_workspace.used;
    b->workspaces = carve(&room, b->workers, b->workspace_bytes);
    CARVE(&room, b->tallies, b->planes * b->samples * b->bands);
    CARVE(&room, b->projection, b->planes * LANES * planes_in(b->outputs));
    if (backward) {
        CARVE(&room, b->gradient, rn_positions(b->stencil.out) * b->planes);
        CARVE(&room, b->contraction, b->planes * b->narrow_width);
        CARVE(&room, b->correction, (b->inputs + 1) * planes_in(b->narrow_width));
        carve_gate_values(b, &room, &b->gradients);
    }
    b->gate_scratch = carve(&room, b->op->gates, gate_scratch_bytes(b, backward));
    return room.used;
}

static block block_of(rn_backend *backend, const rn_inverted_block *op)
{
    const rn_extent in = rn_block_input(op);
    block b = {.op = op,
               .backend = backend,
               .workers = backend->threads,
               .stencil = stencil_of(&op->filter),
               .samples = in.n,
               .inputs = in.c,
               .channels = op->filter.in.c,
               .outputs = op->project.out.c,
               .planes = planes_in(op->filter.in.c),
               .taps = rn_taps(&op->filter.window),
               .narrow_width = op->expands ? round_up(in.c, LANES) : 0,
               .stores_activated = !op->backward_follows && !op->norm2.training};

    cut_into_pieces(&b);
    b.keeps_expanded = op->expands && op->backward_follows && b.inputs > SHALLOW && b.bands == 1;
    return b;
}

void for_each(const block *b, int64_t count, block_step *step)
{
    EACH_WORKER(worker, b->workers) {
        const workspace w = workspace_of(b, worker);
        const span mine = part_of(count, worker, b->workers);

        forget_errands(&w);
        for (int64_t number = mine.first; number < mine.end; number++)
            step(b, &w, number);
        finish_streaming();
    }
}

static bool accepts(rn_backend *backend, const void *arguments)
{
    const rn_inverted_block *op = arguments;

    (void)backend;
    return is_stencil(&op->filter) && op->filter.in.t == 1;
}

/* In inference no sample depends on another. Large images then go through the whole block a few at
 * a time, so that `filtered` stays in the cache too. */
static int64_t samples_at_once(const rn_backend *backend, const rn_inverted_block *op)
{
    const rn_extent out = op->filter.out;
    const bool is_whole = op->backward_follows || op->norm1.training || op->norm2.training ||
                          op->filter.in.h * op->filter.in.w <= GROUP_POSITIONS;

    return is_whole ? out.n : least(out.n, backend->threads);
}

static rn_inverted_block with_samples(const rn_inverted_block *whole, int64_t count)
{
    rn_inverted_block op = *whole;
    rn_conv *convs[] = {&op.expand, &op.filter, &op.squeeze, &op.excite, &op.project};

    for (size_t i = 0; i < sizeof convs / sizeof(rn_conv *); i++)
        convs[i]->in.n = convs[i]->out.n = count;
    return op;
}

static rn_room room(rn_backend *backend, const void *whole)
{
    const rn_inverted_block op = with_samples(whole, samples_at_once(backend, whole));
    block b = block_of(backend, &op);

    return (rn_room){carve_saved(&b), carve_scratch(&b, false), carve_scratch(&b, true)};
}

static void forward(rn_backend *backend, const void *arguments)
{
    const rn_inverted_block *whole = arguments;
    const int64_t samples = whole->filter.in.n, step = samples_at_once(backend, whole);

    for (int64_t first = 0; first < samples; first += step) {
        rn_inverted_block op = with_samples(whole, least(step, samples - first));

        op.x.f32 += first * (rn_volume(rn_block_input(whole)) / samples);
        op.y.f32 += first * (rn_volume(whole->project.out) / samples);
        block b = block_of(backend, &op);

        carve_saved(&b);
        carve_scratch(&b, false);
        run_block_forward(&b);
    }
}

static void backward(rn_backend *backend, const void *op)
{
    block b = block_of(backend, op);

    carve_saved(&b);
    carve_scratch(&b, true);
    run_block_backward(&b);
}

RN_KERNEL(inverted_block, RN_F32, .accepts = accepts, .room = room, .forward = forward,
          .backward = backward);
