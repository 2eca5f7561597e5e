/* HDR's reference white (BT.2408) becomes white, and the highlights above it are squeezed into the
 * top of the range. */
#include "tone_map.h"

#include <math.h>
#include <sys/param.h>

enum { PQ = 16, HLG = 18 };
enum { BT709 = 1, DISPLAY_P3 = 12 };

static const double white_nits = 203, hlg_peak_nits = 1000, pq_peak_nits = 10000;
static const double screen_gamma = 2.4; /* BT.1886, as for any other video */
static const float knee = 0.75F;        /* of white: light below this is kept as it is */

bool is_hdr(int transfer)
{
    return transfer == HLG || transfer == PQ;
}

/* These two follow BT.2100. HLG's system gamma goes on each colour, as in FFmpeg's zscale. */
static double hlg_nits(double signal)
{
    const double a = 0.17883277, b = 0.28466892, c = 0.55991073, system_gamma = 1.2;
    const double scene = signal <= 0.5 ? signal * signal / 3 : (exp((signal - c) / a) + b) / 12;

    return hlg_peak_nits * pow(scene, system_gamma);
}

static double pq_nits(double signal)
{
    const double m1 = 0.1593017578125, m2 = 78.84375, c1 = 0.8359375, c2 = 18.8515625, c3 = 18.6875;
    const double power = pow(signal, 1 / m2);

    return pq_peak_nits * pow(fmax(power - c1, 0) / (c2 - c3 * power), 1 / m1);
}

static void fill_tables(tone_map *map, int transfer)
{
    map->transfer = transfer;
    for (int i = 0; i < STEPS; i++) {
        const double share = i / (STEPS - 1.0);
        const double nits = transfer == PQ ? pq_nits(share) : hlg_nits(share);

        map->light[i] = (float)(nits / white_nits);
        map->code[i] = (uint8_t)lround(255 * pow(share, 2 / screen_gamma));
    }
}

/* Three rows that turn light in these primaries into light in those of BT.709 and sRGB. */
static const float *gamut_of(int primaries)
{
    static const float same[] = {1, 0, 0, 0, 1, 0, 0, 0, 1};
    static const float p3[] = {1.2249F, -0.2249F, 0,        -0.0421F, 1.0421F,
                               0,       -0.0196F, -0.0786F, 1.0982F};
    static const float bt2020[] = {1.6605F,  -0.5876F, -0.0729F, -0.1246F, 1.1329F,
                                   -0.0083F, -0.0182F, -0.1006F, 1.1188F};

    return primaries == BT709 ? same : primaries == DISPLAY_P3 ? p3 : bt2020;
}

void prepare_tone_map(tone_map *map, int transfer, int primaries)
{
    if (map->transfer != transfer)
        fill_tables(map, transfer);
    map->gamut = gamut_of(primaries);
}

/* The factor that brings a pixel's brightest colour under 1. Used on all three, it keeps the hue.
 */
static float dimming(float brightest)
{
    const float excess = brightest - knee, room = 1 - knee;

    return excess > 0 ? (knee + room * excess / (room + excess)) / brightest : 1;
}

void map_tone(const tone_map *map, const uint16_t *signal, int channels, uint8_t *to)
{
    const float *gamut = map->gamut;
    const uint8_t alpha = channels == 4 ? (uint8_t)(signal[3] >> 8) : 0;
    float wide[3], light[3];

    for (int c = 0; c < 3; c++)
        wide[c] = map->light[signal[c] >> (16 - SIGNAL_BITS)];
    for (int c = 0; c < 3; c++, gamut += 3)
        light[c] = MAX(0, gamut[0] * wide[0] + gamut[1] * wide[1] + gamut[2] * wide[2]);
    const float factor = dimming(MAX(light[0], MAX(light[1], light[2])));

    for (int c = 0; c < 3; c++)
        to[c] = map->code[(int)(sqrtf(light[c] * factor) * (STEPS - 1))];
    if (channels == 4)
        to[3] = alpha;
}
