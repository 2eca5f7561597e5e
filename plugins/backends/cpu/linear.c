/* Linear layers on our own product, which does the rest of the operation as it goes. */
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

/* What each part of the rows gives towards the weights' gradients, before any scale: the sum of
 * each column of dy and, unless it can go straight into dweight, dy' x. */
typedef struct partial_sums {
    int parts;
    int64_t floats; /* of one part */
    bool has_products;
    float *of_dy, *products; /* the first part's */
} partial_sums;

static partial_sums partial_sums_for(const rn_backend *backend, const rn_linear *op)
{
    const int64_t outputs = round_up(op->outputs, CACHE_LINE);
    partial_sums sums = {.parts = plan_for_dweight(backend, op).depth_parts};

    sums.has_products = op->scales || sums.parts > 1;
    sums.floats = outputs * (sums.has_products ? 1 + op->inputs : 1);
    if (op->scratch) {
        sums.of_dy = (float *)op->scratch + (int64_t)backend->threads * GEMM_SCRATCH;
        sums.products = sums.of_dy + outputs;
    }
    return sums;
}

static rn_room room(rn_backend *backend, const void *op)
{
    const partial_sums sums = partial_sums_for(backend, op);
    const size_t packing = (size_t)backend->threads * GEMM_SCRATCH * sizeof(float);

    return (rn_room){.forward_scratch = packing,
                     .backward_scratch =
                         packing + (size_t)(sums.parts * sums.floats) * sizeof(float)};
}

static float *scratch_of(const rn_linear *op, int worker)
{
    return (float *)op->scratch + (int64_t)worker * GEMM_SCRATCH;
}

static void run_on_workers(const rn_linear *op, const gemm *g, gemm_plan plan)
{
    EACH_WORKER(worker, plan.workers)
        run_gemm(g, part_of_gemm(&plan, worker), scratch_of(op, worker));
}

static void forward(rn_backend *backend, const void *arguments)
{
    const rn_linear *op = arguments;
    const gemm g = {.a = {op->x.f32, op->inputs, .function = op->activation},
                    .b = {op->weight.f32, op->inputs, true, .scales = op->scale},
                    .c = op->y.f32,
                    .stride = op->outputs,
                    .add = op->add_to_y,
                    .bias = op->bias,
                    .residual = op->residual.f32};

    run_on_workers(op, &g, plan_for_y(backend, op));
}

static void find_dx(const rn_backend *backend, const rn_linear *op)
{
    const gemm g = {.a = {op->dy.f32, op->outputs},
                    .b = {op->weight.f32, op->inputs, .scales = op->scale},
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
        memset(sums->of_dy + part * sums->floats, 0, (size_t)op->outputs * sizeof(float));
    EACH_WORKER(worker, plan.workers) {
        const int64_t own = worker / (plan.workers / sums->parts) * sums->floats;
        const gemm g = {.a = {op->dy.f32, op->outputs, true, .sums = sums->of_dy + own},
                        .b = {op->x.f32, op->inputs, .function = op->activation},
                        .c = sums->has_products ? sums->products + own : op->dweight,
                        .stride = op->inputs,
                        .add = !sums->has_products};

        run_gemm(&g, part_of_gemm(&plan, worker), scratch_of(op, worker));
    }
}

/* The scale's gradient is the sum over the rows of dy (x weight' + bias). Taken as weight . dy' x +
 * bias . dy, it needs no copy of the forward pass's product. */
static void finish_output(const rn_linear *op, const partial_sums *sums, int64_t k)
{
    const int64_t first = k * op->inputs;
    const float scale = op->scale ? op->scale[k] : 1;
    vector dscale = {0};
    float of_dy = 0;

    for (int64_t c = 0; sums->has_products && c < op->inputs; c += LANES) {
        const int64_t left = op->inputs - c;
        vector sum = {0};

        for (int part = 0; part < sums->parts; part++)
            sum += stream_some(sums->products + part * sums->floats + first + c, left);
        if (op->dweight)
            add_some(op->dweight + first + c, scale * sum, left);
        if (op->dscale)
            dscale += sum * stream_some(op->weight.f32 + first + c, left);
    }
    for (int part = 0; part < sums->parts; part++)
        of_dy += sums->of_dy[part * sums->floats + k];
    if (op->dbias)
        op->dbias[k] += scale * of_dy;
    if (op->dscale)
        op->dscale[k] += (float)sum_of_lanes(dscale) + (op->bias ? op->bias[k] * of_dy : 0);
}

static void add_to_weights_gradients(const rn_backend *backend, const rn_linear *op)
{
    partial_sums sums = partial_sums_for(backend, op);
    const int workers = workers_for(sums.parts * sums.floats, backend->threads);

    if (!op->dweight && !op->dscale) {
        for (int64_t row = 0; op->dbias && row < op->rows; row++)
            for (int64_t k = 0; k < op->outputs; k++)
                op->dbias[k] += op->dy.f32[row * op->outputs + k] * (op->scale ? op->scale[k] : 1);
        return;
    }
    take_partial_sums(backend, op, &sums);
    EACH_WORKER(worker, workers) {
        const span outputs = part_of(op->outputs, worker, workers);

        for (int64_t k = outputs.first; k < outputs.end; k++)
            finish_output(op, &sums, k);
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

    if (op->dresidual.f32)
        pass_on_dy(backend, op);
    add_to_weights_gradients(backend, op);
    if (op->dx.f32)
        find_dx(backend, op);
}

RN_KERNEL(linear, RN_F32, .room = room, .forward = forward, .backward = backward);
