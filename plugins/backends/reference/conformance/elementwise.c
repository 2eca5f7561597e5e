/* Operations that move values, or take each output from one element of each input. */
#include "suite.h"

void memory_operations(trial *t)
{
    const int64_t count = pick(t, 8, t->number % 2 ? 100 : 300000), offset = pick(t, 0, 7);
    const size_t bytes = (size_t)pick(t, 1, count - offset);
    uint8_t *source = random_bytes(t, "the source", count);
    uint8_t *copied = random_bytes(t, "the copy", count);
    uint8_t *zeroed = random_bytes(t, "the zeroed array", count);
    uint8_t *swapped = random_bytes(t, "the swapped array", count);
    const uint8_t word[3] = {1, 2, 3};
    uint8_t last = 0;

    set_subject(t, "%zu bytes at offset %d", bytes, (int)offset);
    require(t, t->backend->ops.available && t->backend->ops.available(t->backend) > 0,
            "it has no memory available");
    RUN(t, upload, source + 5, word, sizeof word);
    RUN(t, copy, copied + offset, source, bytes);
    RUN(t, zero, zeroed + offset, bytes);
    RUN(t, swap, source, swapped, bytes);
    if (t->status == RN_OK && fetch(t, &last, copied + count - 1, 1))
        note(t, "the downloaded byte", last);
}

void flat_operations(trial *t)
{
    const int64_t count = pick(t, 1, t->number % 2 ? 40 : 40000);
    const float *x = noise(t, "x", count);
    float *gate = steps(t, "gate", count), *y;

    set_subject(t, "%d values", (int)count);
    poke(t, gate, count / 2, NAN);
    y = blank(t, "gate's y", count);
    RUN(t, gate, &(rn_gate){count, x, gate, y});
    y = steps(t, "gate's y in place", count);
    RUN(t, gate, &(rn_gate){count, y, y, y});
    y = blank(t, "axpby's y with a at 0", count);
    RUN(t, axpby, &(rn_axpby){count, 0, 2, x, y});
    y = noise(t, "axpby's y", count);
    RUN(t, axpby, &(rn_axpby){count, 0.9f, -0.3f, x, y});
    y = blank(t, "dropout's y", count);
    RUN(t, dropout, &(rn_dropout){count, 0.3f, UINT64_MAX - 9, x, y});
    y = noise(t, "dropout's y in place", count);
    RUN(t, dropout, &(rn_dropout){count, 0.5f, 7, y, y});
}

void any_transpose(trial *t)
{
    rn_transpose op = {.count = pick(t, 1, 9)};

    op.rows = pick(t, 1, 70);
    op.columns = pick(t, 1, 70);
    set_subject(t, "%d x %d x %d", (int)op.count, (int)op.rows, (int)op.columns);
    op.x = noise(t, "x", op.count * op.rows * op.columns);
    op.y = blank(t, "y", op.count * op.rows * op.columns);
    RUN(t, transpose, &op);
}

void any_standardize(trial *t)
{
    rn_standardize op = {.channels = pick(t, 1, 5)};

    op.inner = toss(t) ? 1 : pick(t, 2, 300);
    op.outer = pick(t, 1, 15000 / op.inner);
    set_subject(t, "%d x %d x %d", (int)op.outer, (int)op.channels, (int)op.inner);
    op.x = random_bytes(t, "x", op.outer * op.channels * op.inner);
    op.mean = uniform(t, "mean", op.channels, 0, 255);
    op.std = uniform(t, "std", op.channels, 1, 100);
    op.y = blank(t, "y", op.outer * op.channels * op.inner);
    RUN(t, standardize, &op);
}

void any_shift(trial *t)
{
    const rn_window window = {.kernel = {pick(t, 1, 4), 1, 1}};
    rn_shift op = {.backward = t->number & 1, .add_to_y = t->number & 2};

    op.extent = pick_extent(t, &window, pick(t, 1, 140));
    op.fold = op.extent.c / pick(t, 2, 8);
    set_subject(t, "%d frames, %d channels, fold %d", (int)op.extent.t, (int)op.extent.c,
                (int)op.fold);
    op.x = noise(t, "x", rn_volume(op.extent));
    op.y = (op.add_to_y ? noise : blank)(t, "y", rn_volume(op.extent));
    RUN(t, shift, &op);
}
