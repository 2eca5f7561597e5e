#include "transform.h"

#include "colour.h"
#include "resample.h"
#include "sampling.h"

#include <stdlib.h>

enum { ATTEMPTS = 10, NO_MOTION = 128, RUN = 32 };

typedef struct rectangle {
    int64_t top, left, height, width;
} rectangle;

/* One view in the making. Under data.flow, each pair is a frame until they are stacked. */
typedef struct shot {
    rn_pixels pixels;
    resampler *resampler;
} shot;

/* A frame of the clip, and where it goes. */
typedef struct use {
    int64_t frame;
    const shot *shot;
    uint8_t *target;
} use;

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

/* Under data.fit_shape, crops vary about the input's shape, or all would be stretched one way. */
static double crop_aspect(const data_settings *settings, const framing *framing, int end)
{
    return settings->crop_aspect.items[end] *
           (settings->fit_shape ? (double)framing->width / (double)framing->height : 1);
}

static void place_random_crop(const data_settings *settings, const rn_pixels *picture,
                              const framing *framing, span *y, span *x)
{
    const double aspects[] = {crop_aspect(settings, framing, 0), crop_aspect(settings, framing, 1)};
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

/* Where a view starts in what it leaves over, if it is `step` of `grain` steps from the start. */
static int64_t offset_in(const data_settings *settings, int64_t margin, int64_t step, int64_t grain)
{
    const bool is_centred = 2 * step == grain && margin > 0;

    return is_centred && settings->crop_rounding == ROUND_TO_EVEN ? llrint((double)margin / 2)
                                                                  : margin / grain * step;
}

static void place_view(const data_settings *settings, const rn_pixels *picture,
                       const framing *framing, rn_view view, span *y, span *x)
{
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
    *y = (span){0, picture->height, height,
                offset_in(settings, height - framing->height, view.y, view.grain)};
    *x = (span){0, picture->width, width,
                offset_in(settings, width - framing->width, view.x, view.grain)};
}

int64_t side_needed(const data_settings *settings, const framing *framing)
{
    const double aspects[] = {crop_aspect(settings, framing, 0), crop_aspect(settings, framing, 1)};
    double factor = 1;

    if (framing->random && settings->crop_scale.count) {
        const double longest = fmax(aspects[1], 1 / aspects[0]);

        /* A random crop at its smallest and narrowest, or the one that is taken if none fits. */
        factor =
            fmax(sqrt(longest / settings->crop_scale.items[0]), fmax(aspects[0], 1 / aspects[1]));
    } else
        for (int64_t v = 0; v < framing->view_count; v++)
            factor = fmax(factor, 1 / framing->views[v].crop_ratio);
    return (int64_t)ceil(fmin(factor * (double)MAX(framing->height, framing->width), INT32_MAX) -
                         1e-6);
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

/* In a mirror, motion to the right is motion to the left. */
static void invert_x_flow(const rn_pixels *pairs)
{
    for (int64_t i = 0, count = pairs->frames * frame_bytes(pairs); i < count; i += 2)
        pairs->data[i] = (uint8_t)(255 - pairs->data[i]);
}

static void stack_pairs(const rn_pixels *pairs, const rn_pixels *stacked)
{
    const int64_t depth = stacked->channels / 2, area = pairs->height * pairs->width;

    for (int64_t pair = 0; pair < pairs->frames; pair++)
        for (int64_t i = 0; i < area; i++)
            memcpy(stacked->data + ((pair / depth * area + i) * depth + pair % depth) * 2,
                   pairs->data + (pair * area + i) * 2, 2);
}

/* The mean colour is what normalises to zero. */
static void erase(const preprocessing *preprocessing, const rn_pixels *pixels, rn_random *random)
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
                value[i] =
                    (uint8_t)lround(fmin(255, fmax(0, preprocessing->mean[i % pixels->channels])));
        }
}

/* The means are laid out for a run of pixels, so that the loop need not mind channels. */
static void normalize(const preprocessing *preprocessing, const rn_pixels *pixels,
                      float *restrict input)
{
    const int64_t channels = pixels->channels, count = pixels->frames * frame_bytes(pixels);
    const int64_t period = RUN * channels;
    const uint8_t *restrict bytes = pixels->data;
    float mean[RUN * MAX_INPUT_CHANNELS], std[RUN * MAX_INPUT_CHANNELS];

    for (int64_t i = 0; i < period; i++) {
        mean[i] = (float)preprocessing->mean[i % channels];
        std[i] = (float)preprocessing->std[i % channels];
    }
    for (int64_t at = 0; at < count; at += period)
        for (int64_t i = 0, length = MIN(period, count - at); i < length; i++)
            /* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinary*): i is within the period. */
            input[at + i] = ((float)bytes[at + i] - mean[i]) / std[i];
}

static rn_status aim(pool *scratch, const data_settings *settings, const rn_pixels *frame,
                     const framing *framing, rn_view view, shot *shot)
{
    rn_random *random = framing->random;
    span y, x;

    if (random && settings->crop_scale.count)
        place_random_crop(settings, frame, framing, &y, &x);
    else
        place_view(settings, frame, framing, view, &y, &x);
    if (random && settings->pad) {
        y.offset += rn_below(random, 2 * settings->pad + 1) - settings->pad;
        x.offset += rn_below(random, 2 * settings->pad + 1) - settings->pad;
    }
    return resampler_new(scratch, y, x, settings->interpolation == BICUBIC,
                         settings->flow ? NO_MOTION : 0, &shot->pixels, &shot->resampler);
}

static rn_status finish(pool *scratch, const preprocessing *preprocessing, const framing *framing,
                        rn_view view, rn_pixels out, void *input)
{
    const data_settings *settings = preprocessing->settings;
    rn_random *random = framing->random;

    if (random ? settings->flip && rn_below(random, 2) : view.flip) {
        mirror(&out);
        if (settings->flow)
            invert_x_flow(&out);
    }
    if (settings->flow) {
        const rn_pixels pairs = out;

        out = (rn_pixels){input, framing->frames, out.height, out.width, preprocessing->channels};
        if (!preprocessing->keep_bytes)
            NEED(out.data = NEW(scratch, out.frames * frame_bytes(&out), uint8_t));
        stack_pairs(&pairs, &out);
    }
    if (random && preprocessing->augments.count)
        TRY(apply_augments(&preprocessing->augments, scratch, framing->request, out,
                           framing->is_fatal));
    if (random && settings->jitter.count)
        jitter_colours(&out, settings->jitter, random);
    if (random && rn_uniform(random, 0, 1) < settings->erase)
        erase(preprocessing, &out, random);
    if (!preprocessing->keep_bytes)
        normalize(preprocessing, &out, input);
    return RN_OK;
}

static int by_frame(const void *a, const void *b)
{
    const int64_t one = ((const use *)a)->frame, other = ((const use *)b)->frame;

    return (one > other) - (one < other);
}

/* Makes room for each view's bytes, and lists in the clip's order the frames that fill them. */
static rn_status plan_uses(pool *scratch, const preprocessing *preprocessing, const clip *clip,
                           const framing *framing, char *input, shot *shots, use *uses)
{
    const int64_t depth = stack_depth(preprocessing->settings), count = framing->frames * depth;
    int64_t *chosen = NEW(scratch, count, int64_t);

    NEED(chosen);
    for (int64_t v = 0; v < framing->view_count; v++, input += framing->view_stride) {
        const sampling sampling = {framing->frames, framing->frame_interval, framing->random,
                                   framing->views[v].clip, framing->views[v].clips};
        rn_pixels *out = &shots[v].pixels;

        *out = (rn_pixels){(uint8_t *)input, count, framing->height, framing->width,
                           preprocessing->channels / depth};
        if (!preprocessing->keep_bytes || preprocessing->settings->flow)
            NEED(out->data = NEW(scratch, count * frame_bytes(out), uint8_t));
        if (preprocessing->clips)
            choose_frames(preprocessing->settings, clip, sampling, chosen);
        for (int64_t i = 0; i < count; i++)
            uses[v * count + i] = (use){chosen[i], &shots[v], out->data + i * frame_bytes(out)};
    }
    qsort(uses, (size_t)(framing->view_count * count), sizeof *uses, by_frame);
    return RN_OK;
}

/* Each frame is decoded once for all the views, and only one is held at its full size. */
static rn_status render(pool *scratch, pool *for_frame, const preprocessing *preprocessing,
                        clip *clip, const char *name, const framing *framing, char *input)
{
    const int64_t views = framing->view_count;
    const int64_t count = views * framing->frames * stack_depth(preprocessing->settings);
    shot *shots = NEW(scratch, views, shot);
    use *uses = NEW(scratch, count, use);
    rn_pixels frame;

    NEED(shots && uses);
    if (!preprocessing->clips && clip->frames != 1)
        return fail("%s: the model takes single pictures, not clips", name);
    TRY(plan_uses(scratch, preprocessing, clip, framing, input, shots, uses));
    for (int64_t i = 0; i < count; i++) {
        if (i == 0 || uses[i].frame != uses[i - 1].frame) {
            pool_free(for_frame);
            TRY(clip_frame(clip, uses[i].frame, &frame));
            TRY_IN(convert_channels(for_frame, &frame, shots->pixels.channels), "%s", name);
        }
        for (int64_t v = 0; i == 0 && v < views; v++)
            TRY(aim(scratch, preprocessing->settings, &frame, framing, framing->views[v],
                    &shots[v]));
        resample(uses[i].shot->resampler, &frame, uses[i].target);
    }
    for (int64_t v = 0; v < views; v++, input += framing->view_stride)
        TRY_IN(finish(scratch, preprocessing, framing, framing->views[v], shots[v].pixels, input),
               "%s", name);
    return RN_OK;
}

rn_status transform(const preprocessing *preprocessing, clip *clip, const char *name,
                    const framing *framing, void *input)
{
    pool scratch = {0}, for_frame = {0};
    const rn_status status =
        render(&scratch, &for_frame, preprocessing, clip, name, framing, input);

    pool_free(&for_frame);
    pool_free(&scratch);
    return status;
}

rn_status aim_usual_view(pool *pool, const preprocessing *preprocessing, const rn_pixels *frame,
                         const rn_pixels *shape, resampler **resampler)
{
    const framing framing = {.height = shape->height, .width = shape->width};
    shot shot = {*shape, NULL};

    TRY(aim(pool, preprocessing->settings, frame, &framing, preprocessing->centre, &shot));
    *resampler = shot.resampler;
    return RN_OK;
}

rn_status finish_usual_view(pool *scratch, const preprocessing *preprocessing, rn_pixels resized,
                            void *input)
{
    if (preprocessing->keep_bytes)
        memcpy(input, resized.data, (size_t)(resized.frames * frame_bytes(&resized)));
    return finish(scratch, preprocessing, &(framing){.frames = preprocessing->frames},
                  preprocessing->centre, resized, input);
}
