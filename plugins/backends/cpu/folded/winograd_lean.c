/* Winograd's method for a few tiles, where reading transformed weights, which are four times as
 * many, would take longer than using them. They are transformed in registers instead. */
#include "../winograd_matrices.h"
#include "winograd_block.h"

enum {
    GROUP = TILE_VECTORS, /* tiles, whose sums for one row of points fill the registers */
    CHUNK = 32,           /* input channels, whose weights stay in the nearest cache */
    KERNEL_SIDE = 3,
    KERNEL_TAPS = KERNEL_SIDE * KERNEL_SIDE,
};

/* The points of F_4_3, whose squares are 1/2 and 2. */
#define NEAR 0.70710678f
#define FAR 1.41421356f

/* G's rows without their factors, which `gain_of` has. */
static const float abscissas[PATCH] = {0, NEAR, -NEAR, FAR, -FAR, 0};

static float gain_of(int index)
{
    return index % (PATCH - 1) == 0 ? 1 : index <= 2 ? weight_at(&F_4_3, 0) : weight_at(&F_4_3, 1);
}

/* For each vector of outputs, each input's nine weights. */
static int64_t weight_vectors(const rn_folded_conv *op)
{
    return divide_up(op->out.c, LANES) * op->in.c * KERNEL_TAPS;
}

static void prepare(const folded_job *job, int64_t panel)
{
    const rn_folded_conv *op = job->op;
    const int64_t inputs = op->in.c;
    const span vectors = vectors_of(op, panel);

    for (int64_t v = vectors.first; v < vectors.end; v++)
        for (int64_t c = 0; c < inputs; c += LANES)
            for (int tap = 0; tap < KERNEL_TAPS; tap++)
                transpose_into((float *)(job->weights + (v * inputs + c) * KERNEL_TAPS + tap),
                               KERNEL_TAPS * LANES,
                               op->weight.f32 + (v * LANES * KERNEL_TAPS + tap) * inputs + c,
                               KERNEL_TAPS * inputs, op->out.c - v * LANES, inputs - c, splat(1));
}

/* One group's patches for one input. */
typedef float group_values[PATCH][GROUP];

static int64_t group_count(const rn_folded_conv *op)
{
    return divide_up(tile_count(op), GROUP);
}

static int64_t scratch_bytes(const rn_folded_conv *op)
{
    return round_up(block_bytes(op, group_count(op) * GROUP), LINE_BYTES) +
           group_count(op) * op->in.c * PATCH * (int64_t)sizeof(group_values);
}

/* Puts the values that one step reads together, by group, row of points and input. */
static void regroup(const tile_block *b, group_values *to)
{
    const int64_t inputs = b->job->op->in.c, tiles = length(b->tiles);

    for (int64_t first = 0; first < tiles; first += GROUP)
        for (int row = 0; row < PATCH; row++, to += inputs)
            for (int64_t c = 0; c < inputs; c += LANES)
                for (int part = 0; part < PATCH * GROUP; part += LANES) {
                    vector square[LANES];

                    UNROLLED
                    for (int i = 0; i < LANES; i++) {
                        const int column = (int)least((part + i) / GROUP, PATCH - 1);

                        square[i] = gain_of(row) * gain_of(column) *
                                    load(b->patches + (row * PATCH + column) * b->point_stride +
                                         least(first + i % GROUP, tiles - 1) * b->tile_stride + c);
                    }
                    transpose_square(square);
                    for (int64_t i = 0; i < least(LANES, inputs - c); i++)
                        store_some(*to[c + i] + part, square[i], PATCH * GROUP - part);
                }
}

typedef vector group_sums[PATCH][GROUP];

INLINE void add_products(vector *sums, vector weight, const float *values)
{
    UNROLLED
    for (int tile = 0; tile < GROUP; tile++)
        sums[tile] += weight * values[tile];
}

/* The first and the last row of points take one row of the kernel as it is. The others mix them. */
INLINE void sum_row(bool mixes, float x, const vector *weights, group_values *values, int64_t depth,
                    const char *ahead, group_sums kept)
{
    group_sums sums;

    UNROLLED
    for (int i = 0; i < PATCH * GROUP; i++)
        sums[i / GROUP][i % GROUP] = kept[i / GROUP][i % GROUP];
    for (int64_t c = 0; c < depth; c++, weights += KERNEL_TAPS) {
        vector w[KERNEL_SIDE];

        __builtin_prefetch(ahead + c * 2 * (int64_t)sizeof(vector), 0, 2);
        __builtin_prefetch(ahead + (c * 2 + 1) * (int64_t)sizeof(vector), 0, 2);
        UNROLLED
        for (int i = 0; i < KERNEL_SIDE; i++)
            w[i] = in_register(mixes ? weights[i] + x * (weights[3 + i] + x * weights[6 + i])
                                     : weights[i]);
        add_products(sums[0], w[0], values[c][0]);
        add_products(sums[5], w[2], values[c][5]);
        const vector near = w[0] + 0.5f * w[2], far = w[0] + (w[2] + w[2]);
        const vector near_odd = NEAR * w[1], far_odd = near_odd + near_odd;

        add_products(sums[1], near + in_register(near_odd), values[c][1]);
        add_products(sums[2], near - in_register(near_odd), values[c][2]);
        add_products(sums[3], far + far_odd, values[c][3]);
        add_products(sums[4], far - far_odd, values[c][4]);
    }
    UNROLLED
    for (int i = 0; i < PATCH * GROUP; i++)
        kept[i / GROUP][i % GROUP] = sums[i / GROUP][i % GROUP];
}

/* Fills in the block's sums for one vector of outputs. */
static void sum_vector(const tile_block *b, group_values *values, int64_t v)
{
    const int64_t inputs = b->job->op->in.c, tiles = length(b->tiles);

    for (int64_t first = 0; first < tiles; first += GROUP, values += PATCH * inputs) {
        group_sums sums[PATCH] = {0};

        for (int64_t c = 0; c < inputs; c += CHUNK) {
            const vector *weights = b->job->weights + (v * inputs + c) * KERNEL_TAPS;
            const int64_t depth = least(CHUNK, inputs - c);

            for (int row = 0; row < PATCH; row++) {
                const char *ahead = (const char *)(weights + depth * (2 * KERNEL_TAPS + 2 * row));
                group_values *own = values + row * inputs + c;

                if (row % (PATCH - 1))
                    sum_row(true, abscissas[row], weights, own, depth, ahead, sums[row]);
                else
                    sum_row(false, 0, weights + (row ? 6 : 0), own, depth, ahead, sums[row]);
            }
        }
        for (int point = 0; point < POINTS; point++)
            for (int64_t tile = first; tile < least(first + GROUP, tiles); tile++)
                sums_at(b, point)[tile][0] = sums[point / PATCH][point % PATCH][tile - first];
    }
}

/* Every worker transforms all the patches, and so can take any vector of outputs. */
static void run(const folded_job *job, int worker, char *scratch)
{
    const rn_folded_conv *op = job->op;
    const tile_block b = transform_block(job, (span){0, tile_count(op)}, scratch);
    group_values *values =
        (void *)(scratch + round_up(block_bytes(op, group_count(op) * GROUP), LINE_BYTES));

    regroup(&b, values);
    EACH_OWNER(owner, job, worker) {
        const span vectors = part_of(divide_up(op->out.c, LANES), owner, job->workers);

        for (int64_t v; (v = vectors.first + take_task(job, owner)) < vectors.end;) {
            sum_vector(&b, values, v);
            restore_block(&b, (span){v, v + 1});
        }
    }
}

const folded_method lean_winograd_method = {weight_vectors, prepare, scratch_bytes, run,
                                            .reads_staged = false};
