/* The samples under a folder, and a data set that is a folder for each class. */
#include "location.h"

#include "copies.h"
#include "core/base/files.h"
#include "formats.h"
#include "labels.h"
#include "nesting.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>

enum { MOST_CATALOGUED = 1 << 22, MOST_STRAYS_NAMED = 10 };

typedef struct ancestor {
    const struct ancestor *parent;
    struct stat identity;
} ancestor;

typedef struct search {
    dataset *data;
    enum { FOR_CLASSES, FOR_PATTERN, FOR_ANSWERS, FOR_CATALOGUE } purpose;
    bool for_clips, is_literal;
    char top[PATH_MAX]; /* where the search began, with its links resolved */
    int64_t entries, strays, videos;
    const char *first_strays; /* their paths, set apart by commas */
} search;

char *path_in(pool *pool, const char *folder, const char *name)
{
    return pool_format(pool, "%s%s%s", folder, has_suffix(folder, "/") ? "" : "/", name);
}

const char *path_below(const char *folder, const char *path)
{
    return path + strlen(folder) + !has_suffix(folder, "/");
}

static rn_status add_found(const search *self, const char *path)
{
    const char *kept = pool_format(self->data->pool, "%s", path);

    NEED(kept);
    return dataset_add(self->data, (record){.file = kept});
}

static rn_status omit(const search *self, const char *path, const char *why)
{
    return self->purpose == FOR_CATALOGUE ? RN_OK : dataset_omit(self->data, path, why);
}

static rn_status count_stray(search *self, const char *path)
{
    const char *before = self->first_strays;

    if (self->strays++ < MOST_STRAYS_NAMED)
        NEED(self->first_strays = pool_format(self->data->pool, "%s%s%s", before ? before : "",
                                              before ? ", " : "", path));
    return RN_OK;
}

static rn_status consider_file(search *self, const char *path)
{
    const readers *readers = self->data->readers;
    const char *why = self->is_literal ? NULL : why_not_a_sample(readers, path);

    if (why)
        return omit(self, path, why);
    if (!self->for_clips && has_video_extension(readers, path)) {
        self->videos++;
        return omit(self, path, "a video, and data.frames is not set");
    }
    if (has_sample_extension(readers, path) ||
        (self->purpose != FOR_CATALOGUE && has_sample_content(readers, path)))
        return add_found(self, path);
    if (has_media_extension(readers, path))
        return omit(self, path, "no reader in data.readers or data.clip_readers takes its format");
    return count_stray(self, path);
}

static bool is_frame(const search *self, const char *path)
{
    const readers *readers = self->data->readers;

    return self->for_clips && has_picture_extension(readers, path) &&
           !has_video_extension(readers, path) && !is_folder(path);
}

/* An animated PNG has a frame's name, and only its content tells them apart. */
static bool is_animation(const search *self, const char *path)
{
    reader *reader;

    return find_clip_reader(self->data->readers, path, &reader) == RN_OK && reader;
}

static bool is_within(const char *path, const char *folder)
{
    const char *rest = after_prefix(path, folder);

    return rest && (!*rest || *rest == '/' || has_suffix(folder, "/"));
}

/* Such a link would find samples a second time, or under another class. */
static bool links_back(const search *self, const char *path)
{
    char target[PATH_MAX], folder[PATH_MAX], home[PATH_MAX];
    struct stat status;

    if (self->is_literal || lstat(path, &status) != 0 || !S_ISLNK(status.st_mode))
        return false;
    snprintf(folder, sizeof folder, "%.*s.", (int)(last_component(path) - path), path);
    if (!realpath(path, target) || !realpath(folder, home))
        return false;
    return is_within(home, target) || is_within(self->top, target) ||
           (is_within(target, self->top) && !strstr(target + strlen(self->top), "/."));
}

/* As for a file that cannot be read, data.on_error decides. */
static rn_status pass_unlistable(const search *self, const char *path)
{
    if (self->purpose == FOR_CATALOGUE)
        return RN_OK;
    if (self->data->readers->settings->on_error == ON_ERROR_STOP) {
        explain_further("; data.on_error = skip passes over it");
        return RN_FAILED;
    }
    /* Where answers are wanted it stays as a sample, so that its lack of one is counted. */
    return self->purpose == FOR_ANSWERS ? add_found(self, path)
                                        : omit(self, path, "the folder cannot be listed");
}

static rn_status walk(search *, const char *path, const ancestor *parent);

/* A folder with pictures and no clips in it is a clip, unless it is a class's own. */
/* NOLINTNEXTLINE(misc-no-recursion): as deep as the folders, and none is entered from within. */
static rn_status walk_inside(search *self, pool *scratch, const char *path, const ancestor *here)
{
    const readers *readers = self->data->readers;
    const bool may_be_clip = self->for_clips && (self->purpose != FOR_CLASSES || here->parent);
    const bool avoids_masks =
        !self->is_literal && (self->purpose == FOR_CLASSES || self->purpose == FOR_PATTERN);
    const int64_t samples = dataset_size(self->data);
    name_list names, frames = {0};
    bool has_flow = false;

    if (may_be_clip && !self->is_literal && is_clip_with_flow(readers, path))
        return add_found(self, path);
    if (list_folder(scratch, path, &names) != RN_OK)
        return pass_unlistable(self, path);
    EACH(name, names) {
        const char *inner = path_in(scratch, path, *name);

        NEED(inner);
        if (is_litter(*name))
            continue;
        /* Once a folder has shown itself to be of frames, the rest are not opened. */
        if (is_frame(self, inner) && ((may_be_clip && frames.count) || !is_animation(self, inner)))
            APPEND(scratch, frames, inner);
        else if (self->for_clips && is_axis_folder(*name) && is_folder(inner))
            has_flow |= readers->settings->flow > 0;
        else if (avoids_masks && is_mask(readers, inner, names))
            TRY(omit(self, inner, "masks are not samples"));
        else
            TRY(walk(self, inner, here));
    }
    if (may_be_clip && (frames.count || has_flow) && dataset_size(self->data) == samples)
        return add_found(self, path);
    EACH(frame, frames) {
        TRY(count_stray(self, *frame));
        TRY(omit(self, *frame, "a picture that is in no folder of frames, for a model of clips"));
    }
    return RN_OK;
}

/* NOLINTNEXTLINE(misc-no-recursion): likewise. */
static rn_status walk(search *self, const char *path, const ancestor *parent)
{
    ancestor here = {.parent = parent};
    pool scratch = {0};

    if (self->purpose == FOR_CATALOGUE && self->entries++ > MOST_CATALOGUED)
        return fail("%s holds too many files to search; set data.root", self->top);
    if (stat(path, &here.identity) != 0 || S_ISREG(here.identity.st_mode))
        return consider_file(self, path);
    if (!S_ISDIR(here.identity.st_mode))
        return omit(self, path, "not a regular file");
    if ((parent || self->purpose == FOR_CLASSES) && links_back(self, path))
        return omit(self, path, "a link that leads back to the data or above it");
    for (const ancestor *above = parent; above; above = above->parent)
        if (above->identity.st_ino == here.identity.st_ino &&
            above->identity.st_dev == here.identity.st_dev)
            return RN_OK;
    const rn_status status = walk_inside(self, &scratch, path, &here);

    pool_free(&scratch);
    return status;
}

static rn_status begin(search *self, dataset *data, const char *folder)
{
    self->data = data;
    self->for_clips = data->readers->settings->frames > 0;
    return realpath(folder, self->top) ? RN_OK : fail_errno("open", folder);
}

static rn_status mention_videos(const search *self, const char *path)
{
    if (self->videos && !self->data->records.count)
        return fail("%s holds videos, which need a model of clips, and data.frames is not set",
                    path);
    if (self->videos)
        tell(self->data->readers->listener, RN_INFO,
             "%s: passed over %" PRId64 " videos, as data.frames is not set", path, self->videos);
    return RN_OK;
}

static void mention_strays(const search *self, const char *path)
{
    if (self->strays)
        tell(self->data->readers->listener, RN_INFO,
             "%s: passed over %" PRId64 " files that are no samples: %s%s", path, self->strays,
             self->first_strays, self->strays > MOST_STRAYS_NAMED ? " and more" : "");
}

rn_status index_files_under(dataset *data, const char *folder)
{
    search self = {.purpose = FOR_ANSWERS, .is_literal = is_literal_by_choice(data->readers)};

    TRY(begin(&self, data, folder));
    TRY(walk(&self, folder, NULL));
    mention_strays(&self, folder);
    return RN_OK;
}

rn_status catalogue_files_under(dataset *data, const char *folder)
{
    search self = {.purpose = FOR_CATALOGUE};

    TRY(begin(&self, data, folder));
    return walk(&self, folder, NULL);
}

/* Whether each sample from `first` on is in a class beside `folder` too, as after a second
 * unpacking. */
static bool repeats_classes(const dataset *data, size_t first, const char *folder)
{
    const int above = (int)(last_component(folder) - folder);
    char twin[PATH_MAX];

    for (size_t i = first; i < data->records.count; i++) {
        const char *file = data->records.items[i].file, *inner = path_below(folder, file);

        snprintf(twin, sizeof twin, "%.*s%s", above, folder, inner);
        if (!strchr(inner, '/') || !are_copies(data->readers, file, twin))
            return false;
    }
    return true;
}

static rn_status add_class(search *self, const char *folder)
{
    dataset *data = self->data;
    const size_t first = data->records.count;
    int32_t number;

    if (!is_folder(folder)) {
        TRY(count_stray(self, folder));
        return has_media_extension(data->readers, folder)
                   ? omit(self, folder, "it is in no class's folder")
                   : RN_OK;
    }
    TRY(walk(self, folder, NULL));
    if (data->records.count == first) {
        tell(data->readers->listener, RN_WARNING, "%s holds no samples, so it is not a class",
             folder);
        return RN_OK;
    }
    if (!self->is_literal && repeats_classes(data, first, folder)) {
        data->records.count = first;
        return omit(self, folder, "it holds only copies of the classes beside it");
    }
    TRY_IN(number_label(data, last_component(folder), folder, 0, &number), "%s", folder);
    for (size_t i = first; i < data->records.count; i++)
        data->records.items[i].label = number;
    return RN_OK;
}

static rn_status add_classes(search *self, const char *folder)
{
    name_list names;

    TRY(list_folder(self->data->pool, folder, &names));
    EACH(name, names) {
        const char *inner = path_in(self->data->pool, folder, *name);

        NEED(inner);
        if (!is_litter(*name))
            TRY(add_class(self, inner));
    }
    return RN_OK;
}

static rn_status label_files(location *location, dataset *data)
{
    char label[PATH_MAX];

    location->is_unlabelled = true;
    EACH(record, data->records)
        if (label_by_pattern(location, path_below(location->path, record->file), label) == RN_OK) {
            location->is_unlabelled = false;
            break;
        }
    EACH(record, data->records) {
        TRY_IN(label_by_pattern(location, path_below(location->path, record->file), label), "%s",
               location->path);
        TRY(number_label(data, label, record->file, 0, &record->label));
    }
    tell(data->readers->listener, RN_INFO, "%s: labels from data.label_pattern", location->path);
    return RN_OK;
}

rn_status index_labelled_folder(location *location, dataset *data)
{
    const char *folder = location->path;
    search self = {.purpose = location->label_pattern ? FOR_PATTERN : FOR_CLASSES,
                   .is_literal = location->is_literal};

    TRY(begin(&self, data, folder));
    TRY(location->label_pattern ? walk(&self, folder, NULL) : add_classes(&self, folder));
    TRY(mention_videos(&self, folder));
    mention_strays(&self, folder);
    if (location->label_pattern)
        return label_files(location, data);
    if (!data->records.count)
        return fail("%s holds no samples: expected a folder of %s for each class in it" OR_BY_NAME,
                    folder, self.for_clips ? "videos, or of folders of frames," : "pictures");
    return location->is_literal ? RN_OK : expect_classes_on_top(location, data);
}
