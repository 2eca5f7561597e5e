/* Any convolution without groups, as a product of the weights with patches that are read where they
 * lie. The input has no padding, or has been staged with it. */
#include "folded.h"

enum {
    MOST_ROWS = 240,         /* in a block */
    BLOCK_BYTES = 320 << 10, /* of its input, which stays in the cache while the panels go by */
    MOST_STEPS = 512,        /* in a piece of a panel, which stays while the block's tiles do */
};

typedef struct workspace {
    sums_row sums[MOST_ROWS];
    int64_t positions[MOST_ROWS], offsets[MOST_ROWS], runs[MOST_RUNS];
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

/* Where each run lies in a patch, and each row's patch in the input. */
static void locate(const folded_job *job, span rows, workspace *w)
{
    const rn_folded_conv *op = job->op;
    const int64_t *kernel = op->window.kernel, *stride = op->window.stride, width = op->convolved.w;
    const rn_extent in = job->extent;
    const int64_t pixel = in.c * value_size(op->is_int8);

    for (int64_t t = 0; t < kernel[0]; t++)
        for (int64_t h = 0; h < kernel[1]; h++)
            w->runs[t * kernel[1] + h] = (t * in.h + h) * in.w * pixel;
    for (int64_t line = rows.first / width, row = rows.first; row < rows.end; line++) {
        const place at = place_of(op->convolved, line);
        const int64_t corner = line_at(in, at.n, at.t * stride[0], at.h * stride[1]) * in.w;

        for (; row < least(rows.end, (line + 1) * width); row++) {
            w->positions[row - rows.first] = row;
            w->offsets[row - rows.first] = (corner + (row - line * width) * stride[2]) * pixel;
        }
    }
}

typedef struct piece {
    span runs, steps;
} piece;

static piece piece_from(patch_shape patch, int64_t run, int64_t step)
{
    const int64_t each = divide_up(patch.run_steps, divide_up(patch.run_steps, MOST_STEPS));

    return (piece){{run, least(patch.runs, run + most(1, MOST_STEPS / patch.run_steps))},
                   {step, least(patch.run_steps, step + each)}};
}

static piece piece_after(patch_shape patch, piece p)
{
    return p.steps.end < patch.run_steps ? piece_from(patch, p.runs.first, p.steps.end)
                                         : piece_from(patch, p.runs.end, 0);
}

/* `next_panel` is where the weights go on after this panel's. */
static void apply_panel(const folded_job *job, const ending *end, int64_t rows, span vectors,
                        const vector *next_panel, workspace *w)
{
    const patch_shape patch = patch_of(job->op);
    const int64_t width = length(vectors), tiles = divide_up(rows, tile_height(job->how, width));
    const int64_t height = rows / tiles, taller = rows % tiles;
    sums_job each = {.weights = panels_of(job) + vectors.first * patch.runs * patch.run_steps,
                     .start = job->weights + vectors.first,
                     .pace = pace_for(width, tiles)};

    for (piece p = piece_from(patch, 0, 0); length(p.runs) > 0; p = piece_after(patch, p)) {
        const bool is_last = p.runs.end == patch.runs && p.steps.end == patch.run_steps;
        const int64_t steps = length(p.runs) * length(p.steps);

        each.x = job->x + p.steps.first * STEP;
        each.runs = w->runs + p.runs.first;
        each.run_count = length(p.runs);
        each.run_steps = length(p.steps);
        each.ahead = (const char *)(is_last ? next_panel : each.weights + steps * width);
        for (int64_t tile = 0, row = 0; tile < tiles; tile++) {
            const int64_t count = height + (tile < taller);

            each.rows = w->offsets + row;
            each.sums = w->sums + (is_last && !each.continues ? 0 : row);
            if (is_last)
                fetch_for_finish(end, w->positions + row, count, vectors);
            sums_kernels[job->how][count - 1][width - 1](&each);
            if (is_last)
                finish(end, (const sums_row *)each.sums, w->positions + row, count, vectors);
            each.ahead += steps * each.pace;
            row += count;
        }
        each.weights += steps * width;
        each.continues = true;
    }
}

static int64_t row_bytes(const rn_folded_conv *op)
{
    const int64_t *kernel = op->window.kernel, *stride = op->window.stride;

    return kernel[0] * least(kernel[1], stride[1]) * least(kernel[2], stride[2]) * op->in.c *
           value_size(op->is_int8);
}

void convolve(const folded_job *job, const ending *end, share mine, char *scratch)
{
    enum { WHOLE_TILES = 24 };
    const rn_folded_conv *op = job->op;
    const patch_shape patch = patch_of(op);
    const int64_t fitting = BLOCK_BYTES / row_bytes(op) / WHOLE_TILES * WHOLE_TILES;
    const int64_t blocks = divide_up(length(mine.rows), least(MOST_ROWS, most(72, fitting)));
    workspace *w = (workspace *)scratch;

    for (int64_t block = 0; block < blocks; block++) {
        const span part = aligned_part_of(length(mine.rows), WHOLE_TILES, block, blocks);

        locate(job, (span){mine.rows.first + part.first, mine.rows.first + part.end}, w);
        for (int64_t panel = mine.panels.first; panel < mine.panels.end; panel++) {
            const span next =
                vectors_of(op, panel + 1 < mine.panels.end ? panel + 1 : mine.panels.first);

            apply_panel(job, end, length(part), vectors_of(op, panel),
                        panels_of(job) + next.first * patch.runs * patch.run_steps, w);
        }
    }
}

static int64_t scratch_bytes(const rn_folded_conv *op)
{
    (void)op;
    return sizeof(workspace);
}

static void run(const folded_job *job, int worker, char *scratch)
{
    const rn_folded_conv *op = job->op;

    convolve(job, &job->ending,
             share_for(op, rn_positions(op->out), row_bytes(op),
                       direct_vectors(op) * (int64_t)sizeof(vector), worker, job->workers),
             scratch);
}

const folded_method direct_method = {direct_vectors, prepare_direct, scratch_bytes, run};
