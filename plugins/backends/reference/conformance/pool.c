#include "suite.h"

void any_pool(trial *t)
{
    rn_pool op = {.window = pick_window(t, 4)};

    op.in = pick_extent(t, &op.window, pick(t, 1, 100));
    op.out = extent_after(op.in, &op.window, op.in.c);
    op.average = toss(t);
    set_window_subject(t, op.in, op.out, &op.window);
    float *x = steps(t, "x", rn_volume(op.in));

    poke(t, x, pick(t, 0, rn_volume(op.in) - 1), NAN);
    poke(t, x, 0, -INFINITY);
    op.x = x;
    op.y = blank(t, "y", rn_volume(op.out));
    if (!op.average && pick(t, 0, 3))
        op.winners = opaque(t, "winners", (size_t)rn_volume(op.out));
    RUN(t, pool_forward, &op);
    if (!op.average && !op.winners)
        return;
    op.dy = noise(t, "dy", rn_volume(op.out));
    op.dx = blank(t, "dx", rn_volume(op.in));
    RUN(t, pool_backward, &op);
}
