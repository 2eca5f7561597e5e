/* Attention: cuDNN's fused kernels where they apply, and otherwise products with our softmax
 * between them, a head at a time. Both save the same logarithms, so either backward pass may
 * follow. */
#include "attention_plans.h"
#include "products.h"

#include "calls.h"

#include <math.h>

enum { PARTS = 3 };

/* The two ways share the scratch memory. */
typedef struct layout {
    plan *fused;
    void *workspace, *output_dots, *dquery_sums;
    weighing head;
    size_t bytes;
} layout;

static int64_t query_count(const rn_attention *op)
{
    return op->sequences * op->heads * rn_queries(op);
}

static layout lay_out(gpu *self, const rn_attention *op, bool backward, bool narrow, void *scratch)
{
    const int64_t queries = rn_queries(op), row_length = octets_in(op->tokens) * OCTET;
    const int64_t scores = op->sequences * queries * row_length;
    const size_t size = (size_t)value_size(narrow);
    layout all = {narrow ? attention_plan(self, op, backward) : NULL,
                  .head = {team_for(op->tokens), queries, op->tokens, row_length,
                           op->heads * queries, .scale = (float)(1 / sqrt((double)op->width))}};
    carving apart = {scratch, 0}, fused = apart;

    all.head.scores = carve(&apart, scores, sizeof(float));
    all.head.weights = carve(&apart, scores, size);
    if (backward) {
        all.head.dweights = carve(&apart, scores, sizeof(float));
        all.head.dscores = carve(&apart, scores, size);
    }
    if (all.fused)
        all.workspace = carve(&fused, all.fused->workspace_bytes, 1);
    if (all.fused && backward) {
        all.output_dots = carve(&fused, query_count(op), sizeof(float));
        all.dquery_sums = carve(
            &fused, self->settings.deterministic ? 0 : query_count(op) * op->width, sizeof(float));
    }
    all.bytes = carved_bytes(apart.used > fused.used ? apart : fused);
    return all;
}

static rn_room room(gpu *self, const void *op, bool narrow)
{
    return (rn_room){(size_t)query_count(op) * sizeof(float),
                     lay_out(self, op, false, narrow, NULL).bytes,
                     lay_out(self, op, true, narrow, NULL).bytes};
}

/* One head's queries, keys or values in x or dx, as a matrix for each sequence. */
static factor part_of(const rn_attention *op, const void *x, int part, int64_t head, bool narrow)
{
    const int64_t token = PARTS * op->heads * op->width;

    return (factor){x ? moved_by(x, (part * op->heads + head) * op->width, narrow) : NULL, token,
                    false, op->tokens * token};
}

static factor head_of(const rn_attention *op, const void *y, int64_t head, bool narrow)
{
    const int64_t token = op->heads * op->width;

    return (factor){moved_by(y, head * op->width, narrow), token, false, rn_queries(op) * token};
}

static factor square(const weighing *head, const void *values)
{
    return (factor){values, head->row_length, false, head->queries * head->row_length};
}

static bool run_fused(gpu *self, const rn_attention *op, const layout *all)
{
    _Alignas(ACCESS) float scale = all->head.scale, unit = 1;
    void *operands[ATTENTION_OPERANDS] = {[OUTPUT] = op->y.any,
                                          [LOG_SUMS] = op->saved,
                                          [SCALE] = &scale,
                                          [DOUTPUT] = (void *)op->dy.any,
                                          [UNIT] = &unit,
                                          [OUTPUT_DOTS] = all->output_dots,
                                          [DQUERIES_SUMS] = all->dquery_sums};

    for (int part = 0; part < PARTS; part++) {
        operands[QUERIES + part] = (void *)part_of(op, op->x.any, part, 0, true).values;
        operands[DQUERIES + part] = (void *)part_of(op, op->dx.any, part, 0, true).values;
    }
    if (all->fused && run_plan(self, all->fused, operands, all->workspace))
        return true;
    if (all->fused)
        remark(self, "cuDNN had no engine for attention");
    return false;
}

/* The products over a head's width are scores, and stay float32. */
static void find_scores(gpu *self, const rn_attention *op, factor scores, factor a, factor b,
                        bool narrow)
{
    multiply(self, (product){rn_queries(op), op->tokens, op->width, op->sequences, a, turned(b),
                             (void *)scores.values, scores.row_length, scores.batch_step,
                             .narrow = narrow});
}

/* `weights` is queries x tokens, or its transpose. */
static void weigh(gpu *self, const rn_attention *op, factor result, factor weights, factor values,
                  bool narrow)
{
    const int64_t rows = weights.turned ? op->tokens : rn_queries(op);
    const int64_t depth = weights.turned ? rn_queries(op) : op->tokens;

    multiply(self, (product){rows, op->width, depth, op->sequences, weights, values,
                             (void *)result.values, result.row_length, result.batch_step,
                             .narrow = narrow, .narrow_result = narrow});
}

static void forward(gpu *self, const void *arguments, bool narrow)
{
    const rn_attention *op = arguments;
    const layout all = lay_out(self, op, false, narrow, op->scratch);
    weighing its = all.head;

    if (run_fused(self, op, &all))
        return;
    for (int64_t head = 0; head < op->heads; head++) {
        its.log_sums = (float *)op->saved + head * its.queries;
        find_scores(self, op, square(&its, its.scores),
                    part_of(op, op->x.any, QUERIES, head, narrow),
                    part_of(op, op->x.any, KEYS, head, narrow), narrow);
        LAUNCH(self, softmax, op->sequences * its.queries, any_form(narrow), &its);
        weigh(self, op, head_of(op, op->y.any, head, narrow), square(&its, its.weights),
              part_of(op, op->x.any, VALUES, head, narrow), narrow);
    }
}

static void backward_head(gpu *self, const rn_attention *op, weighing its, int64_t head,
                          bool narrow)
{
    const factor dy = head_of(op, op->dy.any, head, narrow), dscores = square(&its, its.dscores);
    factor x[PARTS], dx[PARTS];

    for (int part = 0; part < PARTS; part++) {
        x[part] = part_of(op, op->x.any, part, head, narrow);
        dx[part] = part_of(op, op->dx.any, part, head, narrow);
    }
    its.log_sums = (float *)op->saved + head * its.queries;
    find_scores(self, op, square(&its, its.scores), x[QUERIES], x[KEYS], narrow);
    find_scores(self, op, square(&its, its.dweights), dy, x[VALUES], narrow);
    LAUNCH(self, score_gradient, op->sequences * its.queries, any_form(narrow), &its);
    weigh(self, op, dx[VALUES], turned(square(&its, its.weights)), dy, narrow);
    weigh(self, op, dx[KEYS], turned(dscores), x[QUERIES], narrow);
    weigh(self, op, dx[QUERIES], dscores, x[KEYS], narrow);
}

static void backward(gpu *self, const void *arguments, bool narrow)
{
    const rn_attention *op = arguments;
    const layout all = lay_out(self, op, true, narrow, op->scratch);
    const int64_t values = op->sequences * op->tokens * PARTS * op->heads * op->width;

    if (run_fused(self, op, &all))
        return;
    if (op->first_only) /* the other tokens' queries have no gradient */
        (void)CUDA(self, cudaMemsetAsync, op->dx.any, 0, (size_t)(values * value_size(narrow)),
                   self->compute);
    for (int64_t head = 0; head < op->heads; head++)
        backward_head(self, op, all.head, head, narrow);
}

GPU_KERNEL(attention, .room = room, .forward = forward, .backward = backward);
