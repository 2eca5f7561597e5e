/* A data set that is a folder for each class. */
#include "core/data/index/dataset.h"

#include "core/base/files.h"

#include <inttypes.h>
#include <sys/stat.h>

typedef struct ancestor {
    const struct ancestor *parent;
    struct stat identity;
} ancestor;

/* Archive tools and file servers leave these beside real files. Dot files are never listed. */
static bool is_litter(const char *name)
{
    return position_in("__MACOSX, @eaDir, Thumbs.db, desktop.ini", name) >= 0;
}

typedef struct search {
    dataset *data;
    bool for_clips, labelled;
    int64_t strays;
    int64_t pictures, videos; /* those that are no samples, where the other kind is sought */
} search;

static rn_status add_found(const search *self, const char *path)
{
    const char *kept = pool_format(self->data->pool, "%s", path);

    NEED(kept);
    return add_record(self->data, kept, (int32_t)self->data->labels.count);
}

static rn_status consider_file(search *self, const char *path)
{
    const readers *readers = self->data->readers;
    const bool is_video = has_video_extension(readers, path);

    if (self->for_clips && !is_video && has_picture_extension(readers, path))
        self->pictures++;
    else if (!self->for_clips && is_video)
        self->videos++;
    else if (has_sample_extension(readers, path) || has_sample_content(readers, path))
        return add_found(self, path);
    else
        self->strays++;
    return RN_OK;
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as the folders, and none is entered from within. */
static rn_status walk(search *self, const char *path, const ancestor *parent)
{
    const int64_t samples = dataset_size(self->data), pictures = self->pictures;
    ancestor here = {.parent = parent};
    pool scratch = {0};
    name_list names = {0};

    if (stat(path, &here.identity) != 0 || S_ISREG(here.identity.st_mode))
        return consider_file(self, path);
    if (!S_ISDIR(here.identity.st_mode)) {
        self->strays++;
        return RN_OK;
    }
    if (self->for_clips && parent && is_axis_folder(last_component(path))) {
        self->pictures += self->data->readers->config->data.flow > 0;
        return RN_OK;
    }
    for (const ancestor *above = parent; above; above = above->parent)
        if (above->identity.st_ino == here.identity.st_ino &&
            above->identity.st_dev == here.identity.st_dev)
            return RN_OK;
    rn_status status = list_folder(&scratch, path, &names);

    EACH(name, names)
        if (status == RN_OK && !is_litter(*name)) {
            const char *inner =
                pool_format(&scratch, "%s%s%s", path, has_suffix(path, "/") ? "" : "/", *name);

            status = inner ? walk(self, inner, &here) : fail("out of memory");
        }
    pool_free(&scratch);
    /* A folder with pictures and no clips in it is a clip, unless it is a class's own. */
    if (status != RN_OK || self->pictures == pictures || dataset_size(self->data) > samples ||
        (self->labelled && !parent))
        return status;
    self->pictures = pictures;
    return add_found(self, path);
}

static search search_for(dataset *data, bool labelled)
{
    return (search){
        .data = data, .for_clips = data->readers->config->data.frames > 0, .labelled = labelled};
}

static rn_status mention_videos(const search *self, const char *path)
{
    if (self->videos && !self->data->records.count)
        return fail("%s holds videos, which need a model of clips, and data.frames is not set",
                    path);
    if (self->videos)
        tell(&self->data->readers->config->listener, RN_WARNING,
             "%s: passed over %" PRId64 " videos, as data.frames is not set", path, self->videos);
    return RN_OK;
}

rn_status index_files_under(dataset *self, const char *folder)
{
    search search = search_for(self, false);

    TRY(walk(&search, folder, NULL));
    return mention_videos(&search, folder);
}

rn_status index_class_folders(dataset *self)
{
    const listener *listener = &self->readers->config->listener;
    search search = search_for(self, true);
    name_list names;

    TRY(list_folder(self->pool, self->path, &names));
    EACH(name, names) {
        const char *folder = absolute_path(self->pool, self->path, *name);
        const size_t before = self->records.count;

        NEED(folder);
        if (is_litter(*name))
            continue;
        if (!is_folder(folder)) {
            search.strays++;
            continue;
        }
        TRY(walk(&search, folder, NULL));
        if (self->records.count == before)
            tell(listener, RN_WARNING, "%s holds no samples, so it is not a class", folder);
        else
            TRY_IN(add_label(self, (label){*name, folder}), "%s", folder);
    }
    const int64_t strays = search.strays + search.pictures;

    TRY(mention_videos(&search, self->path));
    if (!self->records.count)
        return fail("%s holds no samples: expected a folder of %s for each class in it", self->path,
                    search.for_clips ? "videos, or of folders of frames," : "pictures");
    if (strays)
        tell(listener, RN_INFO, "%s: passed over %" PRId64 " files that are no sample of a class",
             self->path, strays);
    return RN_OK;
}
