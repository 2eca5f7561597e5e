/* Each input channel has a step of its own, which is multiplied into its weights before they are
 * rounded. Fine steps keep the input, but leave that channel's weights small beside the others', to
 * be rounded coarsely. So the steps are chosen for the least sum of both errors. */
#include "int8.h"

#include "plugins/operations/folded_conv.h"

enum { LARGEST_WEIGHT = 127, LEVELS = 254 /* one is lost to rounding the zero */ };

typedef struct channel {
    double finest; /* the step that just covers its range */
    double mean, variance;
    double use; /* the sum of its weights' squares, with each output's weights of norm 1 */
} channel;

typedef struct readers {
    layer *const *items;
    int count;
    int64_t channels;
    channel *of;
} readers;

typedef struct matrix {
    const float *values;
    int64_t outputs, terms;
} matrix;

static matrix weights_of(const layer *layer)
{
    const rn_tensor *weight = &find_parameter(layer, "weight")->tensor.value;

    return (matrix){weight->data, weight->shape[0], weight->strides[0]};
}

static double squared_norm(const float *row, int64_t terms)
{
    double sum = 1e-30;

    for (int64_t i = 0; i < terms; i++)
        sum += (double)row[i] * row[i];
    return sum;
}

static float largest_of(const float *row, int64_t terms, const float *steps, int64_t channels)
{
    float largest = 0;

    for (const float *tap = row; tap < row + terms; tap += channels)
        for (int64_t c = 0; c < channels; c++)
            largest = MAX(largest, fabsf(tap[c] * steps[c]));
    return largest;
}

/* Other samples will reach further than these, above all if these were few or left it idle. */
static void describe_channels(const readers *self, const input_ranges *ranges)
{
    const double count = (double)ranges->count, margin = 1 + 4 / sqrt(count);
    double usual = 0;

    for (int64_t c = 0; c < self->channels; c++)
        usual += (ranges->of[c].most - ranges->of[c].least) / (double)self->channels;
    for (int64_t c = 0; c < self->channels; c++) {
        const channel_range *seen = &ranges->of[c];
        const double width = fmax(fmax(seen->most - seen->least, usual / 4), 1e-20);
        const double mean = seen->sum / count;

        self->of[c] = (channel){width * margin / LEVELS, mean,
                                fmax(0, seen->squares / count - mean * mean), 0};
    }
    EACH(layer, *self) {
        const matrix w = weights_of(*layer);

        for (const float *row = w.values; row < w.values + w.outputs * w.terms; row += w.terms) {
            const double share = 1 / squared_norm(row, w.terms);

            for (const float *tap = row; tap < row + w.terms; tap += self->channels)
                for (int64_t c = 0; c < self->channels; c++)
                    self->of[c].use += share * tap[c] * tap[c];
        }
    }
}

/* The square of the weights' step, summed as `use` is. */
static double coarseness_of_weights(const readers *self, const float *steps)
{
    double sum = 0;

    EACH(layer, *self) {
        const matrix w = weights_of(*layer);

        for (const float *row = w.values; row < w.values + w.outputs * w.terms; row += w.terms)
            sum += pow(largest_of(row, w.terms, steps, self->channels) / LARGEST_WEIGHT, 2) /
                   squared_norm(row, w.terms) * (double)w.terms / (double)self->channels;
    }
    return sum;
}

/* A channel adds use * step^2 + coarseness * variance / step^2 to the outputs' errors. A few rounds
 * settle it, as the coarseness depends on the steps only through the largest weights. */
static void choose_steps(const readers *self, float *steps)
{
    enum { ROUNDS = 4, MOST_SLACK = 64 };

    for (int64_t c = 0; c < self->channels; c++)
        steps[c] = (float)self->of[c].finest;
    for (int round = 0; round < ROUNDS; round++) {
        const double coarseness = coarseness_of_weights(self, steps);

        for (int64_t c = 0; c < self->channels; c++) {
            const channel *own = &self->of[c];
            const double best = pow(coarseness * own->variance / (own->use + 1e-30), 0.25);

            steps[c] = (float)fmin(fmax(best, own->finest), MOST_SLACK * own->finest);
        }
    }
}

/* The offset makes up for what rounding the weights does to the mean of each output. */
static void round_weights(const readers *self, const layer *layer, const float *steps)
{
    const matrix w = weights_of(layer);
    uint8_t *bytes = layer->int8[BYTE_WEIGHT]->tensor.value.data;
    float *scales = layer->int8[WEIGHT_SCALE]->tensor.value.data;
    float *offsets = layer->int8[WEIGHT_OFFSET]->tensor.value.data;

    for (int64_t k = 0; k < w.outputs; k++) {
        const float *row = w.values + k * w.terms;
        double lost = 0;

        scales[k] = fmaxf(largest_of(row, w.terms, steps, self->channels) / LARGEST_WEIGHT, 1e-30f);
        for (const float *tap = row; tap < row + w.terms; tap += self->channels)
            for (int64_t c = 0; c < self->channels; c++) {
                const double exact = (double)tap[c] * steps[c] / scales[k], whole = rint(exact);

                *bytes++ = (uint8_t)(whole + RN_WEIGHT_ZERO);
                lost += (exact - whole) * self->of[c].mean / steps[c];
            }
        offsets[k] = (float)(lost * scales[k]);
    }
}

rn_status round_layers(pool *scratch, layer *const *layers, int count, const input_ranges *ranges)
{
    const int64_t channels = ranges->channels;
    const readers self = {layers, count, channels, NEW(scratch, channels, channel)};
    float *coding = NEW(scratch, 2 * channels, float);

    NEED(self.of && coding);
    describe_channels(&self, ranges);
    choose_steps(&self, coding);
    for (int64_t c = 0; c < channels; c++) {
        const channel_range *seen = &ranges->of[c];

        coding[channels + c] =
            seen->least < 0 ? rintf(UINT8_MAX * seen->least / (seen->least - seen->most)) : 0;
    }
    EACH(layer, self) {
        memcpy((*layer)->int8[INPUT_CODING]->tensor.value.data, coding,
               2 * (size_t)channels * sizeof *coding);
        round_weights(&self, *layer, coding);
    }
    return RN_OK;
}
