/* A 1x1 convolution of very few positions, such as one picture's means. Packing the weights would
 * take longer than using them, so each output is a dot product with its weights where they lie. */
#include "conv.h"

/* Of x with up to LANES rows of weights. */
static vector dot_products(const float *x, const float *weights, int64_t inputs, int64_t rows)
{
    vector sums[LANES] = {0}, total = {0};

    for (int64_t c = 0; c < inputs; c += LANES) {
        const vector values = load_some(x + c, inputs - c);

        UNROLLED
        for (int i = 0; i < LANES; i++) {
            __builtin_prefetch(weights + (inputs + c + i) * LANES, 0, 2);
            if (i < rows)
                sums[i] += values * load_some(weights + i * inputs + c, inputs - c);
        }
    }
    transpose_square(sums);
    UNROLLED
    for (int i = 0; i < LANES; i++)
        total += sums[i];
    return total;
}

static int64_t vector_count(const conv_pass *pass)
{
    return divide_up(pass->to.c, LANES);
}

static void run(const conv_pass *pass, span vectors, float *scratch)
{
    const int64_t inputs = pass->from.c, outputs = pass->to.c;

    (void)scratch;
    for (int64_t k = vectors.first * LANES; k < vectors.end * LANES; k += LANES)
        for (int64_t row = 0; row < rn_positions(pass->to); row++) {
            float *y = pass->destination + row * outputs + k;
            const vector sums =
                dot_products(pass->source + row * inputs, pass->op->weight.f32 + k * inputs, inputs,
                             outputs - k);

            store_some(y, pass->add ? sums + load_some(y, outputs - k) : sums, outputs - k);
        }
}

static int64_t no_scratch(const conv_pass *pass)
{
    (void)pass;
    return 0;
}

const pass_method dots_pass = {no_scratch, vector_count, run};
