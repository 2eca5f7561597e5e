#include "core/data/resample.h"

#include <math.h>

enum { FRACTION_BITS = 22, HALF = 1 << (FRACTION_BITS - 1) };

/* The source pixels that make one output pixel, and their fixed-point weights. */
typedef struct taps {
    int64_t first, count;
    int32_t *weights;
} taps;

/* The outputs along an axis that lie inside the resized picture. */
typedef struct axis {
    int64_t first, count;
    taps *taps; /* NULL if the size does not change */
    int64_t source_first, source_count;
} axis;

struct resampler {
    axis y, x;
    int64_t height, width, channels;
    uint8_t blank;
    uint8_t *narrowed; /* the source's rows, resized */
    int32_t *sums;
};

static double filter(double x, bool bicubic)
{
    x = fabs(x);
    if (!bicubic)
        return fmax(0, 1 - x);
    return x < 1 ? (1.5 * x - 2.5) * x * x + 1 : x < 2 ? ((2.5 - 0.5 * x) * x - 4) * x + 2 : 0;
}

static rn_status plan_axis(pool *scratch, span span, int64_t size, bool bicubic, axis *axis)
{
    const double step = (double)span.length / (double)span.scaled;
    const double blur = fmax(1, step), reach = (bicubic ? 2 : 1) * blur;
    const int64_t first = MAX(0, -span.offset), widest = 2 * (int64_t)ceil(reach) + 1;
    const int64_t count = MAX(0, MIN(size, span.scaled - span.offset) - first);

    *axis = (struct axis){first, count, NULL, span.start + span.offset + first, count};
    if (span.length == span.scaled || count == 0)
        return RN_OK;
    int32_t *weights = NEW(scratch, count * widest, int32_t);

    NEED(weights && (axis->taps = NEW(scratch, count, taps)));
    for (int64_t i = 0; i < count; i++, weights += widest) {
        const double centre = ((double)(span.offset + first + i) + 0.5) * step;
        const int64_t low = MAX(0, (int64_t)(centre - reach + 0.5));
        const int64_t high = MIN(span.length, (int64_t)(centre + reach + 0.5));
        double total = 0;

        for (int64_t at = low; at < high; at++)
            total += filter(((double)at + 0.5 - centre) / blur, bicubic);
        for (int64_t at = low; at < high; at++)
            weights[at - low] = (int32_t)lround(
                filter(((double)at + 0.5 - centre) / blur, bicubic) / total * (1 << FRACTION_BITS));
        axis->taps[i] = (taps){span.start + low, high - low, weights};
    }
    axis->source_first = axis->taps[0].first;
    axis->source_count =
        axis->taps[count - 1].first + axis->taps[count - 1].count - axis->source_first;
    return RN_OK;
}

static uint8_t to_byte(int32_t sum)
{
    return sum < 0 ? 0 : (uint8_t)MIN(255, sum >> FRACTION_BITS);
}

static void resize_row(const axis *x, const uint8_t *from, int64_t channels, uint8_t *to)
{
    if (!x->taps) {
        memcpy(to, from + x->source_first * channels, (size_t)(x->count * channels));
        return;
    }
    for (const taps *taps = x->taps; taps < x->taps + x->count; taps++)
        for (int64_t c = 0; c < channels; c++) {
            const uint8_t *source = from + taps->first * channels + c;
            int32_t sum = HALF;

            for (int64_t k = 0; k < taps->count; k++)
                sum += source[k * channels] * taps->weights[k];
            *to++ = to_byte(sum);
        }
}

static void blend_rows(const taps *taps, const uint8_t *rows, int64_t length, int32_t *sums,
                       uint8_t *to)
{
    for (int64_t i = 0; i < length; i++)
        sums[i] = HALF;
    for (int64_t k = 0; k < taps->count; k++, rows += length)
        for (int64_t i = 0, weight = taps->weights[k]; i < length; i++)
            sums[i] += rows[i] * (int32_t)weight;
    for (int64_t i = 0; i < length; i++)
        to[i] = to_byte(sums[i]);
}

rn_status resampler_new(pool *pool, span y, span x, bool bicubic, uint8_t blank,
                        const rn_pixels *to, resampler **made)
{
    resampler *self = *made = NEW(pool, 1, resampler);

    NEED(self);
    *self = (resampler){
        .height = to->height, .width = to->width, .channels = to->channels, .blank = blank};
    TRY(plan_axis(pool, y, to->height, bicubic, &self->y));
    TRY(plan_axis(pool, x, to->width, bicubic, &self->x));
    const int64_t length = self->x.count * to->channels;

    NEED(!self->y.taps || ((self->narrowed = NEW(pool, self->y.source_count * length, uint8_t)) &&
                           (self->sums = NEW(pool, length, int32_t))));
    return RN_OK;
}

void resample(const resampler *self, const rn_pixels *from, uint8_t *to)
{
    const axis *y = &self->y, *x = &self->x;
    const int64_t channels = self->channels, length = x->count * channels;
    const int64_t from_row = from->width * channels, to_row = self->width * channels;

    if (y->count < self->height || x->count < self->width)
        memset(to, self->blank, (size_t)(self->height * to_row));
    if (!x->count || !y->count)
        return;
    const uint8_t *source = from->data + y->source_first * from_row;
    uint8_t *target = to + y->first * to_row + x->first * channels;

    for (int64_t row = 0; row < y->source_count; row++)
        resize_row(x, source + row * from_row, channels,
                   y->taps ? self->narrowed + row * length : target + row * to_row);
    for (int64_t row = 0; y->taps && row < y->count; row++)
        blend_rows(&y->taps[row], self->narrowed + (y->taps[row].first - y->source_first) * length,
                   length, self->sums, target + row * to_row);
}
