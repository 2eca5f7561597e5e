/* Tells a data set of clips from one of pictures, for the choice of a recipe.
 *
 * It indexes the data as clips and looks at a few of them. A folder of frames and a subfolder of
 * photos are laid out alike, so there the pictures decide: a frame is much like the one before. */
#include "../vision.h"

#include "../index/location.h"
#include "core/base/files.h"

#include <ctype.h>
#include <stdlib.h>

/* The mean change of a value from one frame to the next, out of 255. Unrelated photos differ by
 * about 60, and even unrelated digits on black by over 30. */
enum { MOST_CHANGE = 24 };
enum { MOST_LOOKS = 16 };

/* What the samples that were looked at turned out to be. */
typedef struct census {
    int64_t looks, videos, pictures;
    int64_t folders, folders_of_frames, files_in_folders;
} census;

static bool differ_only_in_digits(const char *one, const char *other)
{
    for (;; one++, other++) {
        while (isdigit((unsigned char)*one))
            one++;
        while (isdigit((unsigned char)*other))
            other++;
        if (*one != *other || !*one)
            return *one == *other;
    }
}

/* clip_frame fails for a frame of another size than the one before. */
static bool is_like_next(clip *clip, int64_t index)
{
    rn_pixels frame;

    if (clip_frame(clip, index, &frame) != RN_OK)
        return false;
    const int64_t size = frame_bytes(&frame);
    uint8_t *before = NEW(&clip->memory, size, uint8_t);
    int64_t change = 0;

    if (!before)
        return false;
    memcpy(before, frame.data, (size_t)size);
    if (clip_frame(clip, index + 1, &frame) != RN_OK || frame_bytes(&frame) != size)
        return false;
    for (int64_t i = 0; i < size; i++)
        change += abs(frame.data[i] - before[i]);
    return change <= MOST_CHANGE * size;
}

static bool is_film(clip *folder)
{
    const name_list names = folder->files;

    if (folder->readers->settings->flow)
        return true;
    for (size_t i = 1; i < names.count; i++)
        if (!differ_only_in_digits(names.items[0], names.items[i]))
            return false;
    return folder->frames > 1 && is_like_next(folder, folder->frames / 2 - 1);
}

/* A GIF is whichever its frames make it. A video that cannot be read is still a video. */
static bool is_named_as_video(const readers *readers, const char *path)
{
    return has_video_extension(readers, path) && !has_picture_extension(readers, path);
}

static void look_at(const dataset *data, const record *record, census *seen)
{
    canvas canvas = canvas_for(data->readers->settings);
    clip clip = {0};

    seen->looks++;
    if (record->excerpt || is_named_as_video(data->readers, record->file)) {
        seen->videos++;
        return;
    }
    const bool is_open = dataset_open_file(data, record, &canvas, &clip) == RN_OK;

    if (!record->supply && is_folder(record->file)) {
        seen->folders++;
        /* A list of pictures names no folders. */
        seen->folders_of_frames += data->is_list || (is_open && is_film(&clip));
        seen->files_in_folders += (int64_t)clip.files.count;
    } else if (is_open && clip.frames > 1)
        seen->videos++;
    else
        seen->pictures++;
    clip_close(&clip);
    canvas_free(&canvas);
}

/* By how many the clips among the samples outnumber the pictures, as far as a few of them tell. */
static int64_t lead_among_samples(const dataset *data)
{
    const int64_t size = dataset_size(data);
    census seen = {0};

    for (int64_t turn = 0; turn < MIN(size, MOST_LOOKS); turn++)
        look_at(data,
                &data->records.items[rn_shuffled(rn_random_for(0, "glance", 0, 0), turn, size)],
                &seen);
    const int64_t from_folders =
        2 * seen.folders_of_frames > seen.folders ? seen.folders : -seen.files_in_folders;

    return seen.looks ? (seen.videos - seen.pictures + from_folders) * size / seen.looks : 0;
}

/* Indexing goes as far as it can, since even data that will be refused is of one kind. */
bool vision_holds_clips(rn_source *source)
{
    vision *self = start_source(source);
    dataset *data = &self->splits[RN_TRAIN];
    location location = location_for(&self->readers, RN_TRAIN, data, self->settings.classes);

    location_open(&location);
    if (data->set_reader)
        return false;
    int64_t lead = lead_among_samples(data);
    bool has_any = data->records.count;

    /* A picture in a class's own folder is no clip, and so is among these. */
    EACH(omitted, data->omitted)
        if (is_named_as_video(&self->readers, omitted->path)) {
            lead++;
            has_any = true;
        } else
            lead -= has_picture_extension(&self->readers, omitted->path);
    /* A tie is for the clips, each of which may have a thumbnail. */
    return has_any && lead >= 0;
}
