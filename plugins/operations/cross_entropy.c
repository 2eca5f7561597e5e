/* For each row, `scratch` holds its largest logit, the sum of the exponentials
 * relative to that, and the sum of its classes' shares. */
#include "cross_entropy.h"

#include "trial/trial.h"

static rn_operands operands(void *arguments)
{
    rn_cross_entropy *op = arguments;
    const int64_t count = op->rows * op->classes;

    return (rn_operands){
        .across = &op->across,
        .items = {
            {"logits", RN_GIVEN, &op->logits, count, .dtype = RN_F32},
            {"labels", RN_GIVEN, &op->labels, op->rows, .dtype = RN_I32},
            {"targets", RN_GIVEN, &op->targets, count, .dtype = RN_F32},
            {"class_weights", RN_GIVEN, &op->class_weights, op->all_classes, .dtype = RN_F32},
            {"dlogits", RN_STATE, &op->dlogits, count, .dtype = RN_F32},
            {"health", RN_STATE, &op->health, sizeof *op->health, .dtype = RN_U8},
            {"scratch", RN_SCRATCH, .field = &op->scratch},
        }};
}

/* How much the log-probability of the row's logit k counts in its loss. */
static double share(const rn_cross_entropy *op, int64_t row, int64_t k)
{
    const int64_t label = op->first_class + k;
    const double smoothing = op->smoothing;
    const double weight = op->class_weights ? op->class_weights[label] : 1;
    const double target =
        op->targets ? op->targets[row * op->classes + k] : (float)(op->labels[row] == label);

    return weight * ((1 - smoothing) * target + smoothing / (double)op->all_classes);
}

static void forward(rn_backend *backend, const void *arguments)
{
    const rn_cross_entropy *op = arguments;
    double *largest = op->scratch, *sums = largest + op->rows, *shares = sums + op->rows;
    double loss = 0;

    (void)backend;
    for (int64_t row = 0; row < op->rows; row++) {
        float most = -INFINITY; /* as a double, it crashes GCC 12's vectoriser for aarch64 */

        for (int64_t k = 0; k < op->classes; k++)
            most = fmaxf(most, op->logits[row * op->classes + k]);
        largest[row] = most;
    }
    rn_combine(op->across, largest, op->rows, RN_MAX);
    for (int64_t row = 0; row < op->rows; row++) {
        sums[row] = shares[row] = 0;
        for (int64_t k = 0; k < op->classes; k++) {
            sums[row] += exp(op->logits[row * op->classes + k] - largest[row]);
            shares[row] += share(op, row, k);
        }
    }
    rn_combine(op->across, sums, 2 * op->rows, RN_SUM);
    for (int64_t row = 0; row < op->rows; row++)
        for (int64_t k = 0; k < op->classes; k++) {
            const int64_t i = row * op->classes + k;
            const double log_probability = op->logits[i] - largest[row] - log(sums[row]);
            const double slope = shares[row] * exp(log_probability) - share(op, row, k);

            loss -= share(op, row, k) * log_probability;
            if (op->dlogits)
                op->dlogits[i] = (float)(op->gradient_scale * slope / op->divisor);
        }
    rn_record_loss(op, loss);
}

/* ---- Cases ---- */

enum { MAX_ROWS = 40, STEP = 7 };

/* With a second rank, the classes are cut in two. Returns the logits. */
static float *plan_loss(trial *t, rn_cross_entropy *op)
{
    const int64_t rows = pick(t, 1, MAX_ROWS), all = pick(t, 2, t->number % 8 == 7 ? 6000 : 70);
    const int64_t cut = t->across.combine ? pick(t, 1, all - 1) : all;
    int32_t labels[MAX_ROWS];

    for (int64_t row = 0; row < rows; row++)
        labels[row] = (int32_t)pick(t, 0, all - 1);
    *op = (rn_cross_entropy){.rows = rows,
                             .classes = t->rank ? all - cut : cut,
                             .first_class = t->rank ? cut : 0,
                             .all_classes = all,
                             .divisor = 0.75 * (double)rows,
                             .gradient_scale = 4,
                             .step = STEP};
    set_subject(t, "%d rows, %d of %d classes", (int)rows, (int)op->classes, (int)all);
    op->labels = given(t, "labels", labels, (size_t)rows * sizeof *labels);
    op->class_weights = toss(t) ? uniform(t, "class_weights", all, 0, 2) : NULL;
    op->smoothing = toss(t) ? 0.1f : 0;
    op->add_to_loss = toss(t);
    op->health = health_at(t, (rn_health){.loss = 3, .gradient_norm = 5});
    const int64_t count = rows * op->classes;
    const bool is_soft = pick(t, 0, 2) == 0, wants_gradient = pick(t, 0, 4);
    /* Some would overflow, were the largest logit not taken off first. */
    const double spread = toss(t) ? 3 : 200;

    part_ways(t);
    op->targets = is_soft ? uniform(t, "targets", count, 0, 2 / (double)all) : NULL;
    op->dlogits = wants_gradient ? blank(t, "dlogits", count) : NULL;
    float *logits = uniform(t, "logits", count, -spread, spread);

    op->logits = logits;
    return logits;
}

static double scaled_loss(trial *t, const void *arguments)
{
    rn_cross_entropy op = *(const rn_cross_entropy *)arguments;

    op.dlogits = NULL;
    op.add_to_loss = false;
    forward(t->backend, &op);
    return (double)op.gradient_scale * op.health->loss;
}

static void any_loss(trial *t)
{
    rn_cross_entropy op;
    float *logits = plan_loss(t, &op);

    try_forward(t, &op);
    record_health(t, op.health);
    if (op.dlogits)
        require_slopes(t, &(slopes){"logits", logits, op.dlogits, op.rows * op.classes},
                       scaled_loss, &op);
}

static void sharded_loss(trial *t)
{
    on_two_ranks(t, any_loss);
}

static void bad_loss(trial *t)
{
    rn_cross_entropy op;
    float *logits = plan_loss(t, &op);

    poke(t, logits, op.rows * op.classes - 1, t->number % 2 ? NAN : INFINITY);
    op.dlogits = NULL;
    op.step = t->number < 2 ? 0 : STEP;
    try_forward(t, &op);
    record_health(t, op.health);
    op.step = STEP + 1;
    try_forward(t, &op);
    record_health(t, op.health);
}

static const rn_cases cases[] = {
    {"cross entropy", any_loss, 24, false},
    {"cross entropy across ranks", sharded_loss, 16, false},
    {"cross entropy of NaN", bad_loss, 6, false},
    {0},
};

RN_OPERATION(cross_entropy, .operands = operands, .cases = cases,
             .reference = {.room = rn_cross_entropy_room, .forward = forward});
