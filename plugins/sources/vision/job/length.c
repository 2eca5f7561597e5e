/* The length of the clips that a model knows: data.clip_seconds and data.clip_frames. */
#include "../vision.h"

#include "../decode/stream.h"
#include "../transform/sampling.h"

#include <math.h>
#include <stdlib.h>

/* The two values of each key. */
enum { TYPICAL, LONG, LENGTHS };
enum { MOST_MEASURED = 32 };

/* A video is much longer than the training clips once it is past both of these. */
static const double TIMES_TYPICAL = 3, TIMES_LONG = 1.5;

/* ---- Measuring the training clips ---- */

typedef struct lengths {
    double items[MOST_MEASURED];
    size_t count;
} lengths;

static int by_length(const void *a, const void *b)
{
    const double one = *(const double *)a, other = *(const double *)b;

    return (one > other) - (one < other);
}

/* The median, and what nine in ten do not exceed. A key that is set stays as it is. */
static rn_status adopt_lengths(pool *pool, lengths *found, rn_reals *key)
{
    double *values = NEW(pool, LENGTHS, double);

    NEED(values);
    if (key->count || !found->count)
        return RN_OK;
    qsort(found->items, found->count, sizeof *found->items, by_length);
    values[TYPICAL] = found->items[found->count / 2];
    values[LONG] = found->items[found->count * 9 / 10];
    *key = (rn_reals){values, LENGTHS};
    return RN_OK;
}

static void note_length(const data_settings *settings, const clip *clip, lengths *seconds,
                        lengths *frames)
{
    const double length = clip->times         ? clip->times[clip->frames]
                          : settings->fps > 0 ? (double)clip->frames / settings->fps
                                              : 0;

    frames->items[frames->count++] = (double)clip->frames;
    if (length >= TIME_TOLERANCE && length < 1e9)
        seconds->items[seconds->count++] = round(length * 1e9) / 1e9;
}

/* A bad file is reported when it is needed, and a still picture tells nothing. */
static rn_status measure_clips(vision *self, const dataset *data)
{
    const int64_t size = dataset_size(data);
    canvas canvas = canvas_for(&self->settings);
    lengths seconds = {0}, frames = {0};

    for (int64_t turn = 0; turn < MIN(size, MOST_MEASURED); turn++) {
        const int64_t sample = rn_shuffled(rn_random_for(0, "lengths", 0, 0), turn, size);
        clip clip;

        if (dataset_open_uncached(data, sample, &canvas, &clip) == RN_OK && clip.frames > 1)
            note_length(&self->settings, &clip, &seconds, &frames);
        clip_close(&clip);
    }
    canvas_free(&canvas);
    forget_reason();
    TRY(adopt_lengths(self->source->pool, &seconds, &self->settings.clip_seconds));
    return adopt_lengths(self->source->pool, &frames, &self->settings.clip_frames);
}

/* ---- In a model ---- */

static rn_status recall(pool *pool, const json_t *recorded, rn_reals *key)
{
    const size_t count = json_array_size(recorded);
    double *values = NEW(pool, LENGTHS, double);

    NEED(values);
    if (key->count || count > LENGTHS)
        return RN_OK;
    for (size_t i = 0; i < count; i++)
        values[i] = json_number_value(json_array_get(recorded, i));
    *key = (rn_reals){values, (int64_t)count};
    return RN_OK;
}

rn_status settle_length(vision *self, const rn_source_job *job)
{
    const json_t *recorded = job->stored.preprocessing;
    data_settings *settings = &self->settings;
    pool *pool = self->source->pool;

    settings->whole_videos |= job->kind != RN_JOB_PREDICT || job->serves_hook;
    if (!recorded)
        return job->kind == RN_JOB_TRAIN && settings->frames
                   ? measure_clips(self, &self->splits[RN_TRAIN])
                   : RN_OK;
    TRY(recall(pool, json_object_get(recorded, "clip_seconds"), &settings->clip_seconds));
    return recall(pool, json_object_get(recorded, "clip_frames"), &settings->clip_frames);
}

static void record_key(json_t *preprocessing, const char *name, rn_reals key)
{
    if (key.count)
        json_object_set_new(preprocessing, name, json_reals(key.items, key.count));
}

void record_length(const data_settings *settings, json_t *preprocessing)
{
    record_key(preprocessing, "clip_seconds", settings->clip_seconds);
    record_key(preprocessing, "clip_frames", settings->clip_frames);
}

/* ---- Judging a video ---- */

double known_rate(const data_settings *settings)
{
    if (settings->fps > 0 || !settings->clip_seconds.count || !settings->clip_frames.count)
        return settings->fps;
    return settings->clip_frames.items[TYPICAL] / settings->clip_seconds.items[TYPICAL];
}

double assumed_rate(const data_settings *settings)
{
    return known_rate(settings) > 0 ? known_rate(settings) : USUAL_RATE;
}

/* In seconds. A count of frames says nothing of a video that has times, and may have any rate. */
static double known_length(const data_settings *settings, bool is_timed, int64_t which)
{
    const rn_reals seconds = settings->clip_seconds, frames = settings->clip_frames;

    if (seconds.count)
        return seconds.items[MIN(which, seconds.count - 1)];
    return frames.count && !is_timed
               ? frames.items[MIN(which, frames.count - 1)] / assumed_rate(settings)
               : 0;
}

double typical_length(const data_settings *settings, bool is_timed)
{
    return known_length(settings, is_timed, TYPICAL);
}

double length_of(const data_settings *settings, const clip *clip)
{
    return clip->times ? clip->times[clip->frames] : (double)clip->frames / assumed_rate(settings);
}

/* The longest video that gets a single answer. */
static double limit_for(const data_settings *settings, bool is_timed)
{
    const double typical = typical_length(settings, is_timed);

    return typical > 0
               ? fmax(TIMES_TYPICAL * typical, TIMES_LONG * known_length(settings, is_timed, LONG))
               : INFINITY;
}

static bool minds_length(const data_settings *settings)
{
    return !settings->whole_videos && (settings->clip_seconds.count || settings->clip_frames.count);
}

/* Each of these returns the window that the sample needs, or 0 if one answer will do. */

static double window_for_clip(const data_settings *settings, const clip *clip)
{
    const bool is_seen_whole = clip->frames <= settings->frames * stack_depth(settings);

    if (!clip->times && is_seen_whole)
        return 0;
    return length_of(settings, clip) > limit_for(settings, clip->times) + TIME_TOLERANCE
               ? typical_length(settings, clip->times)
               : 0;
}

static double window_for_stream(const data_settings *settings, reader *reader, const char *path)
{
    const double limit = limit_for(settings, true);
    double seconds;

    return isfinite(limit) && reader_measure(reader, path, limit, &seconds) == RN_OK &&
                   seconds > limit
               ? typical_length(settings, true)
               : 0;
}

double vision_window_needed(const rn_source *source, int64_t sample)
{
    const vision *self = source->state;
    const dataset *data = &self->splits[RN_TEST];
    const record *record = &data->records.items[sample];

    if (!minds_length(&self->settings))
        return 0;
    reader *reader = is_whole_file(record) ? stream_reader_for(data->readers, record->file) : NULL;

    if (reader)
        return window_for_stream(&self->settings, reader, record->file);
    canvas canvas = canvas_for(&self->settings);
    clip clip;
    const double window = dataset_open_uncached(data, sample, &canvas, &clip) == RN_OK
                              ? window_for_clip(&self->settings, &clip)
                              : 0;

    clip_close(&clip);
    canvas_free(&canvas);
    return window;
}

static rn_status refuse_if_needed(const char *name, double window)
{
    return window > 0 ? refuse("%s: the video is much longer than the model's training clips, of "
                               "%g s, so one answer would mislead; give it in parts, or open the "
                               "model with the override data.whole_videos=yes",
                               name, window)
                      : RN_OK;
}

rn_status refuse_long_file(const vision *self, const char *path)
{
    reader *reader = minds_length(&self->settings) ? stream_reader_for(&self->readers, path) : NULL;

    return refuse_if_needed(path, reader ? window_for_stream(&self->settings, reader, path) : 0);
}

rn_status refuse_long_clip(const vision *self, const clip *clip, const char *name)
{
    const bool is_judged = clip->reader && can_stream(clip->reader);

    return minds_length(&self->settings) && !is_judged
               ? refuse_if_needed(name, window_for_clip(&self->settings, clip))
               : RN_OK;
}
