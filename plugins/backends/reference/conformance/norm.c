/* Batch norm. Inputs come in steps, so that rounding decides no ReLU and no pooling. */
#include "suite.h"

static const rn_window two_by_two = {{1, 2, 2}, {1, 2, 2}, {0}};

/* Chooses the fusion and the sizes of a sample. */
static rn_norm plan_norm(trial *t, rn_window *window, bool training, int64_t splits)
{
    rn_norm op = {.training = training, .eps = 1e-3f, .momentum = 0.1f, .splits = splits};

    *window = toss(t) ? pick_window(t, 3) : two_by_two;
    op.in = pick_extent(t, window, pick(t, 1, 100));
    op.in.n += 2;
    op.relu = pick(t, 0, 3);
    op.pool = op.relu && toss(t) ? window : NULL;
    if (op.pool && toss(t)) /* the round sizes of real models, for which there may be short cuts */
        op.in = (rn_extent){op.in.n, op.in.t, op.in.h + op.in.h % 2, op.in.w + op.in.w % 2,
                            16 * (1 + op.in.c % 3)};
    return op;
}

static void add_parameters(trial *t, rn_norm *op)
{
    const int64_t channels = op->in.c, split_values = op->splits > 1 ? op->splits * channels : 0;

    op->weight = steps(t, "weight", channels);
    op->bias = noise(t, "bias", channels);
    op->running_mean = noise(t, "running_mean", channels);
    op->running_var = uniform(t, "running_var", channels, 0.5, 2.5);
    op->split_mean = noise(t, "split_mean", split_values);
    op->split_var = uniform(t, "split_var", split_values, 0.5, 2.5);
}

static void run_forward(trial *t, rn_norm *op)
{
    rn_backend *backend = t->backend;

    op->out = op->pool ? extent_after(op->in, op->pool, op->in.c) : op->in;
    op->across = t->across;
    set_subject(t, "%d x %dx%dx%d, %d channels, %d splits%s%s%s%s", (int)op->in.n, (int)op->in.t,
                (int)op->in.h, (int)op->in.w, (int)op->in.c, (int)op->splits,
                op->training ? ", training" : "", op->residual ? ", residual" : "",
                op->relu ? ", relu" : "", op->pool ? ", pool" : "");
    op->saved = opaque(t, "saved", backend->ops.norm_saved(backend, op));
    op->scratch = opaque(t, "the forward scratch", backend->ops.norm_scratch(backend, op));
    op->y = blank(t, "y", rn_volume(op->out));
    RUN(t, norm_forward, op);
}

static void run_replay(trial *t, rn_norm op)
{
    op.replay = true;
    op.scratch = NULL;
    op.y = blank(t, "the replayed y", rn_volume(op.out));
    RUN(t, norm_forward, &op);
}

static void run_backward(trial *t, rn_norm *op, bool wants_dx)
{
    const int64_t volume = rn_volume(op->in);

    op->scratch = opaque(t, "the backward scratch", t->backend->ops.norm_scratch(t->backend, op));
    if (!op->residual || !op->relu)
        op->y = NULL;
    op->dy = noise(t, "dy", rn_volume(op->out));
    op->dx = wants_dx ? blank(t, "dx", volume) : NULL;
    op->dresidual = op->residual && pick(t, 0, 2) ? blank(t, "dresidual", volume) : NULL;
    op->dweight = pick(t, 0, 4) ? noise(t, "dweight", op->in.c) : NULL;
    op->dbias = op->dweight ? noise(t, "dbias", op->in.c) : NULL;
    RUN(t, norm_backward, op);
}

static void run_every_pass(trial *t, rn_norm *op)
{
    const bool adds = !op->pool && toss(t), wants_dx = pick(t, 0, 4);

    add_parameters(t, op);
    part_ways(t);
    op->x = steps(t, "x", rn_volume(op->in));
    op->residual = adds ? steps(t, "residual", rn_volume(op->in)) : NULL;
    run_forward(t, op);
    require_agreement(t, op->running_mean, op->in.c);
    require_agreement(t, op->running_var, op->in.c);
    if (!op->pool)
        run_replay(t, *op);
    run_backward(t, op, wants_dx);
}

void any_norm(trial *t)
{
    rn_window window;
    rn_norm op = plan_norm(t, &window, t->number % 3, t->number % 2);

    run_every_pass(t, &op);
}

/* Few samples, which leave splits uneven or empty, or many tiny ones. */
void split_norm(trial *t)
{
    rn_window window;
    rn_norm op = plan_norm(t, &window, true, pick(t, 2, 6));

    if (t->number % 3 == 0)
        op.in = (rn_extent){pick(t, 40, 200), window.kernel[0], window.kernel[1], window.kernel[2],
                            op.in.c};
    run_every_pass(t, &op);
}

static void norm_on_a_rank(trial *t)
{
    rn_window window;
    rn_norm op = plan_norm(t, &window, true, t->number % 4 == 3 ? 2 : 1);

    if (t->rank == t->number % 2)
        op.in.n = t->number % 3;
    run_every_pass(t, &op);
}

void shared_norm(trial *t)
{
    on_two_ranks(t, norm_on_a_rank);
}

/* A large mean must not cancel the variance away, nor one value divide by zero. */
void norm_far_from_zero(trial *t)
{
    rn_norm op = {.training = true, .eps = 1e-2f, .momentum = 1};

    op.in = t->number ? (rn_extent){1, 1, 1, 1, 21} : (rn_extent){4, 1, 40, 40, 5};
    add_parameters(t, &op);
    op.x = uniform(t, "x", rn_volume(op.in), 99, 101);
    run_forward(t, &op);
}

void norm_of_nan(trial *t)
{
    rn_window window;
    rn_norm op = plan_norm(t, &window, t->number % 3, 1);
    float *x = steps(t, "x", rn_volume(op.in)), first = 0;

    poke(t, x, 0, NAN);
    op.x = x;
    add_parameters(t, &op);
    run_forward(t, &op);
    if (fetch(t, &first, op.y, sizeof first))
        require(t, isnan(first), "the NaN did not reach y");
}
