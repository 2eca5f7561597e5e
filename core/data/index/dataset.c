#include "core/data/index/dataset.h"

#include "core/base/files.h"
#include "core/data/sampling.h"

#include <inttypes.h>
#include <xxhash.h>

/* So that the names fit in a checkpoint's header. */
enum { MAX_NAMES_MIB = 32 };

rn_status add_label(dataset *self, label label)
{
    if (self->labels.count == MAX_CLASSES)
        return fail("there are more than the limit of %d classes", MAX_CLASSES);
    if ((self->name_bytes += strlen(label.name)) > MAX_NAMES_MIB << 20)
        return fail("the names of the classes are past the limit of %d MiB in all", MAX_NAMES_MIB);
    APPEND(self->pool, self->labels, label);
    return RN_OK;
}

rn_status add_record(dataset *self, const char *file, int32_t label)
{
    APPEND(self->pool, self->records, (record){file, dataset_size(self), label});
    return RN_OK;
}

static rn_status index_set(dataset *self, const char *labels)
{
    int32_t highest = 0;
    rn_texts names;

    TRY(reader_open_set(self->set_reader, self->path, labels, &self->set));
    self->owns_set = true;
    for (int64_t i = 0; i < self->set.count; i++) {
        const int32_t label = self->set.labels[i];

        if (label < 0 || label >= MAX_CLASSES)
            return fail("%s: sample %" PRId64 " has the impossible label %d", self->path, i, label);
        highest = MAX(highest, label);
        TRY(add_record(self, NULL, label));
    }
    TRY(numbered_classes(self->pool, highest + 1, &names));
    EACH(name, names)
        TRY(add_label(self, (label){*name, self->path}));
    return RN_OK;
}

static rn_status finish(dataset *self)
{
    if (!self->records.count)
        return fail("%s holds no samples", self->path);
    NEED(self->reported = NEW(self->pool, self->records.count, reported));
    return RN_OK;
}

rn_status dataset_open(dataset *self, readers *readers, const char *path, const char *labels)
{
    const bool folder = is_folder(path);

    *self = (dataset){.path = path, .readers = readers, .pool = &readers->config->pool};
    if (!folder)
        TRY(find_set_reader(readers, path, &self->set_reader));
    if (self->set_reader)
        TRY(index_set(self, labels));
    else if (*labels)
        return refuse("a labels file was given, but %s is not an IDX file", path);
    else {
        TRY(load_all_readers(readers));
        TRY(folder ? index_class_folders(self) : index_list(self));
    }
    return finish(self);
}

rn_status dataset_gather(dataset *self, readers *readers, rn_texts paths)
{
    *self = (dataset){.path = paths.items[0], .readers = readers, .pool = &readers->config->pool};
    if (paths.count == 1 && !is_folder(self->path))
        TRY(find_set_reader(readers, self->path, &self->set_reader));
    if (self->set_reader)
        return dataset_open(self, readers, self->path, "");
    TRY(load_all_readers(readers));
    EACH(path, paths)
        TRY(is_folder(*path) ? index_files_under(self, *path) : add_record(self, *path, 0));
    return finish(self);
}

void dataset_close(dataset *self)
{
    if (self->owns_set)
        reader_close_set(self->set_reader, self->path, &self->set);
}

rn_status dataset_open_clip(const dataset *self, int64_t sample, canvas *canvas, clip *clip)
{
    const record *record = &self->records.items[sample];

    *clip = (struct clip){0};
    canvas->sample.notice = NULL;
    if (self->set_reader) {
        TRY(reader_read(self->set_reader, self->path, &self->set, record->position, canvas));
        *clip = clip_of(canvas->sample.pixels, NULL);
    } else if (!self->cache || !cache_find(self->cache, sample, clip)) {
        TRY(clip_open(clip, self->readers, record->file, canvas));
        if (self->cache)
            cache_offer(self->cache, sample, clip);
    }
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
    const data_settings *settings = &self->readers->config->data;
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

    if (record->file)
        snprintf(name, size, "%s", record->file);
    else
        snprintf(name, size, "%s#%" PRId64, self->path, record->position);
}

uint64_t dataset_fingerprint(const dataset *self, rn_texts classes)
{
    enum { POSITION_WEIGHT = 1 << 22 };
    uint64_t hash = self->set.fingerprint;

    EACH(name, classes)
        hash = XXH3_64bits_withSeed(*name, strlen(*name), hash);
    EACH(record, self->records) {
        const char *name = record->file ? last_component(record->file) : "";

        hash = XXH3_64bits_withSeed(name, strlen(name),
                                    hash + (uint64_t)record->position * POSITION_WEIGHT +
                                        (uint64_t)record->label);
    }
    return hash;
}
