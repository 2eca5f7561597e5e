#include "suite.h"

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
                             .step = STEP,
                             .across = t->across};
    set_subject(t, "%d rows, %d of %d classes", (int)rows, (int)op->classes, (int)all);
    op->labels = given(t, "labels", labels, (size_t)rows * sizeof *labels);
    op->class_weights = toss(t) ? uniform(t, "class_weights", all, 0, 2) : NULL;
    op->smoothing = toss(t) ? 0.1f : 0;
    op->add_to_loss = toss(t);
    op->health = health_at(t, (rn_health){.loss = 3, .gradient_norm = 5});
    op->scratch = opaque(t, "scratch", 3 * (size_t)rows * sizeof(double));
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

void any_loss(trial *t)
{
    rn_cross_entropy op;

    plan_loss(t, &op);
    RUN(t, cross_entropy, &op);
    note_health(t, op.health);
}

void sharded_loss(trial *t)
{
    on_two_ranks(t, any_loss);
}

void bad_loss(trial *t)
{
    rn_cross_entropy op;
    float *logits = plan_loss(t, &op);

    poke(t, logits, op.rows * op.classes - 1, t->number % 2 ? NAN : INFINITY);
    op.dlogits = NULL;
    op.step = t->number < 2 ? 0 : STEP;
    RUN(t, cross_entropy, &op);
    note_health(t, op.health);
    op.step = STEP + 1;
    RUN(t, cross_entropy, &op);
    note_health(t, op.health);
}
