/* Batch norm. It is ours, since cuDNN has no splits, sums across ranks or pooling, and cannot
 * replay a training pass from what that pass saved. Each direction is a tally, a join and a walk.
 */
#include "sums.h"

typedef struct layout {
    normalizing norm;
    carving saved, scratch;
} layout;

static int64_t groups_in(const rn_batch_norm *op)
{
    return rn_splits(op) * op->in.c;
}

static bool involves_ranks(const void *op)
{
    return ((const rn_batch_norm *)op)->across.combine;
}

static layout lay_out(const rn_batch_norm *op, void *saved, void *scratch)
{
    const int64_t groups = groups_in(op), splits = rn_splits(op);
    layout all = {
        {.op = *op, .joins_last = splits == 1 && !involves_ranks(op)}, {saved, 0}, {scratch, 0}};
    normalizing *norm = &all.norm;

    norm->mean = carve(&all.saved, groups, sizeof(float));
    norm->inverse_std = carve(&all.saved, groups, sizeof(float));
    norm->scale = carve(&all.saved, groups, sizeof(float));
    if (op->has_residual && op->activation == RN_RELU)
        norm->gates = carve(&all.saved, octets_of(op->in), 1);
    if (op->has_pool)
        norm->pool = (rn_pool){.in = op->in,
                               .out = op->out,
                               .window = op->pool,
                               .x = op->x,
                               .y = op->y,
                               .winners = carve(&all.saved, rn_volume(op->out), 1),
                               .dy = op->dy};
    norm->sums.tiles = tiling_for(splits, rn_positions(op->in) / splits, op->in.c);
    norm->sums.partials = carve_partials(&all.scratch, norm->sums.tiles);
    norm->own = carve(&all.scratch, groups, sizeof(pair));
    norm->shared = carve(&all.scratch, groups, sizeof(totals));
    norm->offset = carve(&all.scratch, groups, sizeof(float));
    norm->tilt = carve(&all.scratch, groups, sizeof(float));
    return all;
}

static void *carve_unpooled(layout *all, bool narrow)
{
    const rn_batch_norm *op = &all->norm.op;

    return carve(&all->scratch, op->has_pool ? rn_volume(op->in) : 0, (size_t)value_size(narrow));
}

static rn_room room(gpu *self, const void *op, bool narrow)
{
    layout all = lay_out(op, NULL, NULL);
    const size_t forward_scratch = carved_bytes(all.scratch);

    (void)self;
    carve_unpooled(&all, narrow);
    return (rn_room){carved_bytes(all.saved), forward_scratch, carved_bytes(all.scratch)};
}

static form form_for(const rn_batch_norm *op, bool narrow)
{
    return FORM(narrow, op->in.c, op->x.any, op->residual.any, op->bias, op->y.any, op->dy.any,
                op->dx.any, op->dresidual.any);
}

static void share_totals(const normalizing *norm)
{
    rn_combine(norm->op.across, (double *)norm->shared, 3 * groups_in(&norm->op), RN_SUM);
}

static void forward(gpu *self, const void *arguments, bool narrow)
{
    const rn_batch_norm *op = arguments;
    const normalizing norm = lay_out(op, op->saved, op->scratch).norm;
    const int64_t blocks = blocks_in(norm.sums.tiles);
    const form shape = form_for(op, narrow);

    if (op->training && !op->replay) {
        LAUNCH(self, sum_inputs, blocks, shape, &norm);
        LAUNCH(self, join_inputs, groups_in(op), shape, &norm);
        share_totals(&norm);
    }
    if (!op->replay && !(op->training && norm.joins_last))
        LAUNCH(self, settle_statistics, op->in.c, shape, &norm);
    if (op->has_pool)
        LAUNCH(self, normalize_and_pool, octets_of(op->out), shape, &norm);
    else
        LAUNCH(self, normalize, blocks, shape, &norm);
}

static void backward(gpu *self, const void *arguments, bool narrow)
{
    const rn_batch_norm *op = arguments;
    layout all = lay_out(op, op->saved, op->scratch);
    normalizing *norm = &all.norm;
    const int64_t blocks = blocks_in(norm->sums.tiles);
    const form shape = form_for(op, narrow);

    if (op->has_pool) {
        norm->op.dy.any = norm->pool.dx.any = carve_unpooled(&all, narrow);
        LAUNCH(self, unpool, octets_of(op->in), shape, &norm->pool);
    }
    if (op->training || op->dweight || op->dbias) {
        LAUNCH(self, sum_gradients, blocks, shape, norm);
        LAUNCH(self, join_gradients, groups_in(op), shape, norm);
        share_totals(norm);
        if (!norm->joins_last)
            LAUNCH(self, settle_gradients, op->in.c, shape, norm);
    }
    if (op->dx.any || op->dresidual.any)
        LAUNCH(self, input_gradient, blocks, shape, norm);
}

GPU_KERNEL(batch_norm, .room = room, .forward = forward, .backward = backward,
           .stands_alone = involves_ranks);
