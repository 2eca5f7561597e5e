#include "pool.h"

#include "trial/trial.h"

#include <math.h>
#include <string.h>

static rn_operands operands(void *arguments)
{
    rn_pool *op = arguments;

    return (rn_operands){.items = {
                             {"x", RN_INPUT, &op->x, rn_volume(op->in), .gradient = &op->dx},
                             {"y", RN_OUTPUT, &op->y, rn_volume(op->out), .gradient = &op->dy},
                             {"winners", RN_SAVED, .field = &op->winners},
                         }};
}

static float average_at(const rn_pool *op, int64_t position, int64_t c)
{
    const int64_t taps = rn_taps(&op->window);
    double sum = 0;

    for (int64_t tap = 0; tap < taps; tap++) {
        const int64_t source = rn_source_of(op->in, op->out, &op->window, position, tap);

        if (source != RN_IN_PADDING)
            sum += op->x.f32[source * op->in.c + c];
    }
    return (float)(sum / (double)taps);
}

static float maximum_at(const rn_pool *op, int64_t position, int64_t c)
{
    float best = -INFINITY;
    uint8_t winner = RN_NO_TAP;

    for (int64_t tap = 0; tap < rn_taps(&op->window); tap++) {
        const int64_t source = rn_source_of(op->in, op->out, &op->window, position, tap);

        if (source == RN_IN_PADDING)
            continue;
        const float value = op->x.f32[source * op->in.c + c];

        if (winner == RN_NO_TAP || value > best || isnan(value)) {
            best = value;
            winner = (uint8_t)tap;
        }
    }
    if (op->winners)
        op->winners[position * op->out.c + c] = winner;
    return best;
}

static void forward(rn_backend *backend, const void *arguments)
{
    const rn_pool *op = arguments;

    (void)backend;
    for (int64_t position = 0; position < rn_positions(op->out); position++)
        for (int64_t c = 0; c < op->out.c; c++)
            op->y.f32[position * op->out.c + c] =
                op->average ? average_at(op, position, c) : maximum_at(op, position, c);
}

static void backward(rn_backend *backend, const void *arguments)
{
    const rn_pool *op = arguments;
    const int64_t taps = rn_taps(&op->window), channels = op->in.c;

    (void)backend;
    memset(op->dx.f32, 0, (size_t)rn_volume(op->in) * sizeof *op->dx.f32);
    for (int64_t position = 0; position < rn_positions(op->out); position++)
        for (int64_t tap = 0; tap < taps; tap++) {
            const int64_t source = rn_source_of(op->in, op->out, &op->window, position, tap);

            for (int64_t c = 0; source != RN_IN_PADDING && c < channels; c++) {
                const int64_t at = position * channels + c;

                if (op->average)
                    op->dx.f32[source * channels + c] += op->dy.f32[at] / (float)taps;
                else if (op->winners[at] == tap)
                    op->dx.f32[source * channels + c] += op->dy.f32[at];
            }
        }
}

/* ---- Cases ---- */

static void any_pool(trial *t)
{
    rn_pool op = {.window = pick_window(t, 4)};

    op.in = pick_extent(t, &op.window, pick(t, 1, 100));
    op.out = extent_after(op.in, &op.window, op.in.c);
    op.average = toss(t);
    op.backward_follows = pick(t, 0, 3);
    set_window_subject(t, op.in, op.out, &op.window);
    float *x = steps(t, "x", rn_volume(op.in));

    poke(t, x, pick(t, 0, rn_volume(op.in) - 1), NAN);
    poke(t, x, 0, -INFINITY);
    op.x.f32 = x;
    (op.backward_follows ? try_both_passes : try_forward)(t, &op);
}

static void whole_samples(trial *t)
{
    const rn_extent in = {pick(t, 1, 3), pick(t, 1, 2), pick(t, 1, 20), pick(t, 1, 20),
                          pick(t, 1, 150)};
    rn_pool op = {in, {in.n, 1, 1, 1, in.c}, {{in.t, in.h, in.w}, {1, 1, 1}, {0}}, .average = true};

    set_window_subject(t, op.in, op.out, &op.window);
    try_both_passes(t, &op);
}

static const rn_cases cases[] = {{"pooling, with ties and NaN", any_pool, 40, false},
                                 {"the means of whole samples", whole_samples, 6, false},
                                 {0}};

RN_OPERATION(pool, .operands = operands, .cases = cases,
             .reference = {.room = rn_pool_room, .forward = forward, .backward = backward});
