#include "survey.h"

#include "depth.h"

#include <stdlib.h>

enum {
    GLANCES = 64,        /* samples whose headers are read */
    MOST_PICTURES = 256, /* that are decoded, if any of those is deep */
    LEAST_PICTURES = 8,  /* however large they are */
    MOST_VALUES = 1 << 27,
    MOMENTS = 4 /* in a folder of frames */
};

/* Photographs in 16 bits come close to both ends, and should keep their brightness. */
static const double ENOUGH_ALONE = 0.75;

typedef struct findings {
    double *values;
    size_t count;
    int64_t deep, shallow, decoded_values;
    value_range format;
    bool mixes_formats;
} findings;

static int64_t samples_to_see(const dataset *data, int64_t most)
{
    const int64_t each = data->readers->settings->frames ? MOMENTS : 1;

    return data->set_reader ? 0 : MIN(most, each * dataset_size(data));
}

/* What the canvas learns is all that comes of it. A bad file is reported when it is needed. */
static void peek_at(const dataset *data, int64_t turn, canvas *canvas)
{
    const int64_t size = dataset_size(data), moment = (turn % size + turn / size) % MOMENTS;
    const int64_t sample = rn_shuffled(rn_random_for(0, "survey", 0, 0), turn % size, size);
    const record *record = &data->records.items[sample];
    clip clip = {0};
    rn_pixels frame;

    canvas->peeked_need = 0;
    canvas->peeked_values = false;
    if (!has_video_extension(data->readers, record->file) &&
        dataset_open_file(data, record, canvas, &clip) == RN_OK)
        clip_frame(&clip, clip.frames * moment / MOMENTS, &frame);
    clip_close(&clip);
}

void survey_sizes(const dataset *data)
{
    canvas canvas = canvas_for(data->readers->settings);

    canvas.peek = PEEK_AT_SIZES;
    for (int64_t turn = 0; turn < samples_to_see(data, GLANCES); turn++) {
        budget *budget = data->readers->budget;

        peek_at(data, turn, &canvas);
        budget->largest_need = MAX(budget->largest_need, canvas.peeked_need);
    }
    canvas_free(&canvas);
}

outline peek_at_outline(const dataset *data, const record *record)
{
    enum { FIRST_SIDEWAYS = 5, LAST_SIDEWAYS = 8 };
    canvas canvas = canvas_for(data->readers->settings);
    rn_pixels frame;
    clip clip;

    canvas.peek = PEEK_AT_SIZES;
    if (dataset_open_file(data, record, &canvas, &clip) == RN_OK)
        clip_frame(&clip, 0, &frame);
    const outline stored = canvas.peeked_outline;
    const int64_t orientation = canvas.sample.orientation;

    clip_close(&clip);
    canvas_free(&canvas);
    forget_reason();
    return orientation >= FIRST_SIDEWAYS && orientation <= LAST_SIDEWAYS
               ? (outline){stored.width, stored.height}
               : stored;
}

static rn_status add_values(findings *self, const rn_raster *raster)
{
    NEED(self->values ||
         (self->values = malloc((size_t)MOST_PICTURES * PICKED_VALUES * sizeof(double))));
    self->mixes_formats |= self->deep++ && self->format.greatest != raster->greatest;
    self->format = format_range(raster);
    self->count += pick_values(raster, self->values + self->count);
    self->decoded_values += raster->height * raster->width * raster->channels;
    return RN_OK;
}

static rn_status gather(const dataset *data, canvas *canvas, findings *found)
{
    for (int64_t turn = 0; turn < samples_to_see(data, found->deep ? MOST_PICTURES : GLANCES) &&
                           (found->deep < LEAST_PICTURES || found->decoded_values < MOST_VALUES);
         turn++) {
        forget_reason();
        peek_at(data, turn, canvas);
        if (canvas->peeked_values)
            TRY(add_values(found, &canvas->raster));
        else if (lacked_memory()) /* the range must not depend on the machine */
            return RN_FAILED;
        else
            found->shallow += canvas->peeked_need && !is_deep(&canvas->raster);
    }
    return RN_OK;
}

/* To as many digits as any model file keeps. */
static double as_recorded(double value)
{
    char text[32];

    snprintf(text, sizeof text, "%.15g", value);
    return strtod(text, NULL);
}

static rn_status adopt_range(readers *readers, findings *found)
{
    const value_range range = range_of(found->values, found->count, found->format,
                                       found->shallow ? ENOUGH_BESIDE_OTHERS : ENOUGH_ALONE);
    double *ends = NEW(readers->pool, 2, double);

    NEED(ends);
    ends[0] = as_recorded(range.least);
    ends[1] = as_recorded(range.greatest);
    readers->settings->decoding.pixel_range = (rn_reals){ends, 2};
    tell(readers->listener, RN_INFO,
         "in pictures of more than 8 bits, %.9g is black and %.9g is white (data.pixel_range)",
         ends[0], ends[1]);
    return RN_OK;
}

/* No one range suits, say, 16-bit integers and floats up to 1, so there each picture has its own.
 */
static rn_status find_range(readers *readers, const dataset *data)
{
    canvas canvas = canvas_for(readers->settings);
    findings found = {0};

    canvas.peek = PEEK_AT_DEEP_VALUES;
    rn_status status = gather(data, &canvas, &found);

    if (status == RN_OK && found.deep && !found.mixes_formats)
        status = adopt_range(readers, &found);
    free(found.values);
    canvas_free(&canvas);
    return status;
}

static rn_status refuse_key(const readers *readers, const char *key, const char *need)
{
    return refuse("%s: data.%s needs %s", readers->source->host->place_of(readers->source, key),
                  key, need);
}

rn_status settle_decoding(readers *readers, const dataset *data)
{
    const decoding_settings *settings = &readers->settings->decoding;
    const rn_reals range = settings->pixel_range;

    if (settings->background.count == 2 || settings->background.count > 3)
        return refuse_key(readers, "background", "a grey level, or red, green and blue");
    if (settings->background.count && !settings->blend_alpha)
        return refuse_key(readers, "background", "data.blend_alpha = yes");
    if (range.count && (range.count != 2 || range.items[0] >= range.items[1]))
        return refuse_key(readers, "pixel_range", "the least value, then the greatest");
    if (range.count && !settings->stretch_range)
        return refuse_key(readers, "pixel_range", "data.stretch_range = yes");
    return data && settings->stretch_range && !range.count ? find_range(readers, data) : RN_OK;
}
