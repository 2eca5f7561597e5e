#include "store.h"

#include "core/base/files.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>
#include <xxhash.h>

#define LOCK_FILE ".lock"
#define CONFIG_BANNER "; The resolved config of this run, written by runner."
#define ID_LEAD "; Its checkpoints are marked "

rn_status folder_path(rn_store *self, pool *pool, const char *name, const char **path)
{
    NEED(*path =
             pool_format(pool, "%s%s%s", self->dir, has_suffix(self->dir, "/") ? "" : "/", name));
    return RN_OK;
}

static uint64_t hash_text(const char *text, uint64_t hash)
{
    return text ? XXH3_64bits_withSeed(text, strlen(text), hash) : hash;
}

/* Not random, so that equal runs give equal files. The length is left out, as a run that is made
 * longer stays the same run. */
static uint64_t hash_of_recipe(const rn_store *self)
{
    uint64_t hash =
        rn_scramble(self->run.source->splits[RN_TRAIN].fingerprint + (uint64_t)self->job.seed);

    EACH(section, self->state->recorded)
        if (same(section->name, "train") || after_prefix(section->name, "model"))
            EACH(entry, section->entries)
                if (position_in("epochs, iters, init", entry->key) < 0)
                    hash = hash_text(entry->text, hash);
    return hash;
}

/* What an earlier run with the same recipe has left here must not pass for this one's. */
static rn_status choose_id(rn_store *self)
{
    uint64_t hash = hash_text(self->dir, 0);
    const char *path;
    name_list names;

    TRY(list_folder(self->pool, self->dir, &names));
    EACH(name, names)
        if (has_suffix(*name, RN_CHECKPOINT_SUFFIX)) {
            checkpoint file;

            TRY(folder_path(self, self->pool, *name, &path));
            if (checkpoint_peek(&file, path) == RN_OK && was_saved_as(&file, *name))
                hash = hash_text(id_of(&file).digits, hash);
            checkpoint_close(&file);
        }
    self->state->folder.id = id_from(hash_of_recipe(self) << 32 | hash >> 32);
    return RN_OK;
}

/* `rest` is what follows the banner, or NULL if the file is not a run's. */
static rn_status read_run_config(pool *pool, const char *path, const char **rest)
{
    char *text;
    size_t size;

    TRY(read_file(pool, path, MAX_CONFIG_BYTES, &text, &size));
    const char *after_mark = after_prefix(text, "\xef\xbb\xbf");

    *rest = after_prefix(after_mark ? after_mark : text, CONFIG_BANNER);
    return RN_OK;
}

rn_status follow_moved_run(rn_store *self, origin from, const char **dir)
{
    const char *config = absolute_path(self->pool, from.folder, RN_CONFIG_FILE), *rest;
    const char *lock = absolute_path(self->pool, from.folder, LOCK_FILE);
    const char *last = absolute_path(self->pool, from.folder, RN_LAST_CHECKPOINT);

    NEED(config && lock && last);
    /* A copy of the file alone is a config like any other. */
    if (after_prefix(last_component(from.place), RN_CONFIG_FILE ":") &&
        (is_taken(lock) || is_taken(last)) && read_run_config(self->pool, config, &rest) == RN_OK &&
        rest)
        *dir = from.folder;
    return RN_OK;
}

static rn_status make_new_folder(rn_store *self)
{
    const char *name = self->job.config_path ? last_component(self->job.config_path) : "run";
    const time_t now = time(NULL);
    char stamp[32], here[PATH_MAX];
    struct tm local;

    strftime(stamp, sizeof stamp, "%Y%m%d-%H%M%S", localtime_r(&now, &local));
    if (!getcwd(here, sizeof here))
        return fail_errno("find", "the working directory");
    TRY(make_folders("runs"));
    for (int attempt = 0;; attempt++) {
        /* A precision of 0 prints the number 0 as nothing. */
        NEED(self->dir =
                 pool_format(self->pool, "%s/runs/%.*s-%s%s%.0d", here, (int)strcspn(name, "."),
                             name, stamp, attempt ? "-" : "", attempt));
        if (mkdir(self->dir, 0777) == 0)
            return RN_OK;
        if (errno != EEXIST)
            return fail_errno("create the folder", self->dir);
    }
}

/* The kernel drops the lock when the process dies, so a stale one cannot exist. Some clusters' file
 * systems have no locks, which is no reason not to train there. */
static rn_status lock_folder(rn_store *self)
{
    const char *path;

    TRY(folder_path(self, self->pool, LOCK_FILE, &path));
    if ((self->state->folder.lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666)) < 0)
        return fail_errno("write to the run folder", self->dir);
    if (flock(self->state->folder.lock, LOCK_EX | LOCK_NB) == 0)
        return RN_OK;
    if (errno == EWOULDBLOCK)
        return refuse("another process is using the run folder %s", self->dir);
    tell(self->listener, RN_WARNING, "cannot lock %s (%s): see that no other job uses it",
         self->dir, strerror(errno));
    return RN_OK;
}

rn_status reopen_folder(rn_store *self)
{
    const char *path, *rest;

    TRY(lock_folder(self));
    TRY(folder_path(self, self->pool, RN_CONFIG_FILE, &path));
    if (!is_taken(path))
        return RN_OK;
    TRY(read_run_config(self->pool, path, &rest));
    if (!rest)
        return refuse("the run would overwrite %s, which is not a run's; choose another run.dir",
                      path);
    self->state->folder.held_this_run = true;
    rest += strspn(rest, "\r\n");
    if (after_prefix(rest, ID_LEAD))
        snprintf(self->state->folder.id.digits, sizeof self->state->folder.id.digits, "%s",
                 after_prefix(rest, ID_LEAD));
    self->state->folder.recorded = strchrnul(rest, '[');
    return RN_OK;
}

static bool is_ours(const run_folder *folder, const checkpoint *file, const char *name)
{
    const char *recipe = json_string_value(json_object_get(file->facts, "recipe"));

    EACH(stranger, folder->strangers)
        if (same(*stranger, name))
            return false;
    if (file->kind == FILE_MODEL)
        return same(name, RN_MODEL_FILE) && folder->held_this_run && recipe &&
               strncmp(recipe, folder->id.digits, RECIPE_DIGITS) == 0;
    return was_saved_as(file, name) && same(id_of(file).digits, folder->id.digits);
}

/* Release 1.0 gave two runs on the same data nothing else to be told apart by. */
static bool is_old_and_from_elsewhere(const rn_store *self, const checkpoint *file)
{
    const entry *dir = find_entry(find_section(&file->config, "run"), "dir");
    const entry *here = find_entry(find_section(&self->state->recorded, "run"), "dir");

    return is_resumable(file) && !safetensors_metadata(&file->file, "runner.run") && dir && here &&
           *dir->text && !same(dir->text, here->text);
}

bool may_delete_checkpoint(rn_store *self, const char *name)
{
    char path[PATH_MAX];
    checkpoint file;

    snprintf(path, sizeof path, "%s/%s", self->dir, name);
    const bool may = checkpoint_peek(&file, path) == RN_OK &&
                     is_ours(&self->state->folder, &file, name) &&
                     !is_old_and_from_elsewhere(self, &file);

    checkpoint_close(&file);
    return may;
}

rn_status owner_of_checkpoint(rn_store *self, const char *name, ownership *owner)
{
    char path[PATH_MAX];
    checkpoint file;

    *owner = NAME_FREE;
    snprintf(path, sizeof path, "%s/%s", self->dir, name);
    if (!is_taken(path))
        return RN_OK;
    const rn_status status = checkpoint_peek(&file, path);
    const bool is_judged = status != RN_FAILED || file.is_damaged;

    if (status == RN_OK)
        *owner = is_ours(&self->state->folder, &file, name) ? NAME_OURS : NAME_FOREIGN;
    else
        *owner = file.is_damaged && self->state->folder.held_this_run ? NAME_DAMAGED : NAME_FOREIGN;
    checkpoint_close(&file);
    return is_judged ? RN_OK : RN_FAILED;
}

rn_status reserve_name(rn_store *self, const char *name)
{
    const char *path;

    TRY(folder_path(self, self->pool, name, &path));
    ownership owner = !is_taken(path)                     ? NAME_FREE
                      : self->state->folder.held_this_run ? NAME_OURS
                                                          : NAME_FOREIGN;

    if (owner == NAME_OURS && has_suffix(name, RN_CHECKPOINT_SUFFIX))
        TRY(owner_of_checkpoint(self, name, &owner));
    return owner == NAME_FOREIGN ? refuse("the run would overwrite %s, which it did not write; "
                                          "move that file, or choose another run.dir",
                                          path)
                                 : RN_OK;
}

static rn_status check_no_run_is_there(rn_store *self)
{
    pool *pool = self->pool;
    const char *config, *last, *rest = NULL;

    TRY(folder_path(self, pool, RN_CONFIG_FILE, &config));
    TRY(folder_path(self, pool, RN_LAST_CHECKPOINT, &last));
    const bool holds_run = is_taken(config) ? read_run_config(pool, config, &rest) == RN_OK && rest
                                            : is_taken(last) && !self->job.resume;

    return holds_run ? refuse("%s already holds a run: continue it with --resume, or choose "
                              "another run.dir if the data or the model has changed",
                              self->dir)
                     : RN_OK;
}

static rn_status claim(rn_store *self)
{
    const char *model;

    self->dir = self->job.dir;
    TRY(*self->dir ? make_folders(self->dir) : make_new_folder(self));
    if (self->state->folder.lock < 0)
        TRY(lock_folder(self));
    if (!self->state->folder.held_this_run)
        TRY(check_no_run_is_there(self));
    if (!*self->state->folder.id.digits)
        TRY(choose_id(self));
    TRY(reserve_name(self, RN_CONFIG_FILE));
    TRY(reserve_name(self, RN_LAST_CHECKPOINT));
    TRY(reserve_name(self, RN_MODEL_FILE));
    TRY(folder_path(self, self->pool, RN_MODEL_FILE, &model));
    return is_resumable(&self->state->loaded) || !is_taken(model)
               ? RN_OK
               : refuse("%s holds a finished run whose checkpoints are gone; to train on from its "
                        "model, use model.init and another run.dir",
                        self->dir);
}

rn_status claim_folder(rn_store *self)
{
    bool changed;

    if (self->loaded.is_checkpoint)
        TRY(compare_with_checkpoint(self, false, &changed));
    TRY(self->host->agree(self->run.ranks, self->run.info->leads ? claim(self) : RN_OK));
    return self->host->share_text(self->run.ranks, self->pool, &self->dir);
}

static rn_status write_config(rn_store *self)
{
    const char *path, *text = pool_format(self->pool, CONFIG_BANNER "\n" ID_LEAD "%s.\n\n%s",
                                          self->state->folder.id.digits, self->resolved);

    NEED(text);
    TRY(folder_path(self, self->pool, RN_CONFIG_FILE, &path));
    return self->host->agree(self->run.ranks,
                             self->run.info->leads ? write_text_atomically(path, text) : RN_OK);
}

rn_status record_config(rn_store *self, bool has_work)
{
    rn_store_state *state = self->state;

    if (state->is_config_recorded ||
        (state->is_resumed && state->folder.held_this_run && !has_work))
        return RN_OK;
    state->is_config_recorded = true;
    return write_config(self);
}
