#include "raster.h"

#include "../transform/colour.h"
#include "core/base/pool.h"
#include "depth.h"

#include <math.h>
#include <stdlib.h>

enum { RUN_VALUES = 1024, BLACK = 0, GREY = 128, WHITE = 255, NEAR = 32 };

static const char scaled_notice[] = "16-bit pictures are scaled down to 8 bits";
static const char alone_notice[] = "a picture of more than 8 bits is stretched over the range of "
                                   "its own values, as data.pixel_range is unset";
static const char clipped_notice[] = "most of a picture's values lie outside data.pixel_range";
static const char bands_notice[] =
    "bands past a picture's colours are left out, unless data.channels counts them";

rn_status complete_raster(rn_raster *self, const data_settings *settings)
{
    const int bytes = self->value_bytes = MAX(1, self->value_bytes);

    if (!self->colours)
        self->colours = self->channels - (self->alpha != RN_NO_ALPHA);
    if (bytes > 8 || (bytes & (bytes - 1)) || self->kind < 0 || self->kind > RN_FLOAT_VALUES ||
        (self->kind == RN_FLOAT_VALUES && bytes == 1) || self->colours < 1 ||
        self->colours + (self->alpha != RN_NO_ALPHA) > self->channels)
        return fail("the picture has an impossible kind of pixel");
    if (self->greatest <= self->least) {
        self->least = self->kind == RN_SIGNED_VALUES ? -ldexp(1, 8 * bytes - 1) : 0;
        self->greatest = self->kind == RN_FLOAT_VALUES ? 1 : self->least + ldexp(1, 8 * bytes) - 1;
    }
    self->has_no_data = self->has_no_data && is_deep(self) && settings->decoding.stretch_range;
    /* A model of four channels wants the fourth, which aerial photos often label as alpha. */
    if (self->channels == settings->channels && self->channels != 3 && !settings->flow) {
        self->colours = self->channels;
        self->alpha = RN_NO_ALPHA;
    }
    return RN_OK;
}

static bool takes_on_colour(const rn_raster *self, const decoding_settings *settings)
{
    return self->alpha && self->colours == 1 && settings->background.count == 3;
}

size_t raster_room(const rn_raster *self, const data_settings *settings)
{
    const int64_t least = takes_on_colour(self, &settings->decoding) ? 4 : 1;

    return (size_t)(self->height * self->width * MAX(least, self->channels * self->value_bytes));
}

static rn_status choose_range(const rn_raster *self, const decoding_settings *settings,
                              value_range *range, const char **notice)
{
    *range = format_range(self);
    if (!is_deep(self))
        return RN_OK;
    if (settings->stretch_range && settings->pixel_range.count == 2) {
        *range = (value_range){settings->pixel_range.items[0], settings->pixel_range.items[1]};
        return RN_OK;
    }
    if (settings->stretch_range) {
        double *picked = malloc(PICKED_VALUES * sizeof *picked);

        NEED(picked);
        *range = range_of(picked, pick_values(self, picked), *range, ENOUGH_BESIDE_OTHERS);
        free(picked);
    }
    if (range->least != self->least || range->greatest != self->greatest)
        *notice = alone_notice;
    else if (self->value_bytes == 2)
        *notice = scaled_notice;
    return RN_OK;
}

/* What is not a number becomes 0. */
static uint8_t to_byte(double level)
{
    const double shifted = level + 0.5;

    return shifted > 0 ? (uint8_t)MIN(shifted, WHITE) : 0;
}

/* Leaves bytes: the colours, and straight alpha if it has any. Returns the part that was clipped.
 */
static double narrow(const rn_raster *self, value_range range)
{
    const int64_t area = self->height * self->width, run = RUN_VALUES / self->channels;
    const double scale = WHITE / (range.greatest - range.least);
    const uint8_t inversion = self->inverted ? WHITE : 0;
    double values[RUN_VALUES] = {0};
    uint8_t *out = self->data;
    int64_t clipped = 0;

    for (int64_t first = 0; first < area; first += run) {
        const int64_t count = MIN(run, area - first);

        load_values(self, first, count, values);
        for (const double *pixel = values; pixel < values + count * self->channels;
             pixel += self->channels) {
            const double opacity = self->alpha ? pixel[self->colours] / self->greatest : 1;
            const double gain =
                self->alpha == RN_PREMULTIPLIED_ALPHA && opacity > 0 ? 1 / opacity : 1;

            for (int64_t c = 0; c < self->colours; c++) {
                const double level =
                    is_no_data(self, pixel[c]) ? 0 : (pixel[c] * gain - range.least) * scale;

                clipped += opacity > 0 && (level < -1 || level > WHITE + 1);
                *out++ = to_byte(level) ^ inversion;
            }
            if (self->alpha)
                *out++ = to_byte(opacity * WHITE);
        }
    }
    return (double)clipped / (double)(area * self->colours);
}

/* From the end, since it grows. */
static void widen_to_colour(rn_pixels *grey)
{
    for (int64_t i = grey->height * grey->width; i-- > 0;) {
        const uint8_t level = grey->data[2 * i], alpha = grey->data[2 * i + 1];

        memcpy(grey->data + 4 * i, (uint8_t[]){level, level, level, alpha}, 4);
    }
    grey->channels = 4;
}

static void trace(backdrop *self, const uint8_t *one, const uint8_t *other, int64_t colours)
{
    const int step = abs(one[colours] - other[colours]);

    if (!step)
        return;
    const int level = grey_of(one[colours] > other[colours] ? one : other, colours);

    self->outline += step;
    self->light += level > WHITE - NEAR ? step : 0;
    self->dark += level < BLACK + NEAR ? step : 0;
}

static void add_outline(backdrop *self, const rn_pixels *pixels)
{
    const int64_t channels = pixels->channels, row = pixels->width * channels;
    const uint8_t *pixel = pixels->data;

    for (int64_t y = 0; y < pixels->height; y++)
        for (int64_t x = 0; x < pixels->width; x++, pixel += channels) {
            self->shows |= pixel[channels - 1] < WHITE;
            trace(self, pixel, x ? pixel - channels : pixel, channels - 1);
            trace(self, pixel, y ? pixel - row : pixel, channels - 1);
        }
}

/* White, or else black, unless a quarter of the outline would vanish on it. */
static uint8_t contrasting_level(const backdrop *self)
{
    return 4 * self->light <= self->outline  ? WHITE
           : 4 * self->dark <= self->outline ? BLACK
                                             : GREY;
}

static void blend(rn_pixels *pixels, rn_ints given, backdrop *backdrop)
{
    if (!given.count && !backdrop->is_settled)
        add_outline(backdrop, pixels);
    const int64_t colours = pixels->channels - 1;
    const uint8_t level = contrasting_level(backdrop);
    const uint8_t *pixel = pixels->data;
    uint8_t *out = pixels->data, ground[RUN_VALUES] = {0};

    for (int64_t c = 0; c < colours; c++)
        ground[c] = given.count ? (uint8_t)given.items[c % given.count] : level;
    for (int64_t left = pixels->height * pixels->width; left--; pixel += colours + 1) {
        const int alpha = pixel[colours];

        for (int64_t c = 0; c < colours; c++)
            *out++ = (uint8_t)((pixel[c] * alpha + ground[c] * (WHITE - alpha) + 127) / WHITE);
    }
    pixels->channels = colours;
}

rn_status flatten_raster(rn_raster self, const decoding_settings *settings, backdrop *backdrop,
                         rn_pixels *pixels, const char **notice)
{
    const char *readers_notice = *notice;
    value_range range;

    if (self.colours + (self.alpha != RN_NO_ALPHA) < self.channels)
        *notice = bands_notice;
    if (!settings->blend_alpha)
        self.alpha = RN_NO_ALPHA;
    *pixels = (rn_pixels){self.data, 1, self.height, self.width,
                          self.colours + (self.alpha != RN_NO_ALPHA)};
    TRY(choose_range(&self, settings, &range, notice));
    if (readers_notice) /* what was left unread matters more than how the rest was taken */
        *notice = readers_notice;
    const bool is_plain = !is_deep(&self) && self.greatest == WHITE && !self.inverted &&
                          self.alpha != RN_PREMULTIPLIED_ALPHA && self.channels == pixels->channels;

    if (!is_plain && narrow(&self, range) > 0.5)
        *notice = clipped_notice;
    if (takes_on_colour(&self, settings))
        widen_to_colour(pixels);
    if (self.alpha)
        blend(pixels, settings->background, backdrop);
    return RN_OK;
}

void turn_upright(const rn_pixels *stored, int64_t orientation, rn_pixels *upright)
{
    /* How to read the stored picture: its columns as rows, from the right, from the bottom. */
    static const struct turn {
        bool transposed, leftwards, upwards;
    } turns[] = {[2] = {0, 1, 0}, {0, 1, 1}, {0, 0, 1}, {1, 0, 0}, {1, 0, 1}, {1, 1, 1}, {1, 1, 0}};
    const struct turn turn = turns[orientation];
    const int64_t channels = stored->channels, row = stored->width * channels;
    const int64_t across = turn.leftwards ? -channels : channels, down = turn.upwards ? -row : row;
    const int64_t x_step = turn.transposed ? down : across,
                  y_step = turn.transposed ? across : down;
    const uint8_t *corner = stored->data + (turn.leftwards ? row - channels : 0) +
                            (turn.upwards ? (stored->height - 1) * row : 0);
    const int64_t height = upright->height = turn.transposed ? stored->width : stored->height;
    const int64_t width = upright->width = turn.transposed ? stored->height : stored->width;
    uint8_t *out = upright->data;

    for (int64_t y = 0; y < height; y++)
        for (int64_t x = 0; x < width; x++)
            for (int64_t c = 0; c < channels; c++)
                *out++ = corner[y * y_step + x * x_step + c];
}
