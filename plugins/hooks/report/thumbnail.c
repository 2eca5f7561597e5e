#include "thumbnail.h"

#include <nettle/base64.h>
#include <stb/stb_image_write.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAX_PANELS = 6, PANEL_SIDE = 96, MAX_FRAMES = 8, FRAME_SIDE = 256, TAPS = 4 };
/* A strip that is larger gets a lower quality, so that three galleries of clips fit a page. */
enum { MAX_BYTES = 72000, JPEG_QUALITY = 85 };
/* A picture this small is shown enlarged, where JPEG's flaws would show. */
enum { LOSSLESS_SIDE = 48 };

typedef struct strip {
    uint8_t *data;
    int64_t panels, height, width, channels; /* the width is one panel's */
} strip;

/* The mean of a grid of points, in the part of `plane` that the pixel (y, x) of a panel covers. */
static uint8_t shrunk(const strip *to, const rn_pixels *from, const uint8_t *plane, int64_t y,
                      int64_t x)
{
    if (to->height == from->height && to->width == from->width)
        return plane[(y * from->width + x) * from->channels];
    int64_t columns[TAPS];
    int sum = 0;

    for (int64_t i = 0; i < TAPS; i++)
        columns[i] = (x * TAPS + i) * from->width / (to->width * TAPS);
    for (int64_t i = 0; i < TAPS; i++) {
        const int64_t row = (y * TAPS + i) * from->height / (to->height * TAPS);

        for (int64_t j = 0; j < TAPS; j++)
            sum += plane[(row * from->width + columns[j]) * from->channels];
    }
    return (uint8_t)((sum + TAPS * TAPS / 2) / (TAPS * TAPS));
}

static void draw_panel(const strip *to, int64_t panel, const rn_pixels *from, const uint8_t *plane)
{
    for (int64_t y = 0; y < to->height; y++) {
        uint8_t *value = to->data + (y * to->panels + panel) * to->width * to->channels;

        for (int64_t x = 0; x < to->width; x++)
            for (int64_t c = 0; c < to->channels; c++)
                *value++ = shrunk(to, from, plane + c, y, x);
    }
}

static int64_t fitted(int64_t length, int64_t longest, int64_t side)
{
    return longest <= side ? length : (length * side + longest - 1) / longest;
}

static bool is_clip(const rn_pixels *pixels)
{
    return pixels->frames > 1 && (pixels->channels == 1 || pixels->channels == 3);
}

static strip draw_strip(const rn_pixels *from)
{
    const int64_t channels = from->channels == 3 ? 3 : 1, per_frame = from->channels / channels;
    const int64_t planes = from->frames * per_frame;
    const int64_t most = is_clip(from) ? MAX_FRAMES : MAX_PANELS;
    const int64_t panels = planes < most ? planes : most;
    const int64_t longest = from->height > from->width ? from->height : from->width;
    const int64_t side = is_clip(from) ? FRAME_SIDE : panels > 1 ? PANEL_SIDE : PICTURE_SIDE;
    strip to = {NULL, panels, fitted(from->height, longest, side),
                fitted(from->width, longest, side), channels};

    to.data = malloc((size_t)(panels * to.height * to.width * channels));
    for (int64_t panel = 0; to.data && panel < panels; panel++) {
        const int64_t plane = panels > 1 ? panel * (planes - 1) / (panels - 1) : 0;
        const int64_t frame_size = from->height * from->width * from->channels;

        draw_panel(&to, panel, from,
                   from->data + plane / per_frame * frame_size + plane % per_frame);
    }
    return to;
}

static void put_bytes(void *file, void *bytes, int size)
{
    fwrite(bytes, 1, (size_t)size, file);
}

static json_t *data_url(const char *format, const char *bytes, size_t size)
{
    char *digits = calloc(BASE64_ENCODE_RAW_LENGTH(size) + 1, 1);

    if (!digits)
        return NULL;
    base64_encode_raw(digits, size, (const uint8_t *)bytes);
    json_t *url = json_sprintf("data:image/%s;base64,%s", format, digits);

    free(digits);
    return url;
}

static json_t *encoded(const strip *self, int quality)
{
    const bool is_lossless = self->height <= LOSSLESS_SIDE && self->width <= LOSSLESS_SIDE;
    const int width = (int)(self->panels * self->width), height = (int)self->height;
    const int channels = (int)self->channels;
    char *bytes = NULL;
    size_t size;
    FILE *file = open_memstream(&bytes, &size);

    if (!file)
        return NULL;
    if (is_lossless)
        stbi_write_bmp_to_func(put_bytes, file, width, height, channels, self->data);
    else
        stbi_write_jpg_to_func(put_bytes, file, width, height, channels, self->data, quality);
    json_t *url = fclose(file) == 0 ? data_url(is_lossless ? "bmp" : "jpeg", bytes, size) : NULL;

    free(bytes);
    return url;
}

static json_t *encoded_to_fit(const strip *self)
{
    json_t *url = encoded(self, JPEG_QUALITY);

    for (int quality = JPEG_QUALITY * 2 / 3;
         quality && json_string_length(url) > BASE64_ENCODE_RAW_LENGTH(MAX_BYTES);
         quality = quality * 2 / 3) {
        json_decref(url);
        url = encoded(self, quality);
    }
    return url;
}

json_t *thumbnail(const rn_pixels *pixels)
{
    const strip strip = draw_strip(pixels);
    json_t *url = strip.data ? encoded_to_fit(&strip) : NULL;

    free(strip.data);
    return json_pack("{so sI so*}", "url", url, "panels", (json_int_t)strip.panels, "aspect",
                     is_clip(pixels) ? json_real((double)strip.width / (double)strip.height)
                                     : NULL);
}
