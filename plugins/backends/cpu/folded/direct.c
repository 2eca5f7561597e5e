/* Any convolution without groups, as a product of the weights with patches that are read where they
 * lie. The input has no padding, or has been staged with it. */
#include "folded.h"

enum {
    MOST_ROWS = 240,         /* in a block */
    BLOCK_BYTES = 320 << 10, /* of its input, which stays in the cache while the panels go by */
    MOST_STEPS = 768,        /* of floats in a piece of a panel, which stays while the tiles do */
    GROUP = 24,              /* rows that are finished together: whole tiles of any height */
    FEWEST_TASKS = 12,       /* for each worker, if the work can be cut so finely */
};

typedef struct workspace {
    sums_row sums[MOST_ROWS];
    int64_t places[MOST_ROWS], offsets[MOST_ROWS], runs[MOST_RUNS];
    const char *x;
    _Alignas(LINE_BYTES) char staged[];
} workspace;

patch_shape patch_of(const rn_folded_conv *op)
{
    const int64_t *kernel = op->window.kernel;
    const int64_t bytes = kernel[2] * op->in.c * value_size(op->is_int8);

    return (patch_shape){kernel[0] * kernel[1], bytes, divide_up(bytes, STEP)};
}

/* Each sum's first value, and then the panels. */
int64_t direct_vectors(const rn_folded_conv *op)
{
    const patch_shape patch = patch_of(op);

    return divide_up(op->out.c, LANES) * (1 + patch.runs * patch.run_steps);
}

static vector *panels_of(const folded_job *job)
{
    return job->weights + divide_up(job->op->out.c, LANES);
}

/* Takes the zeros of the input's coding out of a sum of its bytes. */
static int32_t start_of_sum(const folded_job *job, int64_t k)
{
    const int64_t channels = job->op->in.c, terms = rn_terms(job->op);
    const float *zeros = job->op->x_coding + channels;
    const uint8_t *weights = job->op->weight.u8 + k * terms;
    integers sums = {0};
    int32_t sum = 0;

    for (const uint8_t *tap = weights; tap < weights + terms; tap += channels)
        for (int64_t c = 0; c < channels; c += LANES) {
            const vector zero = load_some(zeros + c, channels - c) - (float)bias_of_bytes(job->how);
            const vector weight = load_bytes(tap + c, channels - c) - (float)RN_WEIGHT_ZERO;

            sums += __builtin_convertvector(first_of(zero * weight, channels - c, 0), integers);
        }
    for (int lane = 0; lane < LANES; lane++)
        sum += sums[lane];
    return -sum;
}

void prepare_direct(const folded_job *job, int64_t panel)
{
    const rn_folded_conv *op = job->op;
    const span vectors = vectors_of(op, panel);

    pack_panel(op, patch_of(op), panel, panels_of(job));
    for (int64_t v = vectors.first; v < vectors.end; v++) {
        integers start = {0};

        for (int64_t k = v * LANES; op->is_int8 && k < least(op->out.c, (v + 1) * LANES); k++)
            start[k % LANES] = start_of_sum(job, k);
        job->weights[v] = (vector)start;
    }
}

/* Where each run lies in a patch, and each row's patch in w->x. */
static void locate(const folded_job *job, span rows, workspace *w)
{
    const rn_folded_conv *op = job->op;
    const int64_t *kernel = op->window.kernel, *stride = op->window.stride, width = op->convolved.w;
    const rn_extent in = job->extent;
    const int64_t pixel = in.c * value_size(op->is_int8);
    const bool is_staged = is_staged_in_blocks(op);
    const int64_t origin = is_staged ? rows.first : 0;

    w->x = is_staged ? w->staged : job->x;
    if (is_staged)
        stage_input(job, rows, w->staged);
    for (int64_t t = 0; t < kernel[0]; t++)
        for (int64_t h = 0; h < kernel[1]; h++)
            w->runs[t * kernel[1] + h] = (t * in.h + h) * in.w * pixel;
    for (int64_t line = rows.first / width, row = rows.first; row < rows.end; line++) {
        const place at = place_of(op->convolved, line);
        const int64_t corner =
            line_at(in, at.n, at.t * stride[0], at.h * stride[1]) * in.w - origin;

        for (; row < least(rows.end, (line + 1) * width); row++) {
            w->places[row - rows.first] = row * op->out.c;
            w->offsets[row - rows.first] = (corner + (row - line * width) * stride[2]) * pixel;
        }
    }
}

typedef struct piece {
    span runs, steps;
} piece;

/* Sums of bytes are never cut, as they are floats by the time that they are stored. */
static int64_t most_steps(const rn_folded_conv *op)
{
    return op->is_int8 ? RN_MOST_INT8_TERMS : MOST_STEPS;
}

static piece piece_from(const rn_folded_conv *op, patch_shape patch, int64_t run, int64_t step)
{
    const int64_t limit = most_steps(op), steps = patch.run_steps;

    if (patch.runs * steps <= limit)
        return (piece){{run, patch.runs}, {0, steps}};
    return (piece){{run, least(patch.runs, run + most(1, limit / steps))},
                   {step, least(steps, step + divide_up(steps, divide_up(steps, limit)))}};
}

/* Some of the tiles that a block of rows has for one panel. */
typedef struct task {
    const ending *ending;
    int64_t rows, panel, next_panel;
    int64_t part, parts;
} task;

/* Takes the tiles through one piece of the weights. After the last piece, it finishes them. */
static void apply_piece(const folded_job *job, const task *t, sums_job each, bool is_last,
                        workspace *w)
{
    const span vectors = vectors_of(job->op, t->panel);
    const int64_t width = length(vectors),
                  tiles = most(1, divide_up(t->rows, tile_height(job->how, width)));
    const int64_t height = t->rows / tiles, taller = t->rows % tiles;
    const span mine = part_of(tiles, t->part, t->parts);
    int64_t row = mine.first * height + least(mine.first, taller);
    some_sums ready = {w->sums + row, w->places + row, 0, vectors};

    each.pace = pace_for(width, tiles);
    const int64_t fetched = each.run_count * each.run_steps * each.pace;

    each.ahead += mine.first * fetched;
    for (int64_t tile = mine.first; tile < mine.end; tile++, each.ahead += fetched) {
        const int64_t count = height + (tile < taller);

        each.rows = w->offsets + row;
        each.sums = ready.rows + ready.count;
        if (is_last)
            fetch_for_finish(t->ending, &(some_sums){NULL, w->places + row, count, vectors});
        sums_kernels[job->how][count - 1][width - 1](&each);
        row += count;
        ready.count += count;
        if (!is_last || (ready.count < GROUP && tile + 1 < mine.end))
            continue;
        finish(t->ending, &ready);
        ready =
            (some_sums){each.continues ? w->sums + row : ready.rows, w->places + row, 0, vectors};
    }
}

static void do_task(const folded_job *job, const task *t, workspace *w)
{
    const rn_folded_conv *op = job->op;
    const patch_shape patch = patch_of(op);
    const int64_t depth = patch.runs * patch.run_steps;
    const span vectors = vectors_of(op, t->panel);
    const vector *next_panel = panels_of(job) + vectors_of(op, t->next_panel).first * depth;
    sums_job each = {.weights = panels_of(job) + vectors.first * depth,
                     .start = job->weights + vectors.first};

    for (piece p = piece_from(op, patch, 0, 0);; each.continues = true) {
        const bool ends_run = p.steps.end == patch.run_steps;
        const bool is_last = ends_run && p.runs.end == patch.runs;
        const vector *next = each.weights + length(p.runs) * length(p.steps) * length(vectors);

        each.x = w->x + p.steps.first * STEP;
        each.runs = w->runs + p.runs.first;
        each.run_count = length(p.runs);
        each.run_steps = length(p.steps);
        each.ahead = (const char *)(is_last ? next_panel : next);
        apply_piece(job, t, each, is_last, w);
        if (is_last)
            return;
        each.weights = next;
        p = piece_from(op, patch, ends_run ? p.runs.end : p.runs.first, ends_run ? 0 : p.steps.end);
    }
}

static int64_t row_bytes(const rn_folded_conv *op)
{
    const int64_t *kernel = op->window.kernel, *stride = op->window.stride;

    return kernel[0] * least(kernel[1], stride[1]) * least(kernel[2], stride[2]) * op->in.c *
           value_size(op->is_int8);
}

void convolve(const folded_job *job, const ending *end, span rows, char *scratch)
{
    const span panels = {0, panel_count(job->op)};
    workspace *w = (workspace *)scratch;

    for (; rows.first < rows.end; rows.first += MOST_ROWS) {
        const int64_t count = least(MOST_ROWS, length(rows));

        locate(job, (span){rows.first, rows.first + count}, w);
        for (int64_t panel = 0; panel < panels.end; panel++)
            do_task(job, &(task){end, count, panel, panel_after(panels, panel), 0, 1}, w);
    }
}

static int64_t block_rows(const rn_folded_conv *op)
{
    const int64_t bytes = is_staged_in_blocks(op) ? BLOCK_BYTES / 2 : BLOCK_BYTES;

    return least(MOST_ROWS, most(3, bytes / row_bytes(op) / GROUP) * GROUP);
}

static int64_t scratch_bytes(const rn_folded_conv *op)
{
    const int64_t rows = is_staged_in_blocks(op) ? least(block_rows(op), rn_positions(op->in)) : 0;

    return (int64_t)sizeof(workspace) + rows * row_bytes(op) + STEP;
}

static void help(const folded_job *job, int owner, workspace *w)
{
    const rn_folded_conv *op = job->op;
    const patch_shape patch = patch_of(op);
    const share its = share_for(op, rn_positions(op->out), row_bytes(op),
                                direct_vectors(op) * (int64_t)sizeof(vector), owner, job->workers);
    const int64_t rows = length(its.rows), panels = length(its.panels);
    const int64_t blocks = divide_up(rows, block_rows(op)), wholes = most(1, blocks * panels);
    const bool is_one_piece = patch.runs * patch.run_steps <= most_steps(op);
    const int64_t finest = is_one_piece ? divide_up(rows / most(1, blocks), GROUP) : 1;
    const int64_t parts = most(1, least(finest, divide_up(FEWEST_TASKS, wholes)));

    for (int64_t i, located = -1; (i = take_task(job, owner)) < blocks * panels * parts;) {
        const int64_t block = i / parts / panels, panel = its.panels.first + i / parts % panels;
        const span part = aligned_part_of(rows, GROUP, block, blocks);

        if (block != located)
            locate(job, (span){its.rows.first + part.first, its.rows.first + part.end}, w);
        located = block;
        do_task(job,
                &(task){&job->ending, length(part), panel, panel_after(its.panels, panel),
                        i % parts, parts},
                w);
    }
}

static void run(const folded_job *job, int worker, char *scratch)
{
    EACH_OWNER(owner, job, worker)
        help(job, owner, (workspace *)scratch);
}

const folded_method direct_method = {direct_vectors, prepare_direct, scratch_bytes, run,
                                     .reads_staged = true};
