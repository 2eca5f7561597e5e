#include "folded_conv.h"

#include "trial/trial.h"

#include <stdlib.h>
#include <string.h>

static const rn_window pointwise = {{1, 1, 1}, {1, 1, 1}, {0}};

static rn_window square(int64_t side, int64_t stride, int64_t pad)
{
    return (rn_window){{1, side, side}, {1, stride, stride}, {0, pad, pad}};
}

static rn_folded_conv conv_of(rn_extent in, rn_window window, int64_t outputs)
{
    const rn_extent out = extent_after(in, &window, outputs);

    return (rn_folded_conv){in, out, out, window, .groups = 1};
}

static void add_pool(rn_folded_conv *op, rn_window pool)
{
    op->has_pool = true;
    op->pool = pool;
    op->out = extent_after(op->convolved, &pool, op->convolved.c);
}

/* Any shape, with channels on both sides of a panel's width, and sums deep enough to be cut. */
static rn_folded_conv pick_conv(trial *t)
{
    const int64_t outputs = pick(t, 1, 150);
    const rn_window window = pick_window(t, 3);
    const rn_extent map = {pick(t, 1, 2), 1, pick(t, 7, 18), pick(t, 7, 18), pick(t, 1, 4)};
    rn_folded_conv op;

    switch (t->number % 5) {
    case 0:
        return conv_of((rn_extent){pick(t, 1, 3), 1, 1, pick(t, 1, 12), pick(t, 1, 2600)},
                       pointwise, outputs);
    case 1:
        return conv_of((rn_extent){2, 1, map.h, map.w, pick(t, 1, 70)},
                       square(1, t->number % 15 == 1 ? 2 : 1, 0), outputs);
    case 2:
        op = conv_of(map, square(pick(t, 3, 7), pick(t, 1, 2), pick(t, 1, 3)), pick(t, 1, 70));
        if (op.out.h > 1 && op.out.w > 1)
            add_pool(&op, toss(t) ? square(3, 2, 1) : square(2, 2, 0));
        return op;
    case 3:
        return conv_of((rn_extent){1, 1, 5, 4, pick(t, 60, 260)}, square(3, 2, 1), outputs);
    default:
        return conv_of(pick_extent(t, &window, pick(t, 1, 20)), window, outputs / 2 + 1);
    }
}

static void try_folded(trial *t, rn_folded_conv *op)
{
    set_window_subject(t, op->in, op->convolved, &op->window);
    op->eps = 1e-3f;
    if (op->has_norm)
        op->running_var = uniform(t, "running_var", op->out.c, 0.5, 2);
    try_forward(t, op);
}

static void pick_neighbours(trial *t, rn_folded_conv *op)
{
    op->has_norm = toss(t);
    op->scales = toss(t);
    op->has_residual = toss(t) && !op->has_pool;
    op->activation = (int32_t)pick(t, 0, RN_FUNCTIONS - 1);
}

/* Sums stay near 1, as in a real model, so that a saturating activation hides no error. */
static void try_in_float(trial *t, rn_folded_conv op)
{
    const double bound = 3 / sqrt((double)rn_terms(&op));

    pick_neighbours(t, &op);
    op.has_gate = rn_taps(&op.window) == 1 && toss(t);
    op.weight.f32 = uniform(t, "weight", op.out.c * rn_terms(&op), -bound, bound);
    try_folded(t, &op);
}

static void any_shape(trial *t)
{
    try_in_float(t, pick_conv(t));
}

static void three_by_three(trial *t)
{
    const rn_extent many_tiles = {pick(t, 1, 3), pick(t, 1, 2), pick(t, 9, 21), pick(t, 9, 21),
                                  pick(t, 16, 40)};
    const rn_extent few = {1, 1, pick(t, 5, 12), pick(t, 5, 12), pick(t, 16, 100)};
    const rn_extent in = t->number % 2 ? few : many_tiles;

    try_in_float(t, conv_of(in, square(3, 1, pick(t, 0, 1)), pick(t, 16, 80)));
}

static void depthwise(trial *t)
{
    const int64_t side = 2 * pick(t, 1, 3) + 1, channels = pick(t, 2, 100);
    const rn_extent in = {pick(t, 1, 2), pick(t, 1, 2), pick(t, 1, 9), pick(t, 1, 40), channels};
    rn_folded_conv op = conv_of(in, square(side, pick(t, 1, 2), side / 2), channels);

    op.groups = channels;
    try_in_float(t, op);
}

/* ---- int8. Every factor is a power of two, so that no rounding may differ. ---- */

static const float *exact_floats(trial *t, const char *name, int64_t count, int64_t powers,
                                 int highest)
{
    float *values = calloc((size_t)count, sizeof *values);

    for (int64_t i = 0; values && i < count; i++)
        values[i] = i < powers ? ldexpf(1, highest - (int)pick(t, 0, 2)) : (float)pick(t, 0, 255);
    const float *made = require(t, values, "there is no memory for %s", name)
                            ? given(t, name, values, (size_t)count * sizeof *values)
                            : NULL;

    free(values);
    return made;
}

static const float *coding(trial *t, const char *name, int64_t channels, int coarsest)
{
    return exact_floats(t, name, 2 * channels, channels, coarsest);
}

/* Only the least and the greatest byte, whose products would saturate a 16-bit sum. */
static const uint8_t *extremes(trial *t, const char *name, int64_t count)
{
    uint8_t *values = calloc((size_t)count, 1);

    for (int64_t i = 0; values && i < count; i++)
        values[i] = toss(t) ? UINT8_MAX : 0;
    const uint8_t *made = require(t, values, "there is no memory for %s", name)
                              ? given(t, name, values, (size_t)count)
                              : NULL;

    free(values);
    return made;
}

static void make_int8(trial *t, rn_folded_conv *op, bool is_extreme)
{
    const int64_t outputs = op->out.c, weights = outputs * rn_terms(op);

    op->is_int8 = true;
    op->x_is_coded = is_extreme || toss(t);
    op->has_gate = !op->x_is_coded && rn_taps(&op->window) == 1 && toss(t);
    op->x_coding = coding(t, "input_coding", op->in.c, -6);
    if (is_extreme)
        op->x.u8 = extremes(t, "x", rn_volume(op->in));
    op->weight.u8 =
        is_extreme ? extremes(t, "weight", weights) : random_bytes(t, "weight", weights);
    op->weight_scale = exact_floats(t, "weight_scale", outputs, outputs, -12);
    op->weight_offset = steps(t, "weight_offset", outputs);
}

static void exactly_in_int8(trial *t)
{
    rn_folded_conv op = pick_conv(t);
    const int64_t outputs = op.out.c, volume = rn_volume(op.out);

    make_int8(t, &op, t->number % 3 == 0);
    op.bias = steps(t, "bias", outputs);
    op.activation = toss(t) ? RN_RELU : RN_IDENTITY;
    op.has_residual = op.residual_is_coded = toss(t) && !op.has_pool;
    if (op.has_residual)
        op.residual_coding = coding(t, "residual_coding", outputs, -3);
    op.y_is_coded = toss(t);
    if (op.y_is_coded)
        op.y_coding = coding(t, "output_coding", outputs, 0);
    op.y.any = random_bytes(t, "y", volume * (op.y_is_coded ? 1 : (int64_t)sizeof(float)));
    try_folded(t, &op);
}

static void int8_with_neighbours(trial *t)
{
    rn_folded_conv op = pick_conv(t);

    make_int8(t, &op, false);
    op.weight_scale = uniform(t, "small weight_scale", op.out.c, 1e-6, 1e-5);
    pick_neighbours(t, &op);
    try_folded(t, &op);
}

/* ---- At scale ---- */

static void of_real_models(trial *t)
{
    static const struct {
        int64_t side, inputs, outputs, kernel, stride;
    } layers[] = {{224, 3, 64, 7, 2},   {56, 64, 64, 3, 1},    {56, 64, 256, 1, 1},
                  {28, 128, 128, 3, 1}, {14, 256, 256, 3, 1},  {14, 1024, 256, 1, 1},
                  {7, 512, 512, 3, 1},  {16, 384, 1536, 1, 1}, {16, 1536, 384, 1, 1}};
    const __typeof__(*layers) *l = &layers[t->number / 2];
    rn_folded_conv op = conv_of((rn_extent){1, 1, l->side, l->side, l->inputs},
                                square(l->kernel, l->stride, l->kernel / 2), l->outputs);

    op.activation = RN_RELU;
    if (t->number % 2) {
        make_int8(t, &op, op.in.c > 3);
        op.y_is_coded = true;
        op.y_coding = coding(t, "output_coding", op.out.c, 0);
    }
    try_folded(t, &op);
    if (op.is_int8)
        strncat(t->subject, ", int8", sizeof t->subject - strlen(t->subject) - 1);
}

const rn_cases rn_folded_conv_cases[] = {
    {"folded convolutions", any_shape, 20, false},
    {"folded 3x3 convolutions", three_by_three, 10, false},
    {"folded depthwise convolutions", depthwise, 12, false},
    {"int8 convolutions, to the bit", exactly_in_int8, 30, false},
    {"int8 convolutions with their neighbours", int8_with_neighbours, 10, false},
    {"folded layers of real models", of_real_models, 18, true},
    {0},
};
