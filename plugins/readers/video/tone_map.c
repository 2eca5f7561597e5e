/* From HDR to what an ordinary screen shows. HDR's reference white (BT.2408) becomes white, and
 * the highlights above it are squeezed into the top of the range. */
#include "video.h"

enum { SIGNAL_BITS = 12, STEPS = 1 << SIGNAL_BITS };

static const double white_nits = 203, hlg_peak_nits = 1000, pq_peak_nits = 10000;
static const double screen_gamma = 2.4; /* BT.1886, as for any other video */
static const float knee = 0.75F;        /* of white: light below this is kept as it is */

typedef struct tone_map {
    enum AVColorTransferCharacteristic transfer;
    float light[STEPS];  /* for each signal, with white as 1 */
    uint8_t code[STEPS]; /* for the square root of the light, which keeps shadows apart */
} tone_map;

bool is_hdr(const AVFrame *frame)
{
    return frame->color_trc == AVCOL_TRC_ARIB_STD_B67 || frame->color_trc == AVCOL_TRC_SMPTE2084;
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

static void fill_tables(tone_map *map, enum AVColorTransferCharacteristic transfer)
{
    map->transfer = transfer;
    for (int i = 0; i < STEPS; i++) {
        const double share = i / (STEPS - 1.0);
        const double nits = transfer == AVCOL_TRC_SMPTE2084 ? pq_nits(share) : hlg_nits(share);

        map->light[i] = (float)(nits / white_nits);
        map->code[i] = (uint8_t)lround(255 * pow(share, 2 / screen_gamma));
    }
}

/* Three rows that turn light in these primaries into light in those of BT.709 and sRGB. */
static const float *gamut_of(enum AVColorPrimaries primaries)
{
    static const float same[] = {1, 0, 0, 0, 1, 0, 0, 0, 1};
    static const float p3[] = {1.2249F, -0.2249F, 0,        -0.0421F, 1.0421F,
                               0,       -0.0196F, -0.0786F, 1.0982F};
    static const float bt2020[] = {1.6605F,  -0.5876F, -0.0729F, -0.1246F, 1.1329F,
                                   -0.0083F, -0.0182F, -0.1006F, 1.1188F};

    return primaries == AVCOL_PRI_BT709 ? same : primaries == AVCOL_PRI_SMPTE432 ? p3 : bt2020;
}

/* The factor that brings a pixel's brightest colour under 1. Using it on all three keeps the hue.
 */
static float dimming(float brightest)
{
    const float excess = brightest - knee, room = 1 - knee;

    return excess > 0 ? (knee + room * excess / (room + excess)) / brightest : 1;
}

static void map_pixel(const tone_map *map, const float *gamut, const uint8_t *from, uint8_t *to)
{
    uint16_t signal[3];
    float wide[3], light[3];

    memcpy(signal, from, sizeof signal);
    for (int c = 0; c < 3; c++)
        wide[c] = map->light[signal[c] >> (16 - SIGNAL_BITS)];
    for (int c = 0; c < 3; c++, gamut += 3)
        light[c] = FFMAX(0, gamut[0] * wide[0] + gamut[1] * wide[1] + gamut[2] * wide[2]);
    const float factor = dimming(FFMAX3(light[0], light[1], light[2]));

    for (int c = 0; c < 3; c++)
        to[c] = map->code[(int)(sqrtf(light[c] * factor) * (STEPS - 1))];
}

rn_status map_tones(video *self)
{
    const AVFrame *frame = self->pass.frame, *rgb = self->rgb;
    const float *gamut = gamut_of(frame->color_primaries);

    NEED(self, self->tone_map || (self->tone_map = av_mallocz(sizeof(tone_map))));
    if (self->tone_map->transfer != frame->color_trc)
        fill_tables(self->tone_map, frame->color_trc);
    for (ptrdiff_t y = 0; y < rgb->height; y++) {
        uint8_t *row = rgb->data[0] + y * rgb->linesize[0];

        for (ptrdiff_t x = 0; x < rgb->width; x++)
            map_pixel(self->tone_map, gamut, row + 6 * x, row + 3 * x);
    }
    return RN_OK;
}
