#include "trial.h"

TestSuite(elementwise, .timeout = 120);

static void flat_operations(trial *t, rn_backend *backend, const void *details)
{
    const int64_t count = pick(t, 1, toss(t) ? 40 : 40000);
    const float *x = noise(t, count);
    float *gate = steps(t, count);

    (void)details;
    gate[count / 2] = NAN;
    backend->ops.gate(backend, &(rn_gate){count, x, gate, blank(t, count)});
    backend->ops.axpby(backend, &(rn_axpby){count, 0, 2, x, blank(t, count)});
    backend->ops.axpby(backend, &(rn_axpby){count, 0.9f, -0.3f, x, noise(t, count)});
    backend->ops.dropout(backend, &(rn_dropout){count, 0.3f, UINT64_MAX - 9, x, blank(t, count)});
}

Test(elementwise, gate_axpby_and_dropout)
{
    compare_at_random(flat_operations, 6);
}

static void shift_and_loss(trial *t, rn_backend *backend, const void *details)
{
    const rn_extent e = {2, pick(t, 1, 4), 3, 5, pick(t, 8, 70)};
    rn_health health = {0};
    int32_t labels[3] = {1, 7, 3};
    rn_cross_entropy op = {.rows = 3,
                           .classes = e.c,
                           .all_classes = e.c,
                           .divisor = 3,
                           .labels = labels,
                           .smoothing = 0.1f,
                           .gradient_scale = 2,
                           .health = &health};

    (void)details;
    op.logits = noise(t, 3 * e.c);
    op.dlogits = blank(t, 3 * e.c);
    op.scratch = opaque(t, 9 * sizeof(double));
    backend->ops.cross_entropy(backend, &op);
    *blank(t, 1) = health.loss;
    const float *x = noise(t, rn_volume(e));

    backend->ops.shift(backend, &(rn_shift){e, e.c / 4, toss(t), true, x, noise(t, rn_volume(e))});
}

Test(elementwise, shift_and_loss)
{
    compare_at_random(shift_and_loss, 6);
}

static void any_transpose(trial *t, rn_backend *backend, const void *details)
{
    rn_transpose op = {.count = pick(t, 1, 9)};

    (void)details;
    op.rows = pick(t, 1, 70);
    op.columns = pick(t, 1, 70);
    op.x = noise(t, op.count * op.rows * op.columns);
    op.y = blank(t, op.count * op.rows * op.columns);
    backend->ops.transpose(backend, &op);
}

Test(elementwise, transpose)
{
    compare_at_random(any_transpose, 12);
}

static void any_standardize(trial *t, rn_backend *backend, const void *details)
{
    rn_standardize op = {.channels = pick(t, 1, 5)};

    (void)details;
    op.inner = toss(t) ? 1 : pick(t, 2, 300);
    op.outer = pick(t, 1, 15000 / op.inner);
    const int64_t count = op.outer * op.channels * op.inner;
    uint8_t *bytes = opaque(t, (size_t)count);
    float *std = noise(t, op.channels);

    for (int64_t i = 0; i < count; i++)
        bytes[i] = (uint8_t)pick(t, 0, 255);
    for (int64_t c = 0; c < op.channels; c++)
        std[c] += 2;
    op.x = bytes;
    op.std = std;
    op.mean = noise(t, op.channels);
    op.y = blank(t, count);
    backend->ops.standardize(backend, &op);
}

Test(elementwise, standardize)
{
    compare_at_random(any_standardize, 10);
}
