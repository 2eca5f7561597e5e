/* Finds the newest sound checkpoint of the run that is to continue. */
#include "store.h"

#include "core/base/files.h"

#include <stdlib.h>
#include <unistd.h>
#include <xxhash.h>

typedef struct candidate {
    const char *path;
    int64_t iter;
    run_id id;       /* empty if the header is damaged, or of a later format */
    uint64_t config; /* a hash of it */
} candidate;

typedef VECTOR(candidate) candidates;

static int newest_first(const void *a, const void *b)
{
    const candidate *one = a, *other = b;

    return one->iter == other->iter  ? strcmp(other->path, one->path)
           : one->iter < other->iter ? 1
                                     : -1;
}

static uint64_t hash_of(const char *config)
{
    return config ? XXH3_64bits(config, strlen(config)) : 0;
}

/* As every file of runner's does, even one that has been cut short. */
static bool starts_like_ours(const safetensors *file)
{
    static const char start[] = "{\"__metadata__\":{\"runner.";

    return file->size >= sizeof(uint64_t) + sizeof start &&
           memcmp(file->bytes + sizeof(uint64_t), start, sizeof start - 1) == 0;
}

/* A file that cannot be opened just now may be the newest, and sound: that is a reason to stop. */
static rn_status consider(rn_store *self, const char *name, candidates *found)
{
    const bool is_last = same(name, RN_LAST_CHECKPOINT);
    candidate file = {.iter = INT64_MAX};
    checkpoint peeked;

    TRY(folder_path(self, self->pool, name, &file.path));
    if (!is_last && access(file.path, F_OK) != 0 && errno == ENOENT)
        return RN_OK; /* a link to a checkpoint that has been pruned */
    const rn_status status = checkpoint_peek(&peeked, file.path);
    const bool is_unreadable = status == RN_FAILED && !peeked.is_damaged;
    const bool may_be_ours =
        status == RN_OK ? was_saved_as(&peeked, name) : is_last || starts_like_ours(&peeked.file);

    if (status == RN_OK)
        file = (candidate){file.path, json_integer_value(json_object_get(peeked.facts, "iter")),
                           id_of(&peeked),
                           hash_of(safetensors_metadata(&peeked.file, "runner.config"))};
    checkpoint_close(&peeked);
    if (is_unreadable)
        return fail("%s; it may be the run's newest checkpoint, so nothing was changed", reason());
    const bool is_given = is_same_file(file.path, self->job.init) ||
                          (self->job.resume_from && is_same_file(file.path, self->job.resume_from));

    if (may_be_ours && (self->state->folder.held_this_run || !is_given))
        APPEND(self->pool, *found, file);
    return RN_OK;
}

/* Every save ends with last.safetensors, so a newer file is of a save that was cut short, and then
 * has the config of the last process. If not, a copy of this run has saved it somewhere else. */
static rn_status set_strangers_aside(rn_store *self, candidates *found)
{
    const uint64_t recorded = hash_of(self->state->folder.recorded);
    candidate last = {.iter = INT64_MAX};
    size_t kept = 0;

    EACH(file, *found)
        last = same(last_component(file->path), RN_LAST_CHECKPOINT) ? *file : last;
    EACH(file, *found)
        if (*file->id.digits && file->iter > last.iter && file->config != last.config &&
            file->config != recorded)
            APPEND(self->pool, self->state->folder.strangers, last_component(file->path));
        else
            found->items[kept++] = *file;
    found->count = kept;
    return RN_OK;
}

/* Where config.ini does not say, the run is that of last.safetensors, or the only one there is. */
static rn_status identify_run(rn_store *self, candidates found)
{
    run_folder *folder = &self->state->folder;
    bool are_several = false;

    EACH(file, found) {
        const bool is_last = same(last_component(file->path), RN_LAST_CHECKPOINT);

        folder->held_this_run |= is_last || *file->id.digits;
        if (!*file->id.digits)
            continue;
        are_several |= *folder->id.digits && !same(folder->id.digits, file->id.digits);
        folder->id = file->id;
        if (is_last)
            return RN_OK;
    }
    return are_several ? refuse("%s holds checkpoints of several runs; choose one with "
                                "--resume-from and another run.dir",
                                self->dir)
                       : RN_OK;
}

static rn_status open_newest(rn_store *self)
{
    candidates found = {0};
    bool saw_damage = false;
    name_list names;

    TRY(reopen_folder(self));
    TRY(list_folder(self->pool, self->dir, &names));
    EACH(name, names)
        if (has_suffix(*name, RN_CHECKPOINT_SUFFIX) && !same(*name, RN_MODEL_FILE))
            TRY(consider(self, *name, &found));
    TRY(set_strangers_aside(self, &found));
    if (!*self->state->folder.id.digits)
        TRY(identify_run(self, found));
    if (!found.count || !self->state->folder.held_this_run)
        return RN_OK;
    qsort(found.items, found.count, sizeof *found.items, newest_first);
    EACH(file, found) {
        /* The damage may be in the very digits of the id. */
        const rn_status status = checkpoint_open(&self->state->loaded, file->path);

        if (status == RN_OK ? same(file->id.digits, self->state->folder.id.digits)
                            : !self->state->loaded.is_damaged)
            return status;
        if (status != RN_OK)
            tell(self->listener, RN_WARNING, "%s; falling back to another checkpoint", reason());
        saw_damage |= status != RN_OK;
        checkpoint_close(&self->state->loaded);
    }
    return saw_damage
               ? fail("no checkpoint in %s is sound; remove them to start the run again", self->dir)
               : RN_OK;
}

/* The leader chooses and checks the file, and the others take its word. */
static rn_status open_newest_together(rn_store *self)
{
    self->dir = self->job.dir;
    const rn_status status =
        self->run.info->leads && is_folder(self->dir) ? open_newest(self) : RN_OK;

    self->dir = NULL;
    TRY(self->host->agree(self->run.ranks, status));
    const char *path = self->state->loaded.file.path;

    rn_broadcast(&self->run.layout->world, &self->state->folder.held_this_run, sizeof(bool),
                 self->run.leader);
    TRY(self->host->share_text(self->run.ranks, self->pool, &path));
    return self->host->agree(self->run.ranks, path && !self->run.info->leads
                                                  ? checkpoint_peek(&self->state->loaded, path)
                                                  : RN_OK);
}

static rn_status open_resume_point(rn_store *self)
{
    if (self->job.resume)
        TRY(open_newest_together(self));
    if (is_resumable(&self->state->loaded) || !self->job.resume_from)
        return RN_OK;
    TRY(checkpoint_open(&self->state->loaded, self->job.resume_from));
    return is_resumable(&self->state->loaded)
               ? RN_OK
               : refuse("%s holds weights alone; use model.init", self->job.resume_from);
}

/* Any other job has loaded its file already. */
rn_status find_resume_point(rn_store *self)
{
    TRY(open_resume_point(self));
    return self->job.resume || self->job.resume_from ? present_loaded(self) : RN_OK;
}
