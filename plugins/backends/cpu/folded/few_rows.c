/* A product with very few rows, which reads each weight about once and so leaves them unpacked. */
#include "folded.h"

static int64_t nothing(const rn_folded_conv *op)
{
    (void)op;
    return 0;
}

/* The sums of `count` outputs, each in its lane. */
static vector dot(const float *x, const float *weights, int64_t inputs, int64_t count)
{
    enum { AT_ONCE = 4 };
    vector partial[LANES] = {0}, sums = {0};

    for (int64_t k = 0; k < count; k += AT_ONCE) {
        vector own[AT_ONCE] = {0};

        for (int64_t c = 0; c < inputs; c += LANES) {
            const vector value = load_some(x + c, inputs - c);

            UNROLLED
            for (int i = 0; i < AT_ONCE; i++) {
                const float *weight = weights + least(k + i, count - 1) * inputs + c;

                __builtin_prefetch(weight + AT_ONCE * inputs, 0, 2);
                own[i] += value * load_some(weight, inputs - c);
            }
        }
        UNROLLED
        for (int i = 0; i < AT_ONCE; i++)
            partial[k + i] = own[i];
    }
    transpose_square(partial);
    for (int i = 0; i < LANES; i++)
        sums += partial[i];
    return sums;
}

static void run(const folded_job *job, int worker, char *scratch)
{
    const rn_folded_conv *op = job->op;
    const int64_t inputs = op->in.c;
    const span mine = part_of(divide_up(op->out.c, LANES), worker, job->workers);

    (void)scratch;
    for (int64_t v = mine.first; v < mine.end; v++)
        for (int64_t row = 0; row < rn_positions(op->out); row++) {
            sums_row sums = {dot(op->x.f32 + row * inputs, op->weight.f32 + v * LANES * inputs,
                                 inputs, least(LANES, op->out.c - v * LANES))};

            finish(&job->ending, &(some_sums){&sums, &(int64_t){row * op->out.c}, 1, {v, v + 1}});
        }
}

const folded_method dots_method = {nothing, NULL, nothing, run};
