/* When two samples look the same: a glance at their thumbnails, and then a closer look. */
#include "check_data.h"

#include <runner/random.h>

#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum { CLIP_MOMENTS = 8, CLOSE_SIDE = 64 };

/* How far the values of a copy's thumbnail may lie from the original's: at worst, and as a root
 * mean square. A photo at a quarter of its size and a JPEG quality of 30 stays within these. */
typedef struct tolerance {
    int worst, typical;
} tolerance;

static const tolerance in_grey = {20, 6}, in_colour = {64, 12};

/* The energy in the edges of the difference, as a part of that in the two pictures: about 1 if
 * they are unrelated. The floor, for each pixel, spares flat pictures. */
static const double EDGE_TOLERANCE = 0.4, EDGE_FLOOR = 2;

int moment_count(const audit *audit)
{
    return audit->data->clips ? CLIP_MOMENTS : 1;
}

int64_t frame_at_moment(const audit *audit, const sample *sample, int moment)
{
    return sample->length.frames * (2 * moment + 1) / moment_count(audit) / 2;
}

static void make_grey(const rn_pixels *from, uint8_t *grey)
{
    for (int64_t i = 0; i < from->height * from->width; i++) {
        int64_t sum = 0;

        for (int64_t c = 0; c < from->channels; c++)
            sum += from->data[i * from->channels + c];
        grey[i] = (uint8_t)(sum / from->channels);
    }
}

rn_status add_to_thumbnail(const audit *audit, rn_worker *worker, const rn_pixels *frame,
                           int sums[THUMBNAIL_AREA])
{
    uint8_t grey[THUMBNAIL_AREA] = {0};
    rn_pixels small;

    RN_TRY(audit->host->resize(worker, frame, THUMBNAIL_SIDE, &small));
    make_grey(&small, grey);
    for (int i = 0; i < THUMBNAIL_AREA; i++)
        sums[i] += grey[i];
    return RN_OK;
}

/* Each plane sets a random half of a thumbnail against the other, so brightness cancels out. */
void choose_planes(audit *audit)
{
    for (int bit = 0; bit < SIGNATURE_BITS; bit++) {
        rn_random random = rn_random_for(0, "signature", bit, 0);

        for (int i = 0, left = THUMBNAIL_AREA / 2; i < THUMBNAIL_AREA; i++) {
            audit->planes[bit][i] = rn_below(&random, THUMBNAIL_AREA - i) < left ? 1 : -1;
            left -= audit->planes[bit][i] > 0;
        }
    }
}

/* A bit says which half is the brighter. The more alike two thumbnails, the fewer bits differ. */
void sign(const audit *audit, sample *sample)
{
    for (int bit = 0; bit < SIGNATURE_BITS; bit++) {
        int16_t sum = 0;

        for (int i = 0; i < THUMBNAIL_AREA; i++)
            sum = (int16_t)(sum + audit->planes[bit][i] * sample->thumbnail[i]);
        sample->signature[bit / 64] |= (uint64_t)(sum > 0) << bit % 64;
    }
}

static int distance(const uint8_t *one, const uint8_t *other, int count, tolerance most)
{
    int squares = 0;

    for (int i = 0; i < count; i++)
        squares += (one[i] - other[i]) * (one[i] - other[i]);
    if (squares > most.typical * most.typical * count)
        return INT_MAX;
    for (int i = 0; i < count; i++)
        if (abs(one[i] - other[i]) > most.worst)
            return INT_MAX;
    return squares;
}

int thumbnail_distance(const uint8_t *one, const uint8_t *other)
{
    return distance(one, other, THUMBNAIL_AREA, in_grey);
}

/* One moment of a sample. */
typedef struct look {
    uint8_t colours[THUMBNAIL_AREA * RN_MAX_CHANNELS];
    uint8_t shades[THUMBNAIL_AREA];
    uint8_t detail[CLOSE_SIDE * CLOSE_SIDE];
} look;

/* Pages of print, or goods of one outline, share a thumbnail but not their edges. */
static bool share_edges(const uint8_t *one, const uint8_t *other, int64_t side)
{
    int64_t both = 0, difference = 0;

    for (int64_t y = 1; y < side; y++)
        for (int64_t i = y * side + 1; i < (y + 1) * side; i++)
            for (int axis = 0; axis < 2; axis++) {
                const int64_t before = i - (axis ? side : 1);
                const int64_t a = one[i] - one[before], b = other[i] - other[before];

                both += a * a + b * b;
                difference += (a - b) * (a - b);
            }
    return (double)difference <= EDGE_TOLERANCE * (double)both + EDGE_FLOOR * (double)(side * side);
}

static bool look_the_same(const look *one, const look *other, int64_t channels, int64_t side)
{
    const int values = THUMBNAIL_AREA * (int)channels;

    return thumbnail_distance(one->shades, other->shades) < INT_MAX &&
           distance(one->colours, other->colours, values, in_colour) < INT_MAX &&
           share_edges(one->detail, other->detail, side);
}

static rn_status look_at(const audit *audit, rn_worker *worker, const sample *sample, int64_t side,
                         look *looks)
{
    rn_duration length;
    rn_pixels frame, close, small;

    RN_TRY(audit->host->open(worker, sample->split, sample->index, &length));
    if (length.frames != sample->length.frames)
        return rn_fail(audit, "a clip changed while it was being checked");
    for (int moment = 0; moment < moment_count(audit); moment++) {
        const int64_t index = frame_at_moment(audit, sample, moment);

        if (moment == 0 || index != frame_at_moment(audit, sample, moment - 1))
            RN_TRY(audit->host->frame(worker, index, &frame));
        RN_TRY(audit->host->resize(worker, &frame, side, &close));
        RN_TRY(audit->host->resize(worker, &close, THUMBNAIL_SIDE, &small));
        memcpy(looks[moment].colours, small.data, (size_t)value_count(&small));
        make_grey(&close, looks[moment].detail);
        make_grey(&small, looks[moment].shades);
    }
    return RN_OK;
}

rn_status confirm_copy(const audit *audit, rn_worker *worker, const sample *one,
                       const sample *other, bool *is_copy)
{
    const int64_t shortest = MIN(MIN(one->height, one->width), MIN(other->height, other->width));
    const int64_t side = MIN(CLOSE_SIDE, shortest);
    look ones[CLIP_MOMENTS], others[CLIP_MOMENTS];

    RN_TRY(look_at(audit, worker, one, side, ones));
    RN_TRY(look_at(audit, worker, other, side, others));
    *is_copy = true;
    for (int moment = 0; moment < moment_count(audit); moment++)
        *is_copy &= look_the_same(&ones[moment], &others[moment], audit->data->channels, side);
    return RN_OK;
}
