#include "cache.h"

#include "core/base/files.h"

#include <sys/stat.h>
#include <unistd.h>

/* Backup programs pass over a folder that holds this, in a file named CACHEDIR.TAG. */
#define CACHE_TAG "Signature: 8a477f597d28d172789f06886806bc55\n"

enum { MAX_REF_BYTES = 256 };

rn_status cache_open(cache *self, pool *pool, const settings *settings,
                     const repository *repository)
{
    const char *name = pool_format(pool, "models--%s--%s", repository->owner, repository->name);

    NEED(name);
    *self = (cache){pool, settings, pool_format(pool, "%s/%s", settings->cache, name),
                    pool_format(pool, "%s/.locks/%s", settings->cache, name)};
    NEED(self->folder && self->locks);
    return RN_OK;
}

rn_status cache_prepare(const cache *self)
{
    const char *blobs = pool_format(self->pool, "%s/blobs", self->folder);
    const char *tag = pool_format(self->pool, "%s/CACHEDIR.TAG", self->settings->cache);

    NEED(blobs && tag);
    TRY(make_folders(blobs));
    if (!is_taken(tag))
        (void)write_text_atomically(tag, CACHE_TAG);
    return make_folders(self->locks);
}

static rn_status make_parent(const cache *self, const char *path)
{
    const char *parent = path ? parent_of(self->pool, path) : NULL;

    NEED(parent);
    return make_folders(parent);
}

static const char *ref_path(const cache *self, const char *revision)
{
    return pool_format(self->pool, "%s/refs/%s", self->folder, revision);
}

static const char *file_path(const cache *self, const char *area, const char *commit,
                             const char *file)
{
    return pool_format(self->pool, "%s/%s/%s/%s", self->folder, area, commit, file);
}

const char *cached_commit(const cache *self, const char *revision)
{
    const char *path = ref_path(self, revision);
    char *commit;

    if (is_commit(revision))
        return revision;
    if (!path || read_text(self->pool, path, MAX_REF_BYTES, &commit) != RN_OK)
        return NULL;
    commit = trim(commit);
    return is_commit(commit) ? commit : NULL;
}

rn_status record_commit(const cache *self, const char *revision, const char *commit)
{
    const char *path = ref_path(self, revision);

    TRY(make_parent(self, path));
    return write_text_atomically(path, commit);
}

static bool is_file(const char *path)
{
    struct stat status;

    return path && stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

presence cached_presence(const cache *self, const char *commit, const char *file)
{
    if (!commit)
        return UNKNOWN;
    if (is_file(file_path(self, "snapshots", commit, file)))
        return PRESENT;
    return is_file(file_path(self, ".no_exist", commit, file)) ? ABSENT : UNKNOWN;
}

rn_status record_absence(const cache *self, const char *commit, const char *file)
{
    const char *path = file_path(self, ".no_exist", commit, file);

    TRY(make_parent(self, path));
    return write_text_atomically(path, "");
}

/* The link is relative, so that the cache can be moved or mounted elsewhere. */
static const char *link_target(const cache *self, const char *file, const char *checksum)
{
    const char *target = pool_format(self->pool, "../../blobs/%s", checksum);

    for (; target && (file = strchr(file, '/')); file++)
        target = pool_format(self->pool, "../%s", target);
    return target;
}

rn_status add_to_snapshot(const cache *self, const char *commit, const char *file,
                          const char *checksum)
{
    const char *path = file_path(self, "snapshots", commit, file);
    const char *target = link_target(self, file, checksum);
    const char *blob = pool_format(self->pool, "%s/blobs/%s", self->folder, checksum);

    NEED(target && blob);
    TRY(make_parent(self, path));
    if (is_file(path))
        return RN_OK;
    /* Some file systems have no links. A copy also replaces a link that leads nowhere. */
    if (!self->settings->avoids_links && (symlink(target, path) == 0 || is_file(path)))
        return RN_OK;
    return copy_atomically(path, blob);
}
