/* Chooses an algorithm for a folded convolution, lays out its memory, and runs it. */
#include "winograd_block.h"

enum {
    FEW_CHANNELS = 16, /* with fewer, Winograd's transforms cost more than they save */
    FEW_TILES = 12,    /* with no more, transformed weights take longer to read than to make */
};

static bool is_depthwise(const rn_folded_conv *op)
{
    const int64_t *kernel = op->window.kernel, *stride = op->window.stride, side = kernel[1];

    return op->groups == op->in.c && op->groups == op->out.c && rn_is_flat(&op->window) &&
           kernel[2] == side && (side == 3 || side == 5 || side == 7) && stride[1] == stride[2] &&
           stride[1] <= 2 && op->window.pad[1] < side;
}

static bool suits_winograd(const rn_folded_conv *op)
{
    const int64_t *kernel = op->window.kernel, *stride = op->window.stride;

    return !op->is_int8 && kernel[1] == 3 && kernel[2] == 3 && stride[1] * stride[2] == 1 &&
           least(op->in.c, op->out.c) >= FEW_CHANNELS &&
           least(op->convolved.h, op->convolved.w) >= 3;
}

/* What is left over is quicker by the kernels for training. */
static bool accepts(rn_backend *backend, const void *arguments)
{
    const rn_folded_conv *op = arguments;

    (void)backend;
    if (op->has_gate && !rn_is_pointwise(&op->window))
        return false;
    if (op->groups > 1)
        return is_depthwise(op) && !op->has_pool;
    if (op->has_pool &&
        (!rn_is_flat(&op->pool) || op->pool.kernel[1] > MOST_RUNS || suits_winograd(op)))
        return false;
    return patch_of(op).runs <= MOST_RUNS && (!suits_winograd(op) || rn_is_flat(&op->window));
}

static const folded_method *method_for(const rn_folded_conv *op)
{
    if (op->groups > 1)
        return &depthwise_method;
    if (op->has_pool)
        return &pooling_method;
    if (suits_winograd(op))
        return tile_count(op) > FEW_TILES ? &winograd_method : &lean_winograd_method;
    if (!op->is_int8 && !op->has_gate && rn_is_pointwise(&op->window) &&
        rn_positions(op->out) <= FEW_ROWS)
        return &few_rows_method;
    return &direct_method;
}

static bool is_staged(const rn_folded_conv *op)
{
    return method_for(op)->reads_staged && needs_staging(op) && !is_staged_in_blocks(op);
}

/* op->prepared holds the constants, the staging's table and the weights, in that order. */
static int64_t table_offset(const rn_folded_conv *op)
{
    return divide_up(op->out.c, LANES) * (int64_t)sizeof(channel_constants);
}

static int64_t weights_offset(const rn_folded_conv *op)
{
    return round_up(table_offset(op) + staging_table_bytes(op), LINE_BYTES);
}

static size_t prepared_bytes(rn_backend *backend, const void *op)
{
    (void)backend;
    return (size_t)weights_offset(op) + (size_t)method_for(op)->weight_vectors(op) * sizeof(vector);
}

static int workers_of(const rn_backend *backend, const rn_folded_conv *op)
{
    return workers_for(rn_volume(op->convolved) + op->out.c * rn_terms(op) / 2, backend->threads);
}

/* The scratch memory holds each worker's counter, then each one's own, and then the staged input.
 */
static int64_t worker_bytes(const rn_folded_conv *op)
{
    return round_up(method_for(op)->scratch_bytes(op), LINE_BYTES);
}

static rn_room room(rn_backend *backend, const void *arguments)
{
    const rn_folded_conv *op = arguments;
    const int64_t staged =
        is_staged(op) ? rn_volume(staged_extent(op)) * value_size(op->is_int8) + STEP : 0;

    return (rn_room){
        .forward_scratch =
            (size_t)(workers_of(backend, op) * (LINE_BYTES + worker_bytes(op)) + staged)};
}

static folded_job job_for(const rn_backend *backend, const rn_folded_conv *op)
{
    return (folded_job){.op = op,
                        .how = !op->is_int8             ? FLOATS
                               : backend->has_byte_dots ? BYTE_DOTS
                                                        : BYTE_PAIRS,
                        .workers = workers_of(backend, op),
                        .ending = {op, op->prepared, op->y.any, 0},
                        .weights = (vector *)((char *)op->prepared + weights_offset(op)),
                        .table = (char *)op->prepared + table_offset(op),
                        .x = op->x.any,
                        .extent = op->in};
}

static void prepare(rn_backend *backend, const void *arguments)
{
    const rn_folded_conv *op = arguments;
    const folded_method *method = method_for(op);
    const folded_job job = job_for(backend, op);

    prepare_constants(op, op->prepared);
    if (op->is_int8)
        prepare_staging(op, job.table);
    if (!method->prepare)
        return;
    EACH_WORKER(worker, job.workers) {
        const span panels = part_of(panel_count(op), worker, job.workers);

        for (int64_t panel = panels.first; panel < panels.end; panel++)
            method->prepare(&job, panel);
    }
}

static void forward(rn_backend *backend, const void *arguments)
{
    const rn_folded_conv *op = arguments;
    const folded_method *method = method_for(op);
    const int64_t each = worker_bytes(op);
    folded_job job = job_for(backend, op);
    char *scratch = (char *)op->scratch + job.workers * LINE_BYTES;

    job.counters = op->scratch;
    for (int worker = 0; worker < job.workers; worker++)
        atomic_init(&job.counters[worker].taken, 0);
    if (is_staged(op)) {
        char *staged = scratch + job.workers * each;

        EACH_WORKER(worker, job.workers) {
            const span mine = part_of(rn_positions(staged_extent(op)), worker, job.workers);

            stage_input(&job, mine, staged + mine.first * op->in.c * value_size(op->is_int8));
        }
        job.x = staged;
        job.extent = staged_extent(op);
    }
    EACH_WORKER(worker, job.workers)
        method->run(&job, worker, scratch + worker * each);
}

RN_KERNEL(folded_conv, RN_F32, .accepts = accepts, .room = room, .forward = forward,
          .prepared_bytes = prepared_bytes, .prepare = prepare);
