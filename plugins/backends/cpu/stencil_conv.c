/* A depthwise convolution by itself. A task is one plane of a band of lines of one image, which is
 * copied into a frame, filtered there, and copied out. */
#include "stencil.h"

#include <string.h>

enum { BAND_POSITIONS = 800 };

typedef struct job {
    const rn_conv *op;
    stencil stencil;
    int64_t planes, taps, bands, tasks;
} job;

/* Each worker has its own. */
typedef struct workspace {
    vector *taps, *dtaps, *dbias; /* plane after plane */
    vector *x, *dy, *result;
    size_t bytes;
} workspace;

typedef struct task {
    int64_t image, plane, lanes;
    span lines; /* of the output */
} task;

static job job_of(const rn_conv *op)
{
    const int64_t planes = planes_in(op->in.c);
    const int64_t bands = least(op->out.h, divide_up(op->in.h * op->in.w, BAND_POSITIONS));

    return (job){op,     stencil_of(op),
                 planes, rn_taps(&op->window),
                 bands,  op->in.n * op->in.t * bands * planes};
}

static workspace workspace_at(const job *j, void *memory)
{
    const stencil *s = &j->stencil;
    const int64_t lines = divide_up(s->out.h, j->bands);
    carver room = {memory, 0};
    workspace w;

    CARVE(&room, w.taps, j->planes * j->taps);
    CARVE(&room, w.dtaps, j->planes * j->taps);
    CARVE(&room, w.dbias, j->planes);
    CARVE(&room, w.x, frame_size(s, lines * s->stride + s->side, s->in_pitch));
    CARVE(&room, w.dy, frame_size(s, lines + s->side, s->out_pitch));
    CARVE(&room, w.result, lines * s->stride * s->in.w + OVERHANG);
    w.bytes = room.used;
    return w;
}

static workspace workspace_of(const job *j, int worker)
{
    return workspace_at(j, (char *)j->op->scratch + (size_t)worker * workspace_at(j, NULL).bytes);
}

static workspace prepare_workspace(const job *j, int worker)
{
    const workspace w = workspace_of(j, worker);

    memset(w.taps, 0, w.bytes);
    for (int64_t plane = 0; plane < j->planes; plane++)
        plane_of_transpose(w.taps + plane * j->taps, j->op->weight.f32, j->op->in.c, j->taps,
                           plane);
    return w;
}

static task task_at(const job *j, int64_t number)
{
    const int64_t plane = number % j->planes, band = number / j->planes;

    return (task){band / j->bands, plane, j->op->in.c - plane * LANES,
                  part_of(j->op->out.h, band % j->bands, j->bands)};
}

static view lines_of(const float *tensor, rn_extent e, task t, span lines)
{
    return view_from(by_rows(tensor, e.c), (t.image * e.h + lines.first) * e.w, t.plane);
}

static void filter_task(const job *j, const workspace *w, task t, task next)
{
    const rn_conv *op = j->op;
    const stencil *s = &j->stencil;
    const plane_lines x = {w->x + s->margin, lines_under(s, t.lines)};
    const int64_t count = length(t.lines) * op->out.w;
    const vector bias = op->bias ? load_some(op->bias + t.plane * LANES, t.lanes) : splat(0);
    const view y = lines_of(op->y.f32, op->out, t, t.lines);
    const next_planes ahead = {{lines_of(op->x.f32, op->in, next, lines_under(s, next.lines)),
                                lines_of(op->y.f32, op->out, next, next.lines)}};

    gather_lines(x, s->in_pitch, op->in.w, lines_of(op->x.f32, op->in, t, x.lines), t.lanes);
    filter_lines(s, w->taps + t.plane * j->taps, x, (plane_lines){w->result, t.lines}, &ahead);
    for (int64_t i = 0; i < count; i++)
        store_some(y.at + i * y.row, w->result[i] + bias, t.lanes);
}

static vector sum_of_lines(const stencil *s, plane_lines dy, span lines)
{
    vector sum = {0};

    for (int64_t line = lines.first; line < lines.end; line++) {
        vector of_line = {0};

        for (int64_t w = 0; w < s->out.w; w++)
            of_line += dy.at[(line - dy.lines.first) * s->out_pitch + w];
        sum += of_line;
    }
    return sum;
}

static void unfilter_task(const job *j, const workspace *w, task t, task next)
{
    const rn_conv *op = j->op;
    const stencil *s = &j->stencil;
    const plane_lines x = {w->x + s->margin, lines_beside(s, t.lines)};
    const plane_lines dy = {w->dy + s->margin, lines_over(s, x.lines)};
    const span beside_next = lines_beside(s, next.lines);
    const next_planes ahead = {
        {lines_of(op->dy.f32, op->out, next, lines_over(s, beside_next)),
         lines_of(op->x.f32, op->in, next, beside_next),
         lines_of(op->dx.f32 ? op->dx.f32 : op->x.f32, op->in, next, beside_next)}};

    gather_lines(dy, s->out_pitch, op->out.w, lines_of(op->dy.f32, op->out, t, dy.lines), t.lanes);
    if (op->dweight)
        gather_lines(x, s->in_pitch, op->in.w, lines_of(op->x.f32, op->in, t, x.lines), t.lanes);
    if (op->dbias)
        w->dbias[t.plane] += sum_of_lines(s, dy, t.lines);
    unfilter_lines(s, w->taps + t.plane * j->taps, w->dtaps + t.plane * j->taps, dy, x, w->result,
                   &ahead);
    if (op->dx.f32)
        scatter_plane(lines_of(op->dx.f32, op->in, t, x.lines), t.lanes, w->result,
                      length(x.lines) * op->in.w, op->add_to_dx);
}

static void run_tasks(const job *j, void (*run)(const job *, const workspace *, task, task next),
                      int workers)
{
    EACH_WORKER(worker, workers) {
        const workspace w = prepare_workspace(j, worker);
        const span mine = part_of(j->tasks, worker, workers);

        for (int64_t number = mine.first; number < mine.end; number++)
            run(j, &w, task_at(j, number), task_at(j, least(number + 1, mine.end - 1)));
    }
}

static void forward(rn_backend *backend, const void *op)
{
    const job j = job_of(op);

    run_tasks(&j, filter_task, backend->threads);
}

static void backward(rn_backend *backend, const void *arguments)
{
    const rn_conv *op = arguments;
    const job j = job_of(op);

    run_tasks(&j, unfilter_task, backend->threads);
    for (int worker = 0; worker < backend->threads; worker++) {
        const workspace w = workspace_of(&j, worker);

        for (int64_t plane = 0; op->dweight && plane < j.planes; plane++)
            add_to_transpose(w.dtaps + plane * j.taps, op->dweight, op->in.c, j.taps, plane);
        for (int64_t plane = 0; op->dbias && plane < j.planes; plane++)
            add_some(op->dbias + plane * LANES, w.dbias[plane], op->in.c - plane * LANES);
    }
}

static bool accepts(rn_backend *backend, const void *op)
{
    (void)backend;
    return is_stencil(op);
}

static rn_room room(rn_backend *backend, const void *op)
{
    const job j = job_of(op);
    const size_t bytes = (size_t)backend->threads * workspace_at(&j, NULL).bytes;

    return (rn_room){.forward_scratch = bytes, .backward_scratch = bytes};
}

RN_KERNEL(conv, RN_F32, .preference = 1, .accepts = accepts, .room = room, .forward = forward,
          .backward = backward);
