/* TrivialAugment (Müller and Hutter, 2021) over its wide ranges: one operation for each sample, at
 * one of 31 strengths. The arithmetic is that of torchvision's TrivialAugmentWide on a Pillow
 * picture. A clip's frames share the draw and the statistics, so that they do not flicker. */
#include <runner/augment.h>

#include <string.h>

/* clang-format off */
enum { IDENTITY, SHEAR_X, SHEAR_Y, TRANSLATE_X, TRANSLATE_Y, ROTATE, BRIGHTNESS, COLOUR, CONTRAST,
       SHARPNESS, POSTERIZE, SOLARIZE, AUTO_CONTRAST, EQUALIZE, OPERATIONS };
/* clang-format on */
enum { TOP_BIN = 30, LEVELS = 256, FRACTION_BITS = 16 };

typedef struct {
    int64_t strongest;
} trivial;

static const rn_option options[] = {
    RN_INT(trivial, strongest, "30", "Strengths are drawn from 0 to this; lower is gentler.",
           .range = "[0, 30]", .flags = RN_FIXED),
    RN_OPTIONS_END,
};

static int64_t size_of(rn_pixels p)
{
    return p.frames * p.height * p.width * p.channels;
}

static uint8_t to_byte(double value)
{
    return value < 0 ? 0 : value > 255 ? 255 : (uint8_t)value;
}

/* A factor of 0 gives `plain`, and one above 1 moves away from it. */
static uint8_t blend(int plain, int value, float factor)
{
    return to_byte((float)plain + factor * (float)(value - plain));
}

static int grey_of(const uint8_t *rgb)
{
    return (rgb[0] * 19595 + rgb[1] * 38470 + rgb[2] * 7471 + 32768) >> 16;
}

/* The point (x, y) takes the pixel at (m[0] x + m[1] y + m[2], m[3] x + m[4] y + m[5]), or black.
 */
static void warp(rn_pixels p, uint8_t *copy, const double m[6])
{
    const double from_centres[] = {m[0], m[1], m[2] + (m[0] + m[1]) / 2,
                                   m[3], m[4], m[5] + (m[3] + m[4]) / 2};
    uint8_t *to = p.data;
    int64_t fixed[6];

    for (int i = 0; i < 6; i++)
        fixed[i] = llround(ldexp(from_centres[i], FRACTION_BITS));
    memcpy(copy, p.data, (size_t)size_of(p));
    memset(p.data, 0, (size_t)size_of(p));
    for (int64_t frame = 0; frame < p.frames; frame++, copy += p.height * p.width * p.channels)
        for (int64_t y = 0; y < p.height; y++)
            for (int64_t x = 0; x < p.width; x++, to += p.channels) {
                const int64_t column = (fixed[0] * x + fixed[1] * y + fixed[2]) >> FRACTION_BITS;
                const int64_t row = (fixed[3] * x + fixed[4] * y + fixed[5]) >> FRACTION_BITS;

                if (column >= 0 && column < p.width && row >= 0 && row < p.height)
                    for (int64_t c = 0; c < p.channels; c++)
                        to[c] = copy[(row * p.width + column) * p.channels + c];
            }
}

static void rotate(rn_pixels p, uint8_t *copy, double degrees)
{
    const double angle = degrees * acos(-1) / 180, c = cos(angle), s = sin(angle);
    const double x = (double)p.width / 2, y = (double)p.height / 2;

    warp(p, copy, (double[]){c, -s, x - c * x + s * y, s, c, y - s * x - c * y});
}

static void saturate(rn_pixels p, float factor)
{
    for (uint8_t *rgb = p.data, *end = rgb + size_of(p); p.channels == 3 && rgb < end; rgb += 3)
        for (int c = 0, grey = grey_of(rgb); c < 3; c++)
            rgb[c] = blend(grey, rgb[c], factor);
}

/* The border stays as it is. */
static void sharpen(rn_pixels p, uint8_t *copy, float factor)
{
    const int64_t right = p.channels, down = p.width * right;

    memcpy(copy, p.data, (size_t)size_of(p));
    for (int64_t row = 0; row < p.frames * p.height; row++) {
        if (row % p.height == 0 || row % p.height == p.height - 1)
            continue;
        for (int64_t i = row * down + right; i < (row + 1) * down - right; i++) {
            int sum = 4 * copy[i];

            for (int64_t at = i - down; at <= i + down; at += down)
                sum += copy[at - right] + copy[at] + copy[at + right];
            p.data[i] = blend((sum + 6) / 13, copy[i], factor);
        }
    }
}

static int mean_grey(rn_pixels p)
{
    const int64_t step = p.channels == 3 ? 3 : 1, size = size_of(p);
    int64_t sum = 0;

    for (int64_t i = 0; i < size; i += step)
        sum += step == 3 ? grey_of(p.data + i) : p.data[i];
    return (int)lround((double)(sum * step) / (double)size);
}

/* Spreads one channel's levels from 0 to 255: in proportion, or so that each is equally common. */
static void spread_levels(rn_pixels p, int64_t channel, bool equalizes, uint8_t table[LEVELS])
{
    int64_t counts[LEVELS] = {0}, low = 0, high = LEVELS - 1, size = size_of(p);

    for (int64_t i = channel; i < size; i += p.channels)
        counts[p.data[i]]++;
    while (low < high && !counts[low])
        low++;
    while (low < high && !counts[high])
        high--;
    const int64_t step = (size / p.channels - counts[high]) / 255;
    const double scale = low < high ? 255 / (double)(high - low) : 0;

    for (int64_t level = 0, below = step / 2; level < LEVELS; below += counts[level++])
        table[level] = equalizes && step ? to_byte((double)below / (double)step)
                       : !equalizes && scale > 0
                           ? to_byte((double)level * scale - (double)low * scale)
                           : (uint8_t)level;
}

/* The operations that take each level of a channel to another. */
static void remap(rn_pixels p, int64_t operation, double strength, float factor)
{
    const int plain = operation == CONTRAST ? mean_grey(p) : 0;
    const int kept_bits = 0xff << lround(6 * strength),
              threshold = (int)ceil(255 - 255 * strength - 1e-9);
    uint8_t table[LEVELS];

    for (int level = 0; level < LEVELS; level++)
        table[level] = operation == POSTERIZE  ? (uint8_t)(level & kept_bits)
                       : operation == SOLARIZE ? (uint8_t)(level < threshold ? level : 255 - level)
                                               : blend(plain, level, factor);
    for (int64_t channel = 0, size = size_of(p); channel < p.channels; channel++) {
        if (operation >= AUTO_CONTRAST)
            spread_levels(p, channel, operation == EQUALIZE, table);
        for (int64_t i = channel; i < size; i += p.channels)
            p.data[i] = table[p.data[i]];
    }
}

static rn_status apply(rn_instance *augment, const rn_augment_call *call)
{
    const trivial *self = rn_state(augment);
    const int64_t operation = rn_below(call->random, OPERATIONS);
    const double strength = (double)rn_below(call->random, self->strongest + 1) / TOP_BIN;
    const double change = rn_below(call->random, 2) ? -strength : strength;
    const double shear = 0.99 * change, shift = -trunc(32 * change);
    const float factor = (float)(1 + 0.99 * change);

    if (operation == SHEAR_X || operation == SHEAR_Y || operation == TRANSLATE_X ||
        operation == TRANSLATE_Y)
        warp(call->pixels, call->scratch,
             (double[]){1, shear * (operation == SHEAR_X), shift * (operation == TRANSLATE_X),
                        shear * (operation == SHEAR_Y), 1, shift * (operation == TRANSLATE_Y)});
    else if (operation == ROTATE)
        rotate(call->pixels, call->scratch, 135 * change);
    else if (operation == COLOUR)
        saturate(call->pixels, factor);
    else if (operation == SHARPNESS)
        sharpen(call->pixels, call->scratch, factor);
    else if (operation != IDENTITY)
        remap(call->pixels, operation, strength, factor);
    return RN_OK;
}

RN_AUGMENT(trivial, sizeof(trivial),
           .summary = "TrivialAugment: one of 14 operations, at a random strength.",
           .options = options, .apply = apply);
