#include "depth.h"

#include "core/base/half.h"
#include "core/base/macros.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { RUN_VALUES = 1024, MANY_LEVELS = 32 };

/* The bulk is all but this part of the values at each end. An outlier lies further from the bulk
 * than so many times its width. */
static const double TAIL = 0.005, REACH = 3;

/* Maps mark a gap in their data with a float near the largest. */
static const double NO_DATA = 1e30;
/* Or with one of these, which may be nearer to the data. */
static const double usual_fillers[] = {-999, -9999, -32767, -32768, -99999, -999999};

#define TYPE(kind, bytes) ((kind)*16 + (int)(bytes))
#define LOAD(kind, type, convert) \
    case TYPE(kind, sizeof(type)): \
        for (int64_t i = 0; i < count * raster->channels; i++) \
            values[i] = convert(((const type *)raster->data)[first * raster->channels + i]); \
        break

void load_values(const rn_raster *raster, int64_t first, int64_t count, double *values)
{
    switch (TYPE(raster->kind, raster->value_bytes)) {
        LOAD(RN_UNSIGNED_VALUES, uint16_t, (double));
        LOAD(RN_UNSIGNED_VALUES, uint32_t, (double));
        LOAD(RN_UNSIGNED_VALUES, uint64_t, (double));
        LOAD(RN_SIGNED_VALUES, int8_t, (double));
        LOAD(RN_SIGNED_VALUES, int16_t, (double));
        LOAD(RN_SIGNED_VALUES, int32_t, (double));
        LOAD(RN_SIGNED_VALUES, int64_t, (double));
        LOAD(RN_FLOAT_VALUES, uint16_t, from_half);
        LOAD(RN_FLOAT_VALUES, float, (double));
        LOAD(RN_FLOAT_VALUES, double, (double));
    default:
        LOAD(RN_UNSIGNED_VALUES, uint8_t, (double));
    }
}

/* Neither what is clear nor a gap in the data says anything of the range. */
static bool is_measured(const rn_raster *raster, const double *pixel, int64_t colour)
{
    return (!raster->alpha || pixel[raster->colours] > 0) && fabs(pixel[colour]) < NO_DATA &&
           !is_no_data(raster, pixel[colour]) &&
           (raster->kind != RN_SIGNED_VALUES || pixel[colour] > raster->least);
}

static value_range extremes_of(const rn_raster *raster)
{
    const int64_t area = raster->height * raster->width, run = RUN_VALUES / raster->channels;
    value_range found = {INFINITY, -INFINITY};
    double values[RUN_VALUES] = {0};

    for (int64_t first = 0; first < area; first += run) {
        const int64_t count = MIN(run, area - first);

        load_values(raster, first, count, values);
        for (const double *pixel = values; pixel < values + count * raster->channels;
             pixel += raster->channels)
            for (int64_t c = 0; c < raster->colours; c++)
                if (is_measured(raster, pixel, c))
                    found =
                        (value_range){MIN(found.least, pixel[c]), MAX(found.greatest, pixel[c])};
    }
    return found;
}

size_t pick_values(const rn_raster *raster, double picked[PICKED_VALUES])
{
    /* Steps of a prime that divides no picture's area keep clear of its rows and columns. */
    const int64_t step = 2147483647, area = raster->height * raster->width;
    const int64_t pixels = MIN(area, (PICKED_VALUES - 2) / raster->colours);
    const value_range extremes = extremes_of(raster);
    double pixel[RUN_VALUES] = {0};
    size_t count = 0;

    for (int64_t i = 0; i < pixels; i++) {
        load_values(raster, i * step % area, 1, pixel);
        for (int64_t c = 0; c < raster->colours; c++)
            if (is_measured(raster, pixel, c))
                picked[count++] = pixel[c];
    }
    if (pixels < area && extremes.least <= extremes.greatest) {
        picked[count++] = extremes.least;
        picked[count++] = extremes.greatest;
    }
    return count;
}

static int by_value(const void *a, const void *b)
{
    const double one = *(const double *)a, other = *(const double *)b;

    return (one > other) - (one < other);
}

/* These take sorted values, of which there is at least one. */
static value_range bulk_of(const double *values, size_t count)
{
    const size_t tail = (size_t)((double)count * TAIL);

    return (value_range){values[tail], values[count - 1 - tail]};
}

static bool has_many_levels(const double *values, size_t count)
{
    int levels = 1;

    for (size_t i = 1; i < count && levels < MANY_LEVELS; i++)
        levels += values[i] != values[i - 1];
    return levels == MANY_LEVELS;
}

/* Whether a value fills gaps in the rest, however common it is. The levels of a mask lie apart too,
 * but they are few. */
static bool is_filler(double value, const double *rest, size_t count)
{
    const value_range bulk = bulk_of(rest, count);
    const double distance = MAX(rest[0] - value, value - rest[count - 1]);

    for (size_t i = 0; i < COUNT(usual_fillers); i++)
        if (value == usual_fillers[i] && rest[0] > value / 2)
            return true;
    return distance > REACH * (bulk.greatest - bulk.least) && has_many_levels(rest, count);
}

/* Leaves out the least value and the greatest if they are fillers. Returns how many remain. */
static size_t drop_fillers(double *values, size_t count)
{
    size_t first = 0;

    while (first < count && values[first] == values[0])
        first++;
    if (first < count && is_filler(values[0], values + first, count - first)) {
        count -= first;
        memmove(values, values + first, count * sizeof *values);
    }
    size_t end = count;

    while (end > 0 && values[end - 1] == values[count - 1])
        end--;
    return end > 0 && is_filler(values[end], values, end) ? end : count;
}

value_range range_of(double *values, size_t count, value_range format, double enough)
{
    if (!count)
        return format;
    qsort(values, count, sizeof *values, by_value);
    count = drop_fillers(values, count);
    const value_range bulk = bulk_of(values, count);
    const double low = bulk.least, high = bulk.greatest;
    const double reach = high > low ? REACH * (high - low) : INFINITY;
    const double *least = values, *greatest = values + count - 1;

    while (*least < low - reach)
        least++;
    while (*greatest > high + reach)
        greatest--;
    const bool fills_format = *least >= format.least && *greatest <= format.greatest &&
                              *greatest - *least >= enough * (format.greatest - format.least);

    return fills_format || *least == *greatest ? format : (value_range){*least, *greatest};
}
