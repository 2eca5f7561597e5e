/* A data set that is a folder for each class. */
#include "core/data/dataset.h"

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

/* NOLINTNEXTLINE(misc-no-recursion): as deep as the folders, and no folder is entered twice. */
static rn_status walk(dataset *self, const char *path, const ancestor *parent, int32_t label,
                      int64_t *strays)
{
    ancestor here = {.parent = parent};
    const bool exists = stat(path, &here.identity) == 0;
    name_list names;

    if (!exists || S_ISREG(here.identity.st_mode)) {
        if (has_sample_extension(self->readers, path) || has_sample_content(self->readers, path))
            return add_record(self, path, label);
    }
    if (!exists || !S_ISDIR(here.identity.st_mode)) {
        ++*strays;
        return RN_OK;
    }
    for (; parent; parent = parent->parent)
        if (parent->identity.st_ino == here.identity.st_ino &&
            parent->identity.st_dev == here.identity.st_dev)
            return RN_OK;
    TRY(list_folder(self->pool, path, &names));
    EACH(name, names)
        if (!is_litter(*name)) {
            const char *inner =
                pool_format(self->pool, "%s%s%s", path, has_suffix(path, "/") ? "" : "/", *name);

            NEED(inner);
            TRY(walk(self, inner, &here, label, strays));
        }
    return RN_OK;
}

rn_status index_files_under(dataset *self, const char *folder, int32_t label, int64_t *strays)
{
    return walk(self, folder, NULL, label, strays);
}

rn_status index_class_folders(dataset *self)
{
    const listener *listener = &self->readers->config->listener;
    int64_t strays = 0;
    name_list names;

    TRY(list_folder(self->pool, self->path, &names));
    EACH(name, names) {
        const char *folder = absolute_path(self->pool, self->path, *name);
        const size_t before = self->records.count;

        NEED(folder);
        if (is_litter(*name))
            continue;
        if (!is_folder(folder)) {
            strays++;
            continue;
        }
        TRY(index_files_under(self, folder, (int32_t)self->labels.count, &strays));
        if (self->records.count == before)
            tell(listener, RN_WARNING, "%s holds no samples, so it is not a class", folder);
        else
            APPEND(self->pool, self->labels, (label){*name, folder});
    }
    if (!self->records.count)
        return fail("%s holds no samples: expected a folder of pictures for each class in it",
                    self->path);
    if (strays)
        tell(listener, RN_INFO, "%s: passed over %" PRId64 " files that are no sample of a class",
             self->path, strays);
    return RN_OK;
}
