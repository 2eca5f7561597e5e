#include "shift.h"

#include "trial/trial.h"

static rn_operands operands(void *arguments)
{
    rn_shift *op = arguments;
    const int64_t count = rn_volume(op->extent);

    return (rn_operands){.items = {
                             {"x", RN_INPUT, &op->x, count, &op->dx, .adds = &op->add_to_dx},
                             {"y", RN_OUTPUT, &op->y, count, &op->dy, .adds = &op->add_to_y},
                         }};
}

static void forward(rn_backend *backend, const void *arguments)
{
    const rn_shift *op = arguments;
    const rn_extent e = op->extent;
    const int64_t frame = e.h * e.w * e.c, ahead = op->backward ? -1 : 1;

    (void)backend;
    for (int64_t i = 0; i < rn_volume(e); i++) {
        const int64_t c = i % e.c, offset = c < op->fold ? ahead : c < 2 * op->fold ? -ahead : 0;
        const int64_t t = i / frame % e.t + offset;
        const float value = t >= 0 && t < e.t ? op->x.f32[i + offset * frame] : 0;

        op->y.f32[i] = op->add_to_y ? op->y.f32[i] + value : value;
    }
}

static void reverse(void *arguments)
{
    rn_shift *op = arguments;

    *op = (rn_shift){op->extent, op->fold, true, op->add_to_dx, .x = op->dy, .y = op->dx};
}

/* ---- Cases ---- */

static void any_shift(trial *t)
{
    const rn_window window = {.kernel = {pick(t, 1, 4), 1, 1}};
    rn_shift op = {.extent = pick_extent(t, &window, pick(t, 1, 140))};

    op.fold = op.extent.c / pick(t, 2, 8);
    set_subject(t, "%d frames, %d channels, fold %d", (int)op.extent.t, (int)op.extent.c,
                (int)op.fold);
    try_both_passes(t, &op);
}

static const rn_cases cases[] = {{"temporal shift", any_shift, 16, false}, {0}};

RN_OPERATION(shift, .operands = operands, .cases = cases, .reverse = reverse,
             .reference.forward = forward);
