#include "colour.h"

#include <inttypes.h>

enum { BRIGHTNESS, CONTRAST, SATURATION, HUE, ADJUSTMENTS };

static int64_t pixel_count(const rn_pixels *pixels)
{
    return pixels->frames * pixels->height * pixels->width;
}

rn_status convert_channels(pool *scratch, rn_pixels *pixels, int64_t channels)
{
    if (pixels->channels == channels)
        return RN_OK;
    if (pixels->channels * channels != 3)
        return fail("the picture has %" PRId64 " channels, and the model takes %" PRId64
                    " (data.channels)",
                    pixels->channels, channels);
    uint8_t *converted = NEW(scratch, pixel_count(pixels) * channels, uint8_t);

    NEED(converted);
    for (int64_t i = 0, count = pixel_count(pixels); i < count; i++)
        for (int64_t c = 0; c < channels; c++)
            converted[i * channels + c] =
                grey_of(pixels->data + i * pixels->channels, pixels->channels);
    pixels->data = converted;
    pixels->channels = channels;
    return RN_OK;
}

static uint8_t to_byte(float value)
{
    return (uint8_t)(MIN(255, MAX(0, value)) + 0.5f);
}

/* Scales each value's distance from `pivot`, or from its pixel's grey if that is negative. */
static void stretch(const rn_pixels *pixels, float pivot, float factor)
{
    const int64_t channels = pixels->channels;
    const uint8_t *end = pixels->data + pixel_count(pixels) * channels;

    for (uint8_t *pixel = pixels->data; pixel < end; pixel += channels) {
        const float from = pivot < 0 ? (float)grey_of(pixel, channels) : pivot;

        for (int64_t c = 0; c < channels; c++)
            pixel[c] = to_byte(from + factor * ((float)pixel[c] - from));
    }
}

static float mean_grey(const rn_pixels *pixels)
{
    int64_t total = 0;

    for (int64_t i = 0, count = pixel_count(pixels); i < count; i++)
        total += grey_of(pixels->data + i * pixels->channels, pixels->channels);
    return (float)total / (float)pixel_count(pixels);
}

/* Hue is measured in sixths of the colour wheel, from red. */
static void turn_hue(uint8_t *pixel, float turns)
{
    const float red = pixel[0], green = pixel[1], blue = pixel[2];
    const float high = MAX(red, MAX(green, blue)), chroma = high - MIN(red, MIN(green, blue));

    if (chroma == 0)
        return;
    const float hue = high == red     ? (green - blue) / chroma
                      : high == green ? 2 + (blue - red) / chroma
                                      : 4 + (red - green) / chroma;

    for (int c = 0; c < 3; c++) {
        const float at = fmodf(hue + 6 * turns + (float)(17 - 2 * c), 6);

        pixel[c] = to_byte(high - chroma * MAX(0, MIN(1, MIN(at, 4 - at))));
    }
}

void jitter_colours(const rn_pixels *pixels, rn_reals amounts, rn_random *random)
{
    const rn_random order = {rn_random_bits(random)};

    for (int64_t i = 0; i < ADJUSTMENTS; i++) {
        const int64_t kind = rn_shuffled(order, i, ADJUSTMENTS);
        const int64_t given = amounts.count == 1 && kind != HUE ? 0 : kind;
        const double amount = given < amounts.count ? amounts.items[given] : 0;
        const float change = (float)rn_uniform(random, -amount, amount);

        if (amount == 0 || (kind >= SATURATION && pixels->channels != 3))
            continue;
        if (kind == HUE)
            for (int64_t at = 0, count = pixel_count(pixels); at < count; at++)
                turn_hue(pixels->data + 3 * at, change);
        else
            stretch(pixels,
                    kind == BRIGHTNESS ? 0
                    : kind == CONTRAST ? mean_grey(pixels)
                                       : -1,
                    1 + change);
    }
}
