/* Linear layers on our own product, which does the rest of the operation as it goes. Samples
 * that drop path takes out are not multiplied at all. */
#include "plugins/operations/linear.h"
#include "gemm.h"

#include <string.h>

static gemm_plan plan_for_y(const rn_backend *backend, const rn_linear *op)
{
    return plan_gemm(op->rows, op->outputs, op->inputs, false, backend->threads);
}

static gemm_plan plan_for_dx(const rn_backend *backend, const rn_linear *op)
{
    return plan_gemm(op->rows, op->inputs, op->outputs, false, backend->threads);
}

static gemm_plan plan_for_dweight(const rn_backend *backend, const rn_linear *op)
{
    return plan_gemm(op->outputs, op->inputs, op->rows, true, backend->threads);
}

/* The scratch memory holds the outputs' scales, each worker's own, and then the partial sums. */
static int64_t floats_before(const rn_linear *op, int worker)
{
    return round_up(op->outputs, CACHE_LINE) + (int64_t)worker * GEMM_SCRATCH;
}

static float *scratch_of(const rn_linear *op, int worker)
{
    return (float *)op->scratch + floats_before(op, worker);
}

/* What each part of the rows gives towards the weights' gradients, before any scale: the sum of
 * each column of dy and, unless it can go straight into dweight, dy' x. */
typedef struct partial_sums {
    int parts;
    int64_t floats; /* of one part */
    bool has_products;
    int64_t of_dy, products; /* where the first part's begin in the scratch memory */
} partial_sums;

static partial_sums partial_sums_for(const rn_backend *backend, const rn_linear *op)
{
    const int64_t outputs = round_up(op->outputs, CACHE_LINE),
                  first = floats_before(op, backend->threads);
    const int parts = plan_for_dweight(backend, op).depth_parts;
    const bool has_products = op->scales || op->path.rows || parts > 1;

    return (partial_sums){parts, outputs * (has_products ? 1 + op->inputs : 1), has_products, first,
                          first + outputs};
}

/* `start` is sums->of_dy or sums->products. */
static float *sums_of(const rn_linear *op, const partial_sums *sums, int64_t start, int part)
{
    return (float *)op->scratch + start + part * sums->floats;
}

static rn_room room(rn_backend *backend, const void *op)
{
    const partial_sums sums = partial_sums_for(backend, op);
    const size_t packing = (size_t)floats_before(op, backend->threads) * sizeof(float);

    return (rn_room){.forward_scratch = packing,
                     .backward_scratch =
                         packing + (size_t)(sums.parts * sums.floats) * sizeof(float)};
}

/* What multiplies each output of a row that is not dropped, or NULL if nothing does. */
static const float *find_scales(const rn_linear *op)
{
    float *scales = op->scratch;

    if (!op->path.rows)
        return op->scale;
    for (int64_t k = 0; k < op->outputs; k++)
        scales[k] = (op->scale ? op->scale[k] : 1) / (1 - op->path.rate);
    return scales;
}

/* Takes the first of `rows`, and those after it that are dropped or kept like it. */
static span take_run(const rn_linear *op, span *rows)
{
    const int64_t first = rows->first, each = op->path.rows ? op->path.rows : rows->end;

    do
        rows->first = least(rows->end, round_up(rows->first + 1, each));
    while (rows->first < rows->end && rn_drops_row(op, rows->first) == rn_drops_row(op, first));
    return (span){first, rows->first};
}

/* What run_gemm would give, were the product and the bias zero. */
static void skip_gemm(const gemm *g, gemm_part part)
{
    for (int64_t row = part.rows.first; row < part.rows.end; row++)
        for (int64_t at = row * g->stride + part.columns.first, left = length(part.columns);
             left > 0; at += LANES, left -= LANES)
            store_some(g->c + at,
                       (g->add ? load_some(g->c + at, left) : splat(0)) +
                           (g->residual ? load_some(g->residual + at, left) : splat(0)),
                       left);
}

static void run_on_workers(const rn_linear *op, const gemm *g, gemm_plan plan)
{
    EACH_WORKER(worker, plan.workers) {
        gemm_part part = part_of_gemm(&plan, worker);

        for (span rest = part.rows; length(rest) > 0;) {
            part.rows = take_run(op, &rest);
            if (rn_drops_row(op, part.rows.first))
                skip_gemm(g, part);
            else
                run_gemm(g, part, scratch_of(op, worker));
        }
    }
}

static void forward(rn_backend *backend, const void *arguments)
{
    const rn_linear *op = arguments;
    const gemm g = {.a = {op->x.f32, op->inputs, .function = op->activation},
                    .b = {op->weight.f32, op->inputs, true, .scales = find_scales(op)},
                    .c = op->y.f32,
                    .stride = op->outputs,
                    .add = op->add_to_y,
                    .bias = op->bias,
                    .residual = op->residual.f32};

    run_on_workers(op, &g, plan_for_y(backend, op));
}

static void find_dx(const rn_backend *backend, const rn_linear *op, const float *scales)
{
    const gemm g = {.a = {op->dy.f32, op->outputs, .transposed = false},
                    .b = {op->weight.f32, op->inputs, .scales = scales},
                    .c = op->dx.f32,
                    .stride = op->inputs,
                    .slopes_at = op->activation ? op->x.f32 : NULL,
                    .function = op->activation};

    run_on_workers(op, &g, plan_for_dx(backend, op));
}

static void take_partial_sums(const rn_backend *backend, const rn_linear *op,
                              const partial_sums *sums)
{
    const gemm_plan plan = plan_for_dweight(backend, op);

    for (int part = 0; part < sums->parts; part++)
        memset(sums_of(op, sums, sums->of_dy, part), 0, (size_t)op->outputs * sizeof(float));
    EACH_WORKER(worker, plan.workers) {
        const int own = worker / (plan.workers / sums->parts);
        gemm g = {.a = {op->dy.f32, op->outputs, true, .sums = sums_of(op, sums, sums->of_dy, own)},
                  .b = {op->x.f32, op->inputs, .function = op->activation},
                  .c = sums->has_products ? sums_of(op, sums, sums->products, own) : op->dweight,
                  .stride = op->inputs,
                  .add = !sums->has_products};
        gemm_part part = part_of_gemm(&plan, worker);

        for (span rest = part.depth; length(rest) > 0;) {
            part.depth = take_run(op, &rest);
            if (!rn_drops_row(op, part.depth.first)) {
                run_gemm(&g, part, scratch_of(op, worker));
                g.add = true;
            }
        }
        if (!g.add)
            skip_gemm(&g, part);
    }
}

/* The scale's gradient is the sum over the rows of dy (x weight' + bias). Taken as weight . dy' x +
 * bias . dy, it needs no copy of the forward pass's product. */
static void finish_output(const rn_linear *op, const partial_sums *sums, int64_t k, float scale)
{
    const int64_t first = k * op->inputs;
    vector dscale = {0};
    float of_dy = 0;

    for (int64_t c = 0; sums->has_products && c < op->inputs; c += LANES) {
        const int64_t left = op->inputs - c;
        vector sum = {0};

        for (int part = 0; part < sums->parts; part++)
            sum += stream_some(sums_of(op, sums, sums->products, part) + first + c, left);
        if (op->dweight)
            add_some(op->dweight + first + c, scale * sum, left);
        if (op->dscale)
            dscale += sum * stream_some(op->weight.f32 + first + c, left);
    }
    for (int part = 0; part < sums->parts; part++)
        of_dy += sums_of(op, sums, sums->of_dy, part)[k];
    if (op->dbias)
        op->dbias[k] += scale * of_dy;
    if (op->dscale)
        op->dscale[k] += ((float)sum_of_lanes(dscale) + (op->bias ? op->bias[k] * of_dy : 0)) /
                         (1 - op->path.rate);
}

static void add_to_dbias_alone(const rn_linear *op, const float *scales)
{
    for (int64_t row = 0; row < op->rows; row++)
        for (int64_t k = 0, end = rn_drops_row(op, row) ? 0 : op->outputs; k < end; k++)
            op->dbias[k] += op->dy.f32[row * op->outputs + k] * (scales ? scales[k] : 1);
}

static void add_to_weights_gradients(const rn_backend *backend, const rn_linear *op,
                                     const float *scales)
{
    const partial_sums sums = partial_sums_for(backend, op);
    const int workers = workers_for(sums.parts * sums.floats, backend->threads);

    take_partial_sums(backend, op, &sums);
    EACH_WORKER(worker, workers) {
        const span outputs = part_of(op->outputs, worker, workers);

        for (int64_t k = outputs.first; k < outputs.end; k++)
            finish_output(op, &sums, k, scales ? scales[k] : 1);
    }
}

static void pass_on_dy(const rn_backend *backend, const rn_linear *op)
{
    const int workers = workers_for(op->rows * op->outputs, backend->threads);

    EACH_WORKER(worker, workers) {
        const span mine = aligned_part_of(op->rows * op->outputs, CACHE_LINE, worker, workers);
        const float *dy = op->dy.f32;
        float *to = op->dresidual.f32;

        if (!op->add_to_dresidual)
            memcpy(to + mine.first, dy + mine.first, (size_t)length(mine) * sizeof *to);
        else
            for (int64_t i = mine.first; i < mine.end; i += LANES)
                add_some(to + i, stream_some(dy + i, mine.end - i), mine.end - i);
    }
}

static void backward(rn_backend *backend, const void *arguments)
{
    const rn_linear *op = arguments;
    const float *scales = find_scales(op);

    if (op->dresidual.f32)
        pass_on_dy(backend, op);
    if (op->dweight || op->dscale)
        add_to_weights_gradients(backend, op, scales);
    else if (op->dbias)
        add_to_dbias_alone(op, scales);
    if (op->dx.f32)
        find_dx(backend, op, scales);
}

RN_KERNEL(linear, RN_F32, .room = room, .forward = forward, .backward = backward);
