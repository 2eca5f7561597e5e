/* When two samples look the same: a glance at their thumbnails, and then a closer look. */
#include "core/cli/audit/audit.h"

#include "core/data/colour.h"
#include "core/data/resample.h"

#include <limits.h>
#include <stdlib.h>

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

static int16_t planes[SIGNATURE_BITS][THUMBNAIL_AREA];

int moment_count(const audit *audit)
{
    return audit->config.data.frames ? CLIP_MOMENTS : 1;
}

int64_t frame_at_moment(const audit *audit, const sample *sample, int moment)
{
    return sample->length.frames * (2 * moment + 1) / moment_count(audit) / 2;
}

static rn_status make_square(pool *scratch, const rn_pixels *from, int64_t side, rn_pixels *to)
{
    resampler *resampler;

    *to = (rn_pixels){NEW(scratch, side * side * from->channels, uint8_t), 1, side, side,
                      from->channels};
    NEED(to->data);
    TRY(resampler_new(scratch, (span){0, from->height, side, 0}, (span){0, from->width, side, 0},
                      false, 0, to, &resampler));
    resample(resampler, from, to->data);
    return RN_OK;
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

rn_status add_to_thumbnail(pool *scratch, const rn_pixels *frame, int sums[THUMBNAIL_AREA])
{
    uint8_t grey[THUMBNAIL_AREA] = {0};
    rn_pixels small;

    TRY(make_square(scratch, frame, THUMBNAIL_SIDE, &small));
    make_grey(&small, grey);
    for (int i = 0; i < THUMBNAIL_AREA; i++)
        sums[i] += grey[i];
    return RN_OK;
}

/* Each plane sets a random half of a thumbnail against the other, so brightness cancels out. */
void prepare_signatures(void)
{
    for (int bit = 0; bit < SIGNATURE_BITS; bit++) {
        rn_random random = rn_random_for(0, "signature", bit, 0);

        for (int i = 0, left = THUMBNAIL_AREA / 2; i < THUMBNAIL_AREA; i++) {
            planes[bit][i] = rn_below(&random, THUMBNAIL_AREA - i) < left ? 1 : -1;
            left -= planes[bit][i] > 0;
        }
    }
}

/* A bit says which half is the brighter. The more alike two thumbnails, the fewer bits differ. */
void sign(sample *sample)
{
    for (int bit = 0; bit < SIGNATURE_BITS; bit++) {
        int16_t sum = 0;

        for (int i = 0; i < THUMBNAIL_AREA; i++)
            sum = (int16_t)(sum + planes[bit][i] * sample->thumbnail[i]);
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
    rn_pixels colours; /* at a thumbnail's size, as `shades` is */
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

static bool look_the_same(const look *one, const look *other, int64_t side)
{
    const int values = (int)frame_bytes(&one->colours);

    return thumbnail_distance(one->shades, other->shades) < INT_MAX &&
           distance(one->colours.data, other->colours.data, values, in_colour) < INT_MAX &&
           share_edges(one->detail, other->detail, side);
}

static rn_status look_through(worker *worker, const sample *sample, clip *clip, int64_t side,
                              look *looks)
{
    const audit *audit = worker->audit;
    rn_pixels frame, close;

    if (clip->frames != sample->length.frames)
        return fail("a clip changed while it was being checked");
    for (int moment = 0; moment < moment_count(audit); moment++) {
        const int64_t index = frame_at_moment(audit, sample, moment);

        if (moment == 0 || index != frame_at_moment(audit, sample, moment - 1))
            TRY(clip_frame(clip, index, &frame));
        TRY(make_square(&worker->scratch, &frame, side, &close));
        TRY(convert_channels(&worker->scratch, &close, audit->channels));
        TRY(make_square(&worker->scratch, &close, THUMBNAIL_SIDE, &looks[moment].colours));
        make_grey(&close, looks[moment].detail);
        make_grey(&looks[moment].colours, looks[moment].shades);
    }
    return RN_OK;
}

static rn_status look_at(worker *worker, const sample *sample, int64_t side, look **looks)
{
    clip clip;

    NEED(*looks = NEW(&worker->scratch, moment_count(worker->audit), look));
    rn_status status = dataset_open_clip(&worker->audit->splits[sample->split], sample->index,
                                         &worker->canvas, &clip);

    if (status == RN_OK)
        status = look_through(worker, sample, &clip, side, *looks);
    clip_close(&clip);
    return status;
}

rn_status confirm_copy(worker *worker, const sample *one, const sample *other, bool *is_copy)
{
    const int64_t shortest = MIN(MIN(one->height, one->width), MIN(other->height, other->width));
    const int64_t side = MIN(CLOSE_SIDE, shortest);
    look *ones, *others;

    TRY(look_at(worker, one, side, &ones));
    TRY(look_at(worker, other, side, &others));
    *is_copy = true;
    for (int moment = 0; moment < moment_count(worker->audit); moment++)
        *is_copy &= look_the_same(&ones[moment], &others[moment], side);
    return RN_OK;
}
