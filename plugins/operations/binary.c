#include "binary.h"

#include "trial/trial.h"

#include <string.h>

static rn_operands operands(void *arguments)
{
    rn_binary *op = arguments;

    return (rn_operands){.items = {
                             {"a", RN_INPUT, &op->a, rn_volume(op->of_a), &op->da,
                              .kept = op->multiplies, .adds = &op->add_to_da},
                             {"b", op->learns_b ? RN_WEIGHT : RN_INPUT, &op->b, rn_volume(op->of_b),
                              &op->db, .kept = op->multiplies, .adds = &op->add_to_db},
                             {"y", RN_OUTPUT, &op->y, rn_volume(op->out), .gradient = &op->dy},
                             {"scratch", RN_SCRATCH, .field = &op->scratch},
                         }};
}

/* The scratch memory holds one gradient's sums, as doubles. */
static rn_room room(rn_backend *backend, const void *arguments)
{
    (void)backend;
    return (rn_room){.backward_scratch =
                         (size_t)rn_volume(((const rn_binary *)arguments)->out) * sizeof(double)};
}

/* The element of an operand that output `i` is made from. */
static int64_t index_in(rn_extent of, rn_extent out, int64_t i)
{
    const int64_t position = i / out.c, row = position / out.w, frame = row / out.h;
    const int64_t n = frame / out.t % of.n, t = frame % out.t % of.t, h = row % out.h % of.h;

    return (((n * of.t + t) * of.h + h) * of.w + position % out.w % of.w) * of.c + i % out.c % of.c;
}

static void forward(rn_backend *backend, const void *arguments)
{
    const rn_binary *op = arguments;

    (void)backend;
    for (int64_t i = 0; i < rn_volume(op->out); i++) {
        const float a = op->a.f32 ? op->a.f32[index_in(op->of_a, op->out, i)] : 0;
        const float b = op->b.f32[index_in(op->of_b, op->out, i)];

        op->y.f32[i] = op->multiplies ? a * b : a + b;
    }
}

static void send_back(const rn_binary *op, float *gradient, rn_extent of, bool add,
                      const float *other, rn_extent of_other)
{
    double *sums = memset(op->scratch, 0, (size_t)rn_volume(of) * sizeof *sums);

    for (int64_t i = 0; i < rn_volume(op->out); i++)
        sums[index_in(of, op->out, i)] +=
            (double)op->dy.f32[i] * (op->multiplies ? other[index_in(of_other, op->out, i)] : 1);
    for (int64_t i = 0; i < rn_volume(of); i++)
        gradient[i] = (float)(add ? gradient[i] + sums[i] : sums[i]);
}

static void backward(rn_backend *backend, const void *arguments)
{
    const rn_binary *op = arguments;

    (void)backend;
    if (op->da.f32)
        send_back(op, op->da.f32, op->of_a, op->add_to_da, op->b.f32, op->of_b);
    if (op->db.f32)
        send_back(op, op->db.f32, op->of_b, op->add_to_db, op->a.f32, op->of_a);
}

/* ---- Cases ---- */

static void try_binary(trial *t, rn_binary op)
{
    const rn_extent a = op.of_a, b = op.of_b;

    set_subject(t, "%d x %dx%dx%d x %d %c %d x %dx%dx%d x %d", (int)a.n, (int)a.t, (int)a.h,
                (int)a.w, (int)a.c, op.multiplies ? '*' : '+', (int)b.n, (int)b.t, (int)b.h,
                (int)b.w, (int)b.c);
    try_both_passes(t, &op);
}

static rn_extent with_some_axes(trial *t, rn_extent whole)
{
    int64_t *axes[] = {&whole.n, &whole.t, &whole.h, &whole.w, &whole.c};

    for (int i = 0; i < 5; i++)
        *axes[i] = toss(t) ? *axes[i] : 1;
    return whole;
}

static rn_binary plan_binary(trial *t)
{
    const rn_window window = {.kernel = {pick(t, 1, 2), 1, 1}};
    const rn_extent out = pick_extent(t, &window, pick(t, 1, 150));

    return (rn_binary){out, out, out, .multiplies = toss(t)};
}

static void equal_shapes(trial *t)
{
    try_binary(t, plan_binary(t));
}

static void broadcasting(trial *t)
{
    rn_binary op = plan_binary(t);

    op.learns_b = toss(t);
    op.of_b = with_some_axes(t, op.out);
    if (t->number % 4 == 1)
        op.of_a = with_some_axes(t, op.out);
    else if (t->number % 4 == 2 && !op.multiplies)
        op.of_a = (rn_extent){0};
    try_binary(t, op);
}

/* A residual, a squeeze-and-excite gate and a layer scale. */
static void large_binary(trial *t)
{
    const rn_extent out = {32, 1, 28, 28, 240};
    const rn_extent of_b[] = {out, {32, 1, 1, 1, 240}, {1, 1, 1, 1, 240}};

    try_binary(t,
               (rn_binary){out, of_b[t->number], out, t->number > 0, .learns_b = t->number == 2});
}

static const rn_cases cases[] = {
    {"add and multiply", equal_shapes, 16, false},
    {"add and multiply with broadcasting", broadcasting, 60, false},
    {"add and multiply of a large batch", large_binary, 3, true},
    {0},
};

RN_OPERATION(binary, .operands = operands, .cases = cases,
             .reference = {.room = room, .forward = forward, .backward = backward});
