#include "trial.h"

TestSuite(norm, .timeout = 120);
TestSuite(pool, .timeout = 120);

static rn_norm plan_norm(trial *t, rn_window *window)
{
    rn_norm op = {.training = pick(t, 0, 2), .eps = 1e-5f, .momentum = 0.1f};

    *window = pick_window(t, 3);
    op.in = op.out = pick_extent(t, window, pick(t, 1, 100));
    op.in.n = op.out.n += 2;
    op.splits = op.training && toss(t) ? pick(t, 2, 6) : 0;
    op.relu = pick(t, 0, 3);
    if (op.relu && toss(t)) {
        op.pool = window;
        op.out = extent_after(op.in, window, op.in.c);
    }
    return op;
}

static void run_forward(trial *t, rn_backend *backend, rn_norm *op, const float *x)
{
    const int64_t channels = op->in.c;
    void *saved = opaque(t, backend->ops.norm_saved(backend, op));

    op->scratch = opaque(t, backend->ops.norm_scratch(backend, op));
    op->saved = saved;
    op->x = x;
    op->residual = !op->pool && toss(t) ? steps(t, rn_volume(op->in)) : NULL;
    op->weight = steps(t, channels);
    op->bias = noise(t, channels);
    op->running_mean = noise(t, channels);
    op->running_var = noise(t, channels);
    for (int64_t c = 0; c < channels; c++)
        op->running_var[c] += 1.5f;
    op->split_mean = noise(t, op->splits * channels);
    op->split_var = noise(t, op->splits * channels);
    op->y = blank(t, rn_volume(op->out));
    backend->ops.norm_forward(backend, op);
}

static void run_backward(trial *t, rn_backend *backend, rn_norm *op)
{
    op->scratch = opaque(t, backend->ops.norm_scratch(backend, op));
    if (!op->residual || !op->relu)
        op->y = NULL;
    op->dy = noise(t, rn_volume(op->out));
    op->dx = pick(t, 0, 4) ? blank(t, rn_volume(op->in)) : NULL;
    op->dresidual = op->residual && pick(t, 0, 2) ? blank(t, rn_volume(op->in)) : NULL;
    op->dweight = pick(t, 0, 4) ? noise(t, op->in.c) : NULL;
    op->dbias = op->dweight ? noise(t, op->in.c) : NULL;
    backend->ops.norm_backward(backend, op);
}

static void any_norm(trial *t, rn_backend *backend, const void *details)
{
    rn_window window;
    rn_norm op = plan_norm(t, &window);

    (void)details;
    run_forward(t, backend, &op, steps(t, rn_volume(op.in)));
    if (!op.pool) {
        op.replay = true;
        op.y = blank(t, rn_volume(op.out));
        backend->ops.norm_forward(backend, &op);
    }
    run_backward(t, backend, &op);
}

Test(norm, every_fusion)
{
    compare_at_random(any_norm, 50);
}

static void far_from_zero(trial *t, rn_backend *backend, const void *details)
{
    rn_norm op = {.in = *(const rn_extent *)details, .training = true, .eps = 1e-2f, .momentum = 1};
    float *x = noise(t, rn_volume(op.in));

    for (int64_t i = 0; i < rn_volume(op.in); i++)
        x[i] += 100;
    op.out = op.in;
    run_forward(t, backend, &op, x);
}

Test(norm, a_large_mean_leaves_the_variance_exact)
{
    compare_backends(far_from_zero, &(rn_extent){4, 1, 40, 40, 5}, 0);
}

Test(norm, one_value_in_each_channel)
{
    compare_backends(far_from_zero, &(rn_extent){1, 1, 1, 1, 21}, 0);
}

static void norm_of_nan(trial *t, rn_backend *backend, const void *details)
{
    rn_window window;
    rn_norm op = plan_norm(t, &window);
    float *x = steps(t, rn_volume(op.in));
    bool survives = false;

    (void)details;
    x[0] = NAN;
    run_forward(t, backend, &op, x);
    for (int64_t i = 0; i < rn_volume(op.out); i++)
        survives |= isnan(op.y[i]) != 0;
    cr_assert(survives);
}

Test(norm, nan_reaches_the_output)
{
    compare_at_random(norm_of_nan, 12);
}

static void any_pool(trial *t, rn_backend *backend, const void *details)
{
    rn_pool op = {.window = pick_window(t, 4)};

    (void)details;
    op.in = pick_extent(t, &op.window, pick(t, 1, 100));
    op.out = extent_after(op.in, &op.window, op.in.c);
    op.average = toss(t);
    float *x = steps(t, rn_volume(op.in));

    x[pick(t, 0, rn_volume(op.in) - 1)] = NAN;
    x[0] = -INFINITY;
    op.x = x;
    op.y = blank(t, rn_volume(op.out));
    op.winners = !op.average && pick(t, 0, 3) ? opaque(t, (size_t)rn_volume(op.out)) : NULL;
    backend->ops.pool_forward(backend, &op);
    if (!op.average && !op.winners)
        return;
    op.dy = noise(t, rn_volume(op.out));
    op.dx = blank(t, rn_volume(op.in));
    backend->ops.pool_backward(backend, &op);
}

Test(pool, any_window_with_ties_and_nan)
{
    compare_at_random(any_pool, 40);
}
