#include "schemes.h"

static const rule F_7_1 = {7, 1, {0}};

INLINE void apply_matrix(matrix *m, const rule *r, vector *out, const vector *in, int count)
{
    if (r->taps > 1) {
        m(r, out, in);
        return;
    }
    UNROLLED
    for (int i = 0; i < count; i++)
        out[i] = in[i];
}

/* ---- Activations ---- */

typedef struct line_job {
    matrix *matrix;
    const rule *rule;
    int inputs, outputs;
} line_job;

INLINE float *value_at(const sheet *s, int64_t line, int i, const float *outside)
{
    return i < s->inside.first || i >= s->inside.end
               ? (float *)outside
               : s->data + line * s->across + (i - s->inside.first) * s->along;
}

INLINE void map_lines(line_job job, sheet to, sheet from, int64_t lines, int64_t channels, bool add)
{
    static const float zeros[PANEL] __attribute__((aligned(64)));
    float discarded[PANEL] __attribute__((aligned(64))) = {0};
    float *in[MOST_POINTS], *out[MOST_POINTS];

    for (int64_t line = 0; line < lines; line++) {
        UNROLLED
        for (int i = 0; i < job.inputs; i++)
            in[i] = value_at(&from, line, i, zeros);
        UNROLLED
        for (int i = 0; i < job.outputs; i++)
            out[i] = value_at(&to, line, i, discarded);
        for (int64_t c = 0; c < channels; c += LANES) {
            vector before[MOST_POINTS], after[MOST_POINTS];

            UNROLLED
            for (int i = 0; i < job.inputs; i++)
                before[i] = in_register(load(in[i] + c));
            apply_matrix(job.matrix, job.rule, after, before, job.outputs);
            UNROLLED
            for (int i = 0; i < job.outputs; i++)
                store(out[i] + c, add ? after[i] + load(out[i] + c) : after[i]);
        }
    }
}

/* ---- Kernels ---- */

INLINE int kernel_points(const rule *r)
{
    return r->taps > 1 ? points_of(r) : 1;
}

INLINE mixture row_of_g(const rule *r, int point)
{
    mixture row = {.taps = r->taps};

    for (int tap = 0; tap < r->taps; tap++) {
        vector unit[3] = {0}, points[MOST_POINTS];

        unit[tap] = splat(1);
        apply_matrix(g_plain, r, points, unit, 1);
        row.shares[tap] = points[point % kernel_points(r)][0];
    }
    return row;
}

INLINE void kernel_in(const rule *r, float *points, const float *taps, mixture mix, int64_t count)
{
    for (int64_t i = 0; i < count; i += LANES) {
        vector mixed[3] = {0}, made[MOST_POINTS];

        UNROLLED
        for (int column = 0; column < 3; column++) {
            UNROLLED
            for (int row = 0; row < r->taps; row++)
                if (column < mix.taps)
                    mixed[row] +=
                        mix.shares[column] * load(taps + (3 * row + column) * WEIGHT_BLOCK + i);
        }
        apply_matrix(g_plain, r, made, mixed, 1);
        UNROLLED
        for (int point = 0; point < kernel_points(r); point++)
            store(points + point * WEIGHT_BLOCK + i, made[point]);
    }
}

INLINE void kernel_out(const rule *r, float *taps, const float *points, mixture mix, int64_t count,
                       bool add)
{
    for (int64_t i = 0; i < count; i += LANES) {
        vector sums[MOST_POINTS], mixed[3];

        UNROLLED
        for (int point = 0; point < kernel_points(r); point++)
            sums[point] = in_register(load(points + point * WEIGHT_BLOCK + i));
        apply_matrix(g_transposed, r, mixed, sums, 1);
        UNROLLED
        for (int column = 0; column < 3; column++) {
            UNROLLED
            for (int row = 0; row < r->taps; row++) {
                float *tap = taps + (3 * row + column) * WEIGHT_BLOCK + i;

                if (column < mix.taps)
                    store(tap, mix.shares[column] * mixed[row] + (add ? load(tap) : splat(0)));
            }
        }
    }
}

/* ---- Each rule's own code ---- */

#define MAPPING(name, ...) \
    static void name(const sheet *to, const sheet *from, int64_t lines, int64_t channels, \
                     bool add) \
    { \
        map_lines((line_job){__VA_ARGS__}, *to, *from, lines, channels, add); \
    }

#define SCHEME(name, tile, taps, points) \
    MAPPING(name##_b, b_transposed, &F_##tile##_##taps, points, points) \
    MAPPING(name##_a, a_plain, &F_##tile##_##taps, tile, points) \
    MAPPING(name##_at, a_transposed, &F_##tile##_##taps, points, tile) \
    static mixture name##_row(int point) \
    { \
        return row_of_g(&F_##tile##_##taps, point); \
    } \
    static void name##_g(float *to, const float *from, mixture mix, int64_t count) \
    { \
        kernel_in(&F_##tile##_##taps, to, from, mix, count); \
    } \
    static void name##_gt(float *to, const float *from, mixture mix, int64_t count, bool add) \
    { \
        kernel_out(&F_##tile##_##taps, to, from, mix, count, add); \
    } \
    const scheme name = {tile,      taps,       points,   name##_b, name##_a, \
                         name##_at, name##_row, name##_g, name##_gt}

SCHEME(four_by_three, 4, 3, 6);
SCHEME(seven_by_three, 7, 3, 9);
SCHEME(seven_by_two, 7, 2, 8);
SCHEME(seven_by_one, 7, 1, 7);
