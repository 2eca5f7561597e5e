/* Values of more than 8 bits, and the range of them that is worth keeping. */
#ifndef VISION_DEPTH_H
#define VISION_DEPTH_H

#include <runner/reader.h>

/* The values that become 0 and 255. */
typedef struct value_range {
    double least, greatest;
} value_range;

/* How many values stand for one picture. */
enum { PICKED_VALUES = 4096 };

static inline bool is_deep(const rn_raster *raster)
{
    return raster->value_bytes > 1 || raster->kind != RN_UNSIGNED_VALUES;
}

static inline bool is_no_data(const rn_raster *raster, double value)
{
    return raster->has_no_data && value == raster->no_data;
}

static inline value_range format_range(const rn_raster *raster)
{
    return (value_range){raster->least, raster->greatest};
}

/* The values of `count` pixels, from the pixel `first` on. */
void load_values(const rn_raster *, int64_t first, int64_t count, double *values);

/* The picture's extremes, and values from all over it. Returns how many. */
size_t pick_values(const rn_raster *, double picked[PICKED_VALUES]);

/* The range of these values, which it sorts, without outliers such as a sensor's hot pixels, or a
 * value that fills gaps. If they fill `enough` of the format's range, or are all alike, then it is
 * the format's. */
value_range range_of(double *values, size_t count, value_range format, double enough);

/* For a picture that stands beside 8-bit ones: with 32 grey levels, it is taken as it is. */
#define ENOUGH_BESIDE_OTHERS (1.0 / 8)

#endif
