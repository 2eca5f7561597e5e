#include "dataset.h"

#include "../transform/sampling.h"
#include "core/base/files.h"
#include "targets.h"

#include <inttypes.h>
#include <xxhash.h>

enum { MOST_NAMED = 20 };

dataset dataset_for(readers *readers, const char *path)
{
    return (dataset){.path = path, .readers = readers, .pool = readers->pool};
}

rn_status dataset_add(dataset *self, record sample)
{
    sample.position = dataset_size(self);
    APPEND(self->pool, self->records, sample);
    return RN_OK;
}

rn_status dataset_omit(dataset *self, const char *path, const char *reason)
{
    const omission kept = {pool_format(self->pool, "%s", path),
                           pool_format(self->pool, "%s", reason)};

    NEED(kept.path && kept.reason);
    APPEND(self->pool, self->omitted, kept);
    return RN_OK;
}

void tell_omissions(const dataset *self)
{
    for (size_t i = 0; i < MIN(self->omitted.count, MOST_NAMED); i++)
        tell(self->readers->listener, RN_WARNING, "passed over %s: %s", self->omitted.items[i].path,
             self->omitted.items[i].reason);
    if (self->omitted.count > MOST_NAMED)
        tell(self->readers->listener, RN_WARNING,
             "%s: passed over %zu more, which `runner check-data --json` lists", self->path,
             self->omitted.count - MOST_NAMED);
}

rn_status dataset_finish(dataset *self)
{
    if (!self->records.count)
        return fail("%s holds no samples", self->path);
    NEED(self->reported = NEW(self->pool, self->records.count, reported));
    return RN_OK;
}

void dataset_forget_labels(dataset *self)
{
    json_object_clear(self->label_numbers);
    self->labels = (label_list){0};
    self->name_bytes = 0;
}

void dataset_close(dataset *self)
{
    if (self->owns_set)
        reader_close_set(self->set_reader, self->path, &self->set);
    json_decref(self->label_numbers);
    *self = (dataset){0};
}

/* Rounded times overrun a little. A clip that was cut already, and so starts at 0, falls far short.
 */
static rn_status expect_to_fit(const data_settings *settings, const clip *clip, const excerpt *part)
{
    const double slack = part->in_frames ? 1 : 0.75;
    const double length = part->in_frames     ? (double)clip->frames
                          : clip->times       ? clip->times[clip->frames] - clip->times[0]
                          : settings->fps > 0 ? (double)clip->frames / settings->fps
                                              : 0;

    /* clip_cut has its own words for a span that lies wholly outside. */
    if (settings->index.time_columns.count || part->start <= 0 || part->start >= length ||
        part->end <= length + slack)
        return RN_OK;
    return fail("the span from %g to %g does not fit a video that ends at %g: if it is already "
                "cut, set data.time_columns = none, and if not, name the two columns there",
                part->start, part->end, length);
}

static rn_status cut_to(const data_settings *settings, clip *clip, const excerpt *part)
{
    TRY(expect_to_fit(settings, clip, part));
    return clip_cut(clip, part);
}

rn_status dataset_open_file(const dataset *self, const record *record, canvas *canvas, clip *clip)
{
    *clip = (struct clip){0};
    canvas->sample.notice = NULL;
    if (record->supply) {
        TRY_IN(supply_load(record->supply, record->position, canvas), "%s", record->file);
        return clip_open_loaded(clip, self->readers, record->file, canvas);
    }
    if (record->file)
        return clip_open(clip, self->readers, record->file, canvas);
    TRY(reader_read(self->set_reader, self->path, &self->set, record->position, canvas));
    *clip = clip_of(canvas->sample.pixels, NULL);
    return RN_OK;
}

rn_status dataset_open_uncached(const dataset *self, int64_t sample, canvas *canvas, clip *clip)
{
    const record *record = &self->records.items[sample];

    TRY(dataset_open_file(self, record, canvas, clip));
    if (record->excerpt)
        TRY_IN(cut_to(self->readers->settings, clip, record->excerpt), "%s", record->file);
    return RN_OK;
}

rn_status dataset_open_clip(const dataset *self, int64_t sample, canvas *canvas, clip *clip)
{
    canvas->sample.notice = NULL;
    if (self->cache && cache_find(self->cache, sample, clip))
        return RN_OK;
    TRY(dataset_open_uncached(self, sample, canvas, clip));
    if (self->cache)
        cache_offer(self->cache, sample, clip);
    return RN_OK;
}

static rn_status gather_frames(const data_settings *settings, clip *clip, canvas *canvas,
                               rn_pixels *pixels)
{
    const int64_t count = settings->frames * stack_depth(settings);
    int64_t *chosen = NEW(&clip->memory, count, int64_t);
    rn_pixels frame;

    NEED(chosen);
    choose_frames(settings, clip,
                  (sampling){.frames = settings->frames, .interval = settings->frame_interval},
                  chosen);
    for (int64_t i = 0; i < count; i++) {
        TRY(clip_frame(clip, chosen[i], &frame));
        if (i == 0) {
            *pixels = frame;
            pixels->frames = count;
            TRY(canvas_hold(canvas, pixels));
        }
        memcpy(pixels->data + i * frame_bytes(pixels), frame.data, (size_t)frame_bytes(pixels));
    }
    return RN_OK;
}

rn_status dataset_read(const dataset *self, int64_t sample, canvas *canvas, rn_pixels *pixels)
{
    const data_settings *settings = self->readers->settings;
    struct canvas for_frames = canvas_for(settings);
    clip clip;
    rn_status status =
        dataset_open_clip(self, sample, settings->frames ? &for_frames : canvas, &clip);

    *pixels = clip.whole;
    if (status == RN_OK && settings->frames) {
        status = gather_frames(settings, &clip, canvas, pixels);
        canvas->sample.notice = for_frames.sample.notice;
    }
    clip_close(&clip);
    canvas_free(&for_frames);
    return status;
}

void dataset_name(const dataset *self, int64_t sample, char *name, size_t size)
{
    const record *record = &self->records.items[sample];

    if (record->excerpt)
        snprintf(name, size, "%s#%s=%g,%g", record->file,
                 record->excerpt->in_frames ? "frames" : "t", record->excerpt->start,
                 record->excerpt->end);
    else if (record->file)
        snprintf(name, size, "%s", record->file);
    else
        snprintf(name, size, "%s#%" PRId64, self->path, record->position);
}

size_t shared_folder_length(const dataset *self)
{
    const char *first = self->records.count ? self->records.items->file : "";
    size_t length = strlen(first);

    EACH(record, self->records)
        while (length && (first[length - 1] != '/' || strncmp(first, record->file, length) != 0))
            length--;
    return length;
}

const char *own_name(const record *record)
{
    if (record->supply)
        return record->file + strlen(record->supply->public.path) + 1;
    return record->file ? last_component(record->file) : "";
}

uint64_t dataset_fingerprint(const dataset *self, rn_texts classes)
{
    enum { POSITION_WEIGHT = 1 << 22 };
    uint64_t hash = self->set.fingerprint;

    EACH(name, classes)
        hash = XXH3_64bits_withSeed(*name, strlen(*name), hash);
    EACH(record, self->records) {
        const char *name = own_name(record);

        hash = XXH3_64bits_withSeed(name, strlen(name),
                                    hash + (uint64_t)record->position * POSITION_WEIGHT +
                                        target_hash(self, record));
        if (record->excerpt)
            hash = XXH3_64bits_withSeed((double[]){record->excerpt->start, record->excerpt->end},
                                        sizeof(double[2]), hash);
    }
    return hash;
}
