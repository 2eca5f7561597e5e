/* Finds the newest sound checkpoint of the run that is to continue. */
#include "core/loop/run.h"

#include "core/base/files.h"

#include <stdlib.h>

typedef struct candidate {
    const char *path;
    int64_t iter;
    run_id id; /* empty if the header is damaged, or of a later format */
} candidate;

typedef VECTOR(candidate) candidates;

static int newest_first(const void *a, const void *b)
{
    const candidate *one = a, *other = b;

    return one->iter == other->iter  ? strcmp(other->path, one->path)
           : one->iter < other->iter ? 1
                                     : -1;
}

static bool is_model_init(const run *self, const char *path)
{
    char init[PATH_MAX], file[PATH_MAX];

    return realpath(self->config.model.init, init) && realpath(path, file) && same(init, file);
}

/* A file that cannot be opened just now may be the newest, and sound: that is a reason to stop. */
static rn_status consider(run *self, const char *name, candidates *found)
{
    candidate file = {.iter = INT64_MAX};
    checkpoint peeked;

    TRY(folder_path(self, &self->config.pool, name, &file.path));
    const rn_status status = checkpoint_peek(&peeked, file.path);
    const bool is_unreadable = status == RN_FAILED && !peeked.is_damaged;
    const bool is_other = status == RN_OK && !was_saved_as(&peeked, name);

    if (status == RN_OK) {
        file.iter = json_integer_value(json_object_get(peeked.progress, "iter"));
        file.id = id_of(&peeked);
    }
    checkpoint_close(&peeked);
    if (is_unreadable)
        return fail("%s; it may be the run's newest checkpoint, so nothing was changed", reason());
    if (!is_other && (self->folder.held_this_run || !is_model_init(self, file.path)))
        APPEND(&self->config.pool, *found, file);
    return RN_OK;
}

/* Where config.ini does not say, the run is that of last.safetensors, or the only one there is. */
static rn_status identify_run(run *self, candidates found)
{
    run_folder *folder = &self->folder;
    bool are_several = false;

    EACH(file, found) {
        const bool is_last = same(last_component(file->path), LAST_CHECKPOINT);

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
                                self->info.dir)
                       : RN_OK;
}

static rn_status open_newest(run *self)
{
    candidates found = {0};
    bool saw_damage = false;
    name_list names;

    TRY(reopen_folder(self));
    TRY(list_folder(&self->config.pool, self->info.dir, &names));
    EACH(name, names)
        if (has_suffix(*name, CHECKPOINT_SUFFIX) && !same(*name, MODEL_FILE))
            TRY(consider(self, *name, &found));
    if (!*self->folder.id.digits)
        TRY(identify_run(self, found));
    if (!found.count || !self->folder.held_this_run)
        return RN_OK;
    qsort(found.items, found.count, sizeof *found.items, newest_first);
    EACH(file, found) {
        /* The damage may be in the very digits of the id. */
        const rn_status status = checkpoint_open(&self->loaded, file->path);

        if (status == RN_OK ? same(file->id.digits, self->folder.id.digits)
                            : !self->loaded.is_damaged)
            return status;
        if (status != RN_OK)
            tell(&self->config.listener, RN_WARNING, "%s; falling back to another checkpoint",
                 reason());
        saw_damage |= status != RN_OK;
        checkpoint_close(&self->loaded);
    }
    return saw_damage ? fail("no checkpoint in %s is sound; remove them to start the run again",
                             self->info.dir)
                      : RN_OK;
}

/* The leader chooses and checks the file, and the others take its word. */
static rn_status open_newest_together(run *self)
{
    self->info.dir = self->config.run.dir;
    const rn_status status =
        self->info.leads && is_folder(self->info.dir) ? open_newest(self) : RN_OK;

    self->info.dir = NULL;
    TRY(agree(&self->ranks, status));
    const char *path = self->loaded.file.path;

    rn_broadcast(&self->ranks.layout.world, &self->folder.held_this_run, sizeof(bool),
                 self->ranks.leader);
    TRY(share_text(&self->ranks, &self->config.pool, &path));
    return agree(&self->ranks,
                 path && !self->info.leads ? checkpoint_peek(&self->loaded, path) : RN_OK);
}

rn_status find_resume_point(run *self)
{
    if (self->job.resume)
        TRY(open_newest_together(self));
    if (self->loaded.progress || !self->job.resume_from)
        return RN_OK;
    TRY(checkpoint_open(&self->loaded, self->job.resume_from));
    return self->loaded.progress
               ? RN_OK
               : refuse("%s holds weights alone; use model.init", self->job.resume_from);
}
