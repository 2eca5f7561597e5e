#include "overlay.h"

#include <runner/config.h>

#include <math.h>
#include <string.h>

enum { TAPS = 3 };

/* The picture's part in a pixel. The tint has the rest. */
static const double picture_share = 0.5;
static const double tints[][3] = {{0, 10, 110}, {30, 140, 170}, {255, 235, 0}};

static reach centred(int64_t input, double resized)
{
    return (reach){(1 - (double)input / resized) / 2, (double)input / resized};
}

placement place_input(rn_hook *hook, int64_t height, int64_t width)
{
    const rn_run_info *run = hook->run;
    const rn_config *config = rn_config_of(hook);
    const char *resize = config->text(config, "data.resize");
    double y_scale = (double)run->height / run->crop_ratio / (double)height;
    double x_scale = (double)run->width / run->crop_ratio / (double)width;

    if (strcmp(resize, "crop") == 0)
        y_scale = x_scale = fmax(y_scale, x_scale);
    else if (strcmp(resize, "pad") == 0)
        y_scale = x_scale = fmin(y_scale, x_scale);
    return (placement){centred(run->height, y_scale * (double)height),
                       centred(run->width, x_scale * (double)width)};
}

/* Of pixels that are neither grey nor colour, the first channel. */
static double grey_of(const rn_pixels *from, int64_t y, int64_t x)
{
    const uint8_t *pixel = from->data + (y * from->width + x) * from->channels;

    return from->channels == 3 ? 0.3 * pixel[0] + 0.59 * pixel[1] + 0.11 * pixel[2] : pixel[0];
}

/* The mean of some points in the part of `from` that a pixel of `to` covers. */
static double grey_under(const rn_pixels *to, const rn_pixels *from, int64_t y, int64_t x)
{
    double sum = 0;

    for (int64_t i = 0; i < TAPS; i++)
        for (int64_t j = 0; j < TAPS; j++)
            sum += grey_of(from, (y * TAPS + i) * from->height / (to->height * TAPS),
                           (x * TAPS + j) * from->width / (to->width * TAPS));
    return sum / (TAPS * TAPS);
}

/* A point between two neighbours in a row of values. */
typedef struct between {
    int64_t before, after;
    double part; /* of the way from one to the other */
} between;

static between locate(double position, int64_t count)
{
    const double inside = fmin(fmax(position, 0), (double)(count - 1));

    return (between){(int64_t)inside, (int64_t)ceil(inside), inside - floor(inside)};
}

static double mix(double one, double other, double part)
{
    return one + (other - one) * part;
}

/* At a point of the input, whose sides run from 0 to 1. */
static double heat_at(const heat_maps *maps, const float *map, double y, double x)
{
    const between row = locate(y * (double)maps->height - 0.5, maps->height);
    const between column = locate(x * (double)maps->width - 0.5, maps->width);
    const float *above = map + row.before * maps->width, *below = map + row.after * maps->width;

    return mix(mix(above[column.before], above[column.after], column.part),
               mix(below[column.before], below[column.after], column.part), row.part);
}

static double in_input(reach reach, int64_t pixel, int64_t pixels)
{
    return (((double)pixel + 0.5) / (double)pixels - reach.start) / reach.length;
}

void draw_overlay(const rn_pixels *to, const rn_pixels *from, const heat_maps *maps,
                  const float *map, placement placement)
{
    enum { TINTS = sizeof tints / sizeof *tints };
    uint8_t *value = to->data;

    for (int64_t row = 0; row < to->height; row++)
        for (int64_t column = 0; column < to->width; column++) {
            const double y = in_input(placement.y, row, to->height);
            const double x = in_input(placement.x, column, to->width);
            const bool was_seen = y >= 0 && y <= 1 && x >= 0 && x <= 1;
            const double grey = grey_under(to, from, row, column);
            const between heat = locate(heat_at(maps, map, y, x) * (TINTS - 1), TINTS);

            for (int c = 0; c < 3; c++) {
                const double tint = mix(tints[heat.before][c], tints[heat.after][c], heat.part);

                *value++ = (uint8_t)mix(was_seen ? tint : 0, grey, picture_share);
            }
        }
}
