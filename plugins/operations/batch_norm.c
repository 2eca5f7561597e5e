/* Batch normalization, then the residual, activation and max pooling, one after the other.
 *
 * A group is one channel of one split. `saved` holds each group's statistics, then the pooling's
 * winners. `scratch` holds each group's totals, then the pooling's input or its gradient. */
#include "batch_norm.h"

#include "trial/trial.h"

#include <math.h>
#include <string.h>

static rn_operands operands(void *arguments)
{
    rn_batch_norm *op = arguments;
    const int64_t volume = rn_volume(op->in), channels = op->in.c;
    const int64_t split_values = op->splits > 1 ? op->splits * channels : 0;

    return (rn_operands){
        .across = &op->across,
        .items = {
            {"x", RN_INPUT, &op->x, volume, &op->dx, .kept = true},
            {"residual", RN_INPUT, &op->residual, op->has_residual ? volume : 0, &op->dresidual,
             .kept = op->activation > RN_RELU},
            {"weight", RN_WEIGHT, &op->weight, channels, &op->dweight, .dtype = RN_F32},
            {"bias", RN_WEIGHT, &op->bias, channels, &op->dbias, .dtype = RN_F32},
            {"running_mean", RN_STATE, &op->running_mean, channels, .dtype = RN_F32},
            {"running_var", RN_STATE, &op->running_var, channels, .dtype = RN_F32},
            {"split_mean", RN_STATE, &op->split_mean, split_values, .dtype = RN_F32},
            {"split_var", RN_STATE, &op->split_var, split_values, .dtype = RN_F32},
            {"y", RN_OUTPUT, &op->y, rn_volume(op->out), &op->dy,
             .kept = op->has_residual && op->activation == RN_RELU},
            {"saved", RN_SAVED, .field = &op->saved},
            {"scratch", RN_SCRATCH, .field = &op->scratch},
        }};
}

typedef struct statistics {
    double mean, inverse_std;
} statistics;

typedef struct totals {
    double count, first, second;
} totals;

static int64_t group_count(const rn_batch_norm *op)
{
    return rn_splits(op) * op->in.c;
}

static int64_t group_of(const rn_batch_norm *op, int64_t i)
{
    const int64_t sample = i / (op->in.t * op->in.h * op->in.w * op->in.c);

    return sample % rn_splits(op) * op->in.c + i % op->in.c;
}

static rn_room room(rn_backend *backend, const void *arguments)
{
    const rn_batch_norm *op = arguments;
    const size_t groups = (size_t)group_count(op);
    const size_t winners = op->has_pool ? (size_t)rn_volume(op->out) : 0;
    const size_t unpooled = op->has_pool ? (size_t)rn_volume(op->in) : 0;
    const size_t scratch = groups * sizeof(totals) + unpooled * sizeof(float);

    (void)backend;
    return (rn_room){groups * sizeof(statistics) + winners, scratch, scratch};
}

static float *unpooled_of(const rn_batch_norm *op)
{
    return (float *)((totals *)op->scratch + group_count(op));
}

static rn_pool pooling_of(const rn_batch_norm *op)
{
    return (rn_pool){.in = op->in,
                     .out = op->out,
                     .window = op->pool,
                     .x.f32 = unpooled_of(op),
                     .y.f32 = op->y.f32,
                     .winners = (uint8_t *)((statistics *)op->saved + group_count(op)),
                     .dy.f32 = op->dy.f32,
                     .dx.f32 = unpooled_of(op)};
}

static totals *clear_totals(const rn_batch_norm *op)
{
    return memset(op->scratch, 0, (size_t)group_count(op) * sizeof(totals));
}

static void add_terms(totals *group, double first, double second)
{
    group->count++;
    group->first += first;
    group->second += second;
}

static void share_totals(const rn_batch_norm *op)
{
    rn_combine(op->across, op->scratch, 3 * group_count(op), RN_SUM);
}

static void blend(float *running, double latest, double momentum)
{
    *running = (float)((1 - momentum) * *running + momentum * latest);
}

static void aggregate_splits(const rn_batch_norm *op, int64_t c)
{
    const double splits = (double)op->splits;
    double mean = 0, variance = 0;

    for (int64_t g = c; g < group_count(op); g += op->in.c)
        mean += op->split_mean[g] / splits;
    for (int64_t g = c; g < group_count(op); g += op->in.c)
        variance += (op->split_var[g] + pow(op->split_mean[g] - mean, 2)) / splits;
    op->running_mean[c] = (float)mean;
    op->running_var[c] = (float)variance;
}

static void use_batch_statistics(const rn_batch_norm *op, statistics *saved)
{
    float *means = op->splits > 1 ? op->split_mean : op->running_mean;
    float *variances = op->splits > 1 ? op->split_var : op->running_var;
    totals *sums = clear_totals(op);

    for (int64_t i = 0; i < rn_volume(op->in); i++)
        add_terms(&sums[group_of(op, i)], op->x.f32[i], (double)op->x.f32[i] * op->x.f32[i]);
    share_totals(op);
    for (int64_t g = 0; g < group_count(op); g++) {
        const double count = sums[g].count;

        if (count == 0)
            continue;
        const double mean = sums[g].first / count;
        const double variance = fdim(sums[g].second / count, mean * mean);

        blend(&means[g], mean, op->momentum);
        blend(&variances[g], variance * count / fmax(count - 1, 1), op->momentum);
        saved[g] = (statistics){mean, 1 / sqrt(variance + op->eps)};
    }
    for (int64_t c = 0; op->splits > 1 && c < op->in.c; c++)
        aggregate_splits(op, c);
}

static void use_running_statistics(const rn_batch_norm *op, statistics *saved)
{
    for (int64_t c = 0; c < op->in.c; c++)
        saved[c] =
            (statistics){op->running_mean[c], 1 / sqrt((double)op->running_var[c] + op->eps)};
}

/* An element of x on its way through the layer. */
typedef struct element {
    int64_t group;
    double standardized, normalized, slope;
} element;

static element element_at(const rn_batch_norm *op, int64_t i)
{
    const int64_t group = group_of(op, i), c = i % op->in.c;
    const statistics saved = ((const statistics *)op->saved)[group];
    const double standardized = (op->x.f32[i] - saved.mean) * saved.inverse_std;

    return (element){group, standardized, standardized * op->weight[c] + op->bias[c],
                     op->weight[c] * saved.inverse_std};
}

static void forward(rn_backend *backend, const void *arguments)
{
    const rn_batch_norm *op = arguments;
    float *y = op->has_pool ? unpooled_of(op) : op->y.f32;

    if (!op->replay)
        (op->training ? use_batch_statistics : use_running_statistics)(op, op->saved);
    for (int64_t i = 0; i < rn_volume(op->in); i++) {
        const double value =
            element_at(op, i).normalized + (op->residual.f32 ? op->residual.f32[i] : 0);

        y[i] = (float)rn_activate(op->activation, value);
    }
    if (op->has_pool) {
        const rn_pool pooling = pooling_of(op);

        rn_pool_operation.reference.forward(backend, &pooling);
    }
}

/* The gradient of what goes into the activation. */
static double inner_gradient(const rn_batch_norm *op, int64_t i, element e)
{
    const float *dy = op->has_pool ? unpooled_of(op) : op->dy.f32;

    if (op->activation == RN_RELU && op->has_residual)
        return dy[i] * rn_slope_of(RN_RELU, op->y.f32[i]);
    return dy[i] *
           rn_slope_of(op->activation, e.normalized + (op->residual.f32 ? op->residual.f32[i] : 0));
}

static void add_parameter_gradients(const rn_batch_norm *op, const totals *sums)
{
    for (int64_t g = 0; g < group_count(op); g++) {
        if (op->dbias)
            op->dbias[g % op->in.c] += (float)sums[g].first;
        if (op->dweight)
            op->dweight[g % op->in.c] += (float)sums[g].second;
    }
}

static void backward(rn_backend *backend, const void *arguments)
{
    const rn_batch_norm *op = arguments;
    totals *sums = clear_totals(op);

    if (op->has_pool) {
        const rn_pool pooling = pooling_of(op);

        rn_pool_operation.reference.backward(backend, &pooling);
    }
    for (int64_t i = 0; i < rn_volume(op->in); i++) {
        const element e = element_at(op, i);

        add_terms(&sums[e.group], inner_gradient(op, i, e),
                  inner_gradient(op, i, e) * e.standardized);
    }
    add_parameter_gradients(op, sums);
    share_totals(op);
    for (int64_t i = 0; i < rn_volume(op->in); i++) {
        const element e = element_at(op, i);
        const totals group = sums[e.group];
        const double gradient = inner_gradient(op, i, e);
        const double through_statistics =
            op->training ? (group.first + group.second * e.standardized) / group.count : 0;

        if (op->dx.f32)
            op->dx.f32[i] = (float)(e.slope * (gradient - through_statistics));
        if (op->dresidual.f32)
            op->dresidual.f32[i] = (float)gradient;
    }
}

/* ---- Cases. Inputs come in steps, so that rounding decides no ReLU and no pooling. ---- */

static const rn_window two_by_two = {{1, 2, 2}, {1, 2, 2}, {0}};

/* Chooses the fusion and the sizes of a sample. */
static rn_batch_norm plan_norm(trial *t, bool training, int64_t splits)
{
    rn_batch_norm op = {.training = training, .eps = 1e-3f, .momentum = 0.1f, .splits = splits};

    op.pool = toss(t) ? pick_window(t, 3) : two_by_two;
    op.in = pick_extent(t, &op.pool, pick(t, 1, 100));
    op.in.n += 2;
    op.activation = toss(t) ? RN_RELU : (int32_t)pick(t, RN_IDENTITY, RN_FUNCTIONS - 1);
    op.has_pool = op.activation == RN_RELU && toss(t);
    op.has_residual = !op.has_pool && toss(t);
    /* The round sizes of real models, for which there may be short cuts. */
    if (op.has_pool && toss(t))
        op.in = (rn_extent){op.in.n, op.in.t, op.in.h + op.in.h % 2, op.in.w + op.in.w % 2,
                            16 * (1 + op.in.c % 3)};
    return op;
}

static void add_parameters(trial *t, rn_batch_norm *op)
{
    const int64_t channels = op->in.c, split_values = op->splits > 1 ? op->splits * channels : 0;

    op->out = op->has_pool ? extent_after(op->in, &op->pool, channels) : op->in;
    set_subject(t, "%d x %dx%dx%d, %d channels, %d splits, activation %d%s%s%s", (int)op->in.n,
                (int)op->in.t, (int)op->in.h, (int)op->in.w, (int)channels, (int)op->splits,
                op->activation, op->training ? ", training" : "",
                op->has_residual ? ", residual" : "", op->has_pool ? ", pool" : "");
    op->weight = steps(t, "weight", channels);
    op->bias = noise(t, "bias", channels);
    op->running_mean = noise(t, "running_mean", channels);
    op->running_var = uniform(t, "running_var", channels, 0.5, 2.5);
    op->split_mean = noise(t, "split_mean", split_values);
    op->split_var = uniform(t, "split_var", split_values, 0.5, 2.5);
}

static void try_replay(trial *t, rn_batch_norm op)
{
    op.replay = true;
    op.scratch = NULL;
    op.y.f32 = blank(t, "the replayed y", rn_volume(op.out));
    try_again(t, &op);
}

static void try_every_pass(trial *t, rn_batch_norm *op)
{
    add_parameters(t, op);
    part_ways(t);
    op->x.f32 = steps(t, "x", rn_volume(op->in));
    op->residual.f32 = op->has_residual ? steps(t, "residual", rn_volume(op->in)) : NULL;
    try_forward(t, op);
    require_agreement(t, op->running_mean, op->in.c);
    require_agreement(t, op->running_var, op->in.c);
    if (!op->has_pool)
        try_replay(t, *op);
    try_backward(t, op);
}

static void any_norm(trial *t)
{
    rn_batch_norm op = plan_norm(t, t->number % 3, t->number % 2);

    try_every_pass(t, &op);
}

/* Few samples, which leave splits uneven or empty, or many tiny ones. */
static void split_norm(trial *t)
{
    rn_batch_norm op = plan_norm(t, true, pick(t, 2, 6));
    const int64_t *kernel = op.pool.kernel;

    if (t->number % 3 == 0)
        op.in = (rn_extent){pick(t, 40, 200), kernel[0], kernel[1], kernel[2], op.in.c};
    try_every_pass(t, &op);
}

static void norm_on_a_rank(trial *t)
{
    rn_batch_norm op = plan_norm(t, true, t->number % 4 == 3 ? 2 : 1);

    if (t->rank == t->number % 2)
        op.in.n = t->number % 3;
    try_every_pass(t, &op);
}

static void shared_norm(trial *t)
{
    on_two_ranks(t, norm_on_a_rank);
}

/* A large mean must not cancel the variance away, nor one value divide by zero. */
static void norm_far_from_zero(trial *t)
{
    rn_batch_norm op = {.training = true, .eps = 1e-2f, .momentum = 1};

    op.in = t->number ? (rn_extent){1, 1, 1, 1, 21} : (rn_extent){4, 1, 40, 40, 5};
    add_parameters(t, &op);
    op.x.f32 = uniform(t, "x", rn_volume(op.in), 99, 101);
    try_forward(t, &op);
}

static void norm_of_nan(trial *t)
{
    rn_batch_norm op = plan_norm(t, t->number % 3, 1);
    float *x = steps(t, "x", rn_volume(op.in)), first = 0;

    poke(t, x, 0, NAN);
    op.x.f32 = x;
    op.has_residual = false;
    add_parameters(t, &op);
    try_forward(t, &op);
    if (fetch(t, &first, op.y.f32, sizeof first))
        require(t, isnan(first), "the NaN did not reach y");
}

static void resnet_norm(trial *t)
{
    rn_batch_norm op = {.in = {16, 1, 56, 56, t->number ? 256 : 64},
                        .training = true,
                        .eps = 1e-5f,
                        .activation = RN_RELU,
                        .has_residual = t->number};

    add_parameters(t, &op);
    try_both_passes(t, &op);
}

static const rn_cases cases[] = {
    {"batch norm with every fusion", any_norm, 80, false},
    {"batch norm in splits", split_norm, 32, false},
    {"batch norm across ranks", shared_norm, 24, false},
    {"batch norm far from zero", norm_far_from_zero, 2, false},
    {"batch norm of NaN", norm_of_nan, 16, false},
    {"a ResNet's batch norms", resnet_norm, 2, true},
    {0},
};

RN_OPERATION(batch_norm, .operands = operands, .cases = cases,
             .reference = {.room = room, .forward = forward, .backward = backward});
