/* Settles which commit a name means and which files it has, by asking the hub or else the cache. */
#include "blob.h"

#include <unistd.h>

enum { MAX_FRUITLESS_TRIES = 5, FIRST_PAUSE_MICROSECONDS = 250 * 1000 };

typedef struct wanted_file {
    const rn_hub_file *asked;
    name_list names;
} wanted_file;

typedef struct fetcher {
    pool pool;
    const rn_hub_request *request;
    listener listener;
    repository repository;
    settings settings;
    cache cache;
    server server;
    downloader downloader;
    VECTOR(wanted_file) files;
    const char *commit;     /* that the files come from, once the hub has named it */
    const char *old_commit; /* that the cache has for the revision, or NULL */
    bool is_reviewed;
} fetcher;

static const char *snapshot_folder(fetcher *self)
{
    return pool_format(&self->pool, "%s/snapshots/%s", self->cache.folder, self->commit);
}

static rn_status review_once(fetcher *self)
{
    const rn_hub_request *request = self->request;
    size_t count = self->files.count;

    if (!request->review || self->is_reviewed)
        return RN_OK;
    const char *folder = snapshot_folder(self);

    NEED(folder);
    self->is_reviewed = true;
    TRY(request->review(request->context, folder, &count));
    self->files.count = MIN(count, self->files.count);
    return RN_OK;
}

/* PRESENT if the cache has one of its names, and ABSENT if it knows that there is none. */
static presence old_presence(const fetcher *self, const wanted_file *file)
{
    presence found = ABSENT;

    EACH(name, file->names) {
        const presence known = cached_presence(&self->cache, self->old_commit, *name);

        if (known == PRESENT)
            return PRESENT;
        found = known == UNKNOWN ? UNKNOWN : found;
    }
    return found;
}

static bool cache_suffices(const fetcher *self)
{
    EACH(file, self->files)
        if (!file->asked->is_optional && old_presence(self, file) != PRESENT)
            return false;
    return self->old_commit;
}

/* Going without a file that the repository may well have could change the model's answers. */
static rn_status use_cache(fetcher *self)
{
    self->commit = self->old_commit;
    TRY(review_once(self));
    EACH(file, self->files)
        if (old_presence(self, file) == UNKNOWN)
            tell(&self->listener, RN_WARNING,
                 "%s: going without %s, which the cache lacks and the repository may have",
                 self->request->model, file->asked->names);
    return RN_OK;
}

static void explain_names(const wanted_file *file)
{
    EACH(name, file->names)
        explain_further("%s%s", name == file->names.items ? "" : " or ", *name);
}

static rn_status explain_way_round(const fetcher *self)
{
    explain_further(
        "; copy these files of the repository into a folder, and name that folder instead: ");
    EACH(file, self->files) {
        explain_further("%s", file == self->files.items ? "" : ", ");
        explain_names(file);
        explain_further("%s", file->asked->is_optional ? " (if it has one)" : "");
    }
    return RN_FAILED;
}

/* After the first answer, each file is asked for by commit, in case the branch moves meanwhile. */
static rn_status fetch_name(fetcher *self, const char *name, presence *found)
{
    const char *revision = self->commit ? self->commit : self->repository.revision;
    remote_file remote = {0};

    if ((*found = cached_presence(&self->cache, self->commit, name)) != UNKNOWN)
        return RN_OK;
    TRY(server_describe(&self->server, revision, name, &remote));
    self->commit = remote.commit ? remote.commit : self->commit;
    *found = remote.exists ? PRESENT : ABSENT;
    if (cached_presence(&self->cache, remote.commit, name) == *found)
        return RN_OK;
    if (!remote.exists) {
        if (remote.commit) /* it only saves a question, and the cache may be read-only */
            (void)record_absence(&self->cache, remote.commit, name);
        return RN_OK;
    }
    TRY(download_blob(&self->downloader, &remote));
    return add_to_snapshot(&self->cache, remote.commit, name, remote.checksum);
}

/* A mirror says "not found" alike for a file, a revision and a repository. */
static rn_status refuse_missing(fetcher *self, const wanted_file *file)
{
    if (self->commit)
        explain("the repository has no ");
    else {
        self->server.trouble = DENIED;
        explain("%s has no such repository, or it has no ", self->server.origin);
    }
    explain_names(file);
    return RN_INVALID;
}

static rn_status fetch_files(fetcher *self)
{
    for (const wanted_file *file = self->files.items; file < self->files.items + self->files.count;
         file++) {
        presence found = ABSENT;

        for (size_t i = 0; i < file->names.count && found == ABSENT; i++)
            TRY(fetch_name(self, file->names.items[i], &found));
        if (found == ABSENT && !file->asked->is_optional)
            return refuse_missing(self, file);
        if (found == PRESENT)
            TRY(review_once(self));
    }
    return self->commit ? RN_OK : refuse("%s has none of its files", self->server.origin);
}

static bool is_old_commit(const fetcher *self)
{
    return self->old_commit && same(self->old_commit, self->commit);
}

/* Once the hub has named a newer commit, the older is not passed off for it. */
static bool can_fall_back(const fetcher *self)
{
    return self->server.trouble != FINAL && (!self->commit || is_old_commit(self)) &&
           cache_suffices(self);
}

/* Each try goes on where the last one ended, and only those that bring nothing count. */
static rn_status keep_trying(fetcher *self)
{
    for (int fruitless = 0;;) {
        self->server.trouble = FINAL;
        self->downloader.has_gained = false;
        const rn_status status = fetch_files(self);

        fruitless = self->downloader.has_gained ? 0 : fruitless + 1;
        if (status == RN_OK || self->server.trouble != PASSING ||
            fruitless == MAX_FRUITLESS_TRIES || can_fall_back(self))
            return status;
        tell(&self->listener, RN_DETAIL, "%s: %s; trying again", self->request->model, reason());
        if (fruitless)
            usleep((unsigned)FIRST_PAUSE_MICROSECONDS << (fruitless - 1));
    }
}

static rn_status use_hub(fetcher *self)
{
    const char *revision = self->repository.revision;

    TRY(server_open(&self->server, &self->pool, &self->settings, &self->repository));
    self->downloader =
        (downloader){.request = self->request, .server = &self->server, .cache = &self->cache};
    self->commit = is_commit(revision) ? revision : NULL;
    const rn_status status = keep_trying(self);

    if (status == RN_OK) {
        /* Last, so that a failed update leaves the revision at files that are all there. */
        if (!is_old_commit(self) && record_commit(&self->cache, revision, self->commit) != RN_OK)
            tell(&self->listener, RN_WARNING, "%s", reason());
        return RN_OK;
    }
    if (can_fall_back(self)) {
        tell(&self->listener, RN_WARNING, "%s: using the copy in the cache, as %s",
             self->request->model, reason());
        return use_cache(self);
    }
    return self->server.trouble == PASSING || self->server.trouble == UNREACHABLE
               ? explain_way_round(self)
               : status;
}

static rn_status read_request(fetcher *self)
{
    TRY(parse_repository(&self->pool, self->request->model, &self->repository));
    for (size_t i = 0; i < self->request->file_count; i++) {
        wanted_file file = {.asked = &self->request->files[i]};

        TRY(parse_file_names(&self->pool, file.asked->names, &file.names));
        APPEND(&self->pool, self->files, file);
    }
    return RN_OK;
}

static rn_status find_snapshot(fetcher *self, char folder[PATH_MAX])
{
    TRY(read_request(self));
    TRY(read_settings(&self->pool, &self->settings));
    TRY(cache_open(&self->cache, &self->pool, &self->settings, &self->repository));
    self->old_commit = cached_commit(&self->cache, self->repository.revision);
    if (self->settings.is_offline && !cache_suffices(self)) {
        explain("it is not in the cache at %s, and HF_HUB_OFFLINE or TRANSFORMERS_OFFLINE forbids "
                "a download",
                self->settings.cache);
        return explain_way_round(self);
    }
    TRY(self->settings.is_offline ? use_cache(self) : use_hub(self));
    const char *snapshot = snapshot_folder(self);

    NEED(snapshot);
    if (snprintf(folder, PATH_MAX, "%s", snapshot) >= PATH_MAX)
        return fail("the path of the cache is too long");
    return RN_OK;
}

static rn_status fetch(const rn_hub_request *request, char folder[PATH_MAX])
{
    fetcher self = {.request = request, .listener = {request->hear, request->context}};

    share_reasons(request->reason_buffer);
    const rn_status status = find_snapshot(&self, folder);

    if (status != RN_OK)
        explain_context("%s", request->model);
    server_close(&self.server);
    pool_free(&self.pool);
    return status;
}

RN_HUB(huggingface, .summary = "Downloads hf:// models into Hugging Face's cache, through libcurl.",
       .fetch = fetch);
