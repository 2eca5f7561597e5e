/* The samples under a folder, and a data set that is a folder for each class. */
#include "core/data/index/source.h"

#include "core/base/files.h"
#include "core/data/index/formats.h"
#include "core/data/index/labels.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>

enum { MOST_CATALOGUED = 1 << 22 };

typedef struct ancestor {
    const struct ancestor *parent;
    struct stat identity;
} ancestor;

typedef struct search {
    dataset *data;
    enum { FOR_CLASSES, FOR_ANSWERS, FOR_CATALOGUE } purpose;
    bool for_clips, is_literal;
    char top[PATH_MAX]; /* where the search began, with its links resolved */
    int64_t entries, strays, videos;
} search;

char *path_in(pool *pool, const char *folder, const char *name)
{
    return pool_format(pool, "%s%s%s", folder, has_suffix(folder, "/") ? "" : "/", name);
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
    self->strays++;
    return RN_OK;
}

static bool is_frame(const search *self, const char *path)
{
    const readers *readers = self->data->readers;

    return self->for_clips && has_picture_extension(readers, path) &&
           !has_video_extension(readers, path) && !is_folder(path);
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
    if (self->data->readers->config->data.on_error == ON_ERROR_STOP) {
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
    const int64_t samples = dataset_size(self->data);
    name_list names, frames = {0};
    bool has_flow = false;

    if (may_be_clip && !self->is_literal && has_flow_folders(readers, path))
        return add_found(self, path);
    if (list_folder(scratch, path, &names) != RN_OK)
        return pass_unlistable(self, path);
    EACH(name, names) {
        const char *inner = path_in(scratch, path, *name);

        NEED(inner);
        if (is_litter(*name))
            continue;
        if (is_frame(self, inner))
            APPEND(scratch, frames, inner);
        else if (self->for_clips && is_axis_folder(*name) && is_folder(inner))
            has_flow |= readers->config->data.flow > 0;
        else
            TRY(walk(self, inner, here));
    }
    if (may_be_clip && (frames.count || has_flow) && dataset_size(self->data) == samples)
        return add_found(self, path);
    self->strays += (int64_t)frames.count;
    EACH(frame, frames)
        TRY(omit(self, *frame, "a picture that is in no folder of frames, for a model of clips"));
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
    self->for_clips = data->readers->config->data.frames > 0;
    return realpath(folder, self->top) ? RN_OK : fail_errno("open", folder);
}

static rn_status mention_videos(const search *self, const char *path)
{
    if (self->videos && !self->data->records.count)
        return fail("%s holds videos, which need a model of clips, and data.frames is not set",
                    path);
    if (self->videos)
        tell(&self->data->readers->config->listener, RN_INFO,
             "%s: passed over %" PRId64 " videos, as data.frames is not set", path, self->videos);
    return RN_OK;
}

rn_status index_files_under(dataset *data, const char *folder)
{
    search self = {.purpose = FOR_ANSWERS};

    TRY(begin(&self, data, folder));
    return walk(&self, folder, NULL);
}

rn_status catalogue_files_under(dataset *data, const char *folder)
{
    search self = {.purpose = FOR_CATALOGUE};

    TRY(begin(&self, data, folder));
    return walk(&self, folder, NULL);
}

static rn_status add_class(search *self, const char *folder)
{
    dataset *data = self->data;
    const size_t first = data->records.count;
    int32_t number;

    if (!is_folder(folder)) {
        self->strays++;
        return has_media_extension(data->readers, folder)
                   ? omit(self, folder, "it is in no class's folder")
                   : RN_OK;
    }
    TRY(walk(self, folder, NULL));
    if (data->records.count == first) {
        tell(&data->readers->config->listener, RN_WARNING,
             "%s holds no samples, so it is not a class", folder);
        return RN_OK;
    }
    TRY_IN(number_label(data, last_component(folder), folder, 0, &number), "%s", folder);
    for (size_t i = first; i < data->records.count; i++)
        data->records.items[i].label = number;
    return RN_OK;
}

rn_status index_class_folders(dataset *data, const char *folder, bool is_literal)
{
    search self = {.purpose = FOR_CLASSES, .is_literal = is_literal};
    name_list names;

    TRY(begin(&self, data, folder));
    TRY(list_folder(data->pool, folder, &names));
    EACH(name, names) {
        const char *inner = path_in(data->pool, folder, *name);

        NEED(inner);
        if (!is_litter(*name))
            TRY(add_class(&self, inner));
    }
    TRY(mention_videos(&self, folder));
    if (!data->records.count)
        return fail("%s holds no samples: expected a folder of %s for each class in it", folder,
                    self.for_clips ? "videos, or of folders of frames," : "pictures");
    if (self.strays)
        tell(&data->readers->config->listener, RN_INFO,
             "%s: passed over %" PRId64 " files that are no sample of a class", folder,
             self.strays);
    return RN_OK;
}
