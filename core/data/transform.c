#include "core/data/transform.h"

#include "core/data/colour.h"
#include "core/data/resample.h"

enum { ATTEMPTS = 10 };

typedef struct rectangle {
    int64_t top, left, height, width;
} rectangle;

/* A rectangle with a random part of the area and a random ratio of width to height, if one fits. */
static bool random_rectangle(rn_random *random, int64_t height, int64_t width, const double *areas,
                             const double *aspects, rectangle *found)
{
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        const double area = (double)(height * width) * rn_uniform(random, areas[0], areas[1]);
        const double aspect = exp(rn_uniform(random, log(aspects[0]), log(aspects[1])));

        found->height = llround(sqrt(area / aspect));
        found->width = llround(sqrt(area * aspect));
        if (found->height > 0 && found->height <= height && found->width > 0 &&
            found->width <= width) {
            found->top = rn_below(random, height - found->height + 1);
            found->left = rn_below(random, width - found->width + 1);
            return true;
        }
    }
    return false;
}

static void place_random_crop(const data_settings *settings, const rn_pixels *picture,
                              const framing *framing, span *y, span *x)
{
    const double *aspects = settings->crop_aspect.items;
    const int64_t height = picture->height, width = picture->width;
    rectangle crop;

    if (!random_rectangle(framing->random, height, width, settings->crop_scale.items, aspects,
                          &crop)) {
        crop.height = MAX(1, MIN(height, llround((double)width / aspects[0])));
        crop.width = MAX(1, MIN(width, llround((double)height * aspects[1])));
        crop.top = (height - crop.height) / 2;
        crop.left = (width - crop.width) / 2;
    }
    *y = (span){crop.top, crop.height, framing->height, 0};
    *x = (span){crop.left, crop.width, framing->width, 0};
}

static void place_view(const data_settings *settings, const rn_pixels *picture,
                       const framing *framing, span *y, span *x)
{
    const rn_view view = framing->view;
    /* Without the small term, 224 / 0.875 could come out just under 256. */
    int64_t height = (int64_t)((double)framing->height / view.crop_ratio + 1e-6);
    int64_t width = (int64_t)((double)framing->width / view.crop_ratio + 1e-6);
    const bool wider = picture->width * height > picture->height * width;

    if (settings->resize != RESIZE_STRETCH) {
        if (wider == (settings->resize == RESIZE_CROP))
            width = MAX(1, picture->width * height / picture->height);
        else
            height = MAX(1, picture->height * width / picture->width);
    }
    *y = (span){0, picture->height, height, (height - framing->height) / view.grain * view.y};
    *x = (span){0, picture->width, width, (width - framing->width) / view.grain * view.x};
}

static void mirror(const rn_pixels *pixels)
{
    const int64_t channels = pixels->channels, length = pixels->width * channels;

    for (int64_t row = 0; row < pixels->frames * pixels->height; row++) {
        uint8_t *left = pixels->data + row * length, *right = left + length - channels;

        for (; left < right; left += channels, right -= channels)
            for (int64_t c = 0; c < channels; c++) {
                const uint8_t held = left[c];

                left[c] = right[c];
                right[c] = held;
            }
    }
}

/* The mean colour is what normalises to zero. */
static void erase(const preprocessing *how, const rn_pixels *pixels, rn_random *random)
{
    static const double areas[] = {0.02, 1.0 / 3}, aspects[] = {0.3, 3.3};
    rectangle hole;

    if (!random_rectangle(random, pixels->height, pixels->width, areas, aspects, &hole))
        return;
    for (int64_t frame = 0; frame < pixels->frames; frame++)
        for (int64_t row = hole.top; row < hole.top + hole.height; row++) {
            uint8_t *value =
                pixels->data +
                ((frame * pixels->height + row) * pixels->width + hole.left) * pixels->channels;

            for (int64_t i = 0; i < hole.width * pixels->channels; i++)
                value[i] = (uint8_t)lround(fmin(255, fmax(0, how->mean[i % pixels->channels])));
        }
}

static void normalize(const preprocessing *how, const rn_pixels *pixels, float *restrict input)
{
    const int64_t channels = pixels->channels;
    const int64_t count = pixels->frames * pixels->height * pixels->width * channels;
    const uint8_t *restrict bytes = pixels->data;

    for (int64_t c = 0; c < channels; c++) {
        const float mean = (float)how->mean[c], std = (float)how->std[c];

        for (int64_t i = c; i < count; i += channels)
            input[i] = ((float)bytes[i] - mean) / std;
    }
}

static rn_status render(pool *scratch, const preprocessing *how, rn_pixels picture,
                        const framing *framing, void *input)
{
    const data_settings *settings = how->settings;
    rn_random *random = framing->random;
    rn_pixels out = {input, 1, framing->height, framing->width, how->channels};
    span y, x;

    if (picture.frames != out.frames)
        return fail("the model takes single pictures, not clips");
    TRY(convert_channels(scratch, &picture, how->channels));
    if (!how->keep_bytes)
        NEED(out.data = NEW(scratch, out.height * out.width * out.channels, uint8_t));
    if (random && settings->crop_scale.count)
        place_random_crop(settings, &picture, framing, &y, &x);
    else
        place_view(settings, &picture, framing, &y, &x);
    if (random && settings->pad) {
        y.offset += rn_below(random, 2 * settings->pad + 1) - settings->pad;
        x.offset += rn_below(random, 2 * settings->pad + 1) - settings->pad;
    }
    TRY(resample(scratch, &picture, y, x, settings->interpolation == BICUBIC, &out));
    if (random ? settings->flip && rn_below(random, 2) : framing->view.flip)
        mirror(&out);
    if (random && settings->jitter.count)
        jitter_colours(&out, settings->jitter, random);
    if (random && rn_uniform(random, 0, 1) < settings->erase)
        erase(how, &out, random);
    if (!how->keep_bytes)
        normalize(how, &out, input);
    return RN_OK;
}

rn_status transform(const preprocessing *how, const rn_pixels *picture, const framing *framing,
                    void *input)
{
    pool scratch = {0};
    const rn_status status = render(&scratch, how, *picture, framing, input);

    pool_free(&scratch);
    return status;
}
