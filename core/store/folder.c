#include "core/store/folder.h"

#include "core/base/files.h"
#include "core/run/run.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>
#include <xxhash.h>

#define LOCK_FILE ".lock"
#define CONFIG_BANNER "; The resolved config of this run, written by runner."
#define ID_LEAD "; Its checkpoints are marked "

rn_status folder_path(run *self, pool *pool, const char *name, const char **path)
{
    NEED(*path = pool_format(pool, "%s%s%s", self->info.dir,
                             has_suffix(self->info.dir, "/") ? "" : "/", name));
    return RN_OK;
}

static uint64_t hash_text(const char *text, uint64_t hash)
{
    return text ? XXH3_64bits_withSeed(text, strlen(text), hash) : hash;
}

/* Not random, so that equal runs give equal files. The length is left out, as a run that is made
 * longer stays the same run. */
static uint64_t hash_of_recipe(const run *self)
{
    uint64_t hash =
        rn_scramble(self->source.splits[RN_TRAIN].fingerprint + (uint64_t)self->config.run.seed);

    EACH(section, self->recorded)
        if (same(section->name, "train") || after_prefix(section->name, "model"))
            EACH(entry, section->entries)
                if (position_in("epochs, iters, init", entry->key) < 0)
                    hash = hash_text(entry->text, hash);
    return hash;
}

/* What an earlier run with the same recipe has left here must not pass for this one's. */
static rn_status choose_id(run *self)
{
    uint64_t hash = hash_text(self->info.dir, 0);
    const char *path;
    name_list names;

    TRY(list_folder(&self->config.pool, self->info.dir, &names));
    EACH(name, names)
        if (has_suffix(*name, CHECKPOINT_SUFFIX)) {
            checkpoint file;

            TRY(folder_path(self, &self->config.pool, *name, &path));
            if (checkpoint_peek(&file, path) == RN_OK && was_saved_as(&file, *name))
                hash = hash_text(id_of(&file).digits, hash);
            checkpoint_close(&file);
        }
    self->folder.id = id_from(hash_of_recipe(self) << 32 | hash >> 32);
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

rn_status follow_moved_run(run *self)
{
    const origin from = find_setting(find_group(&self->config, "run"), "dir")->origin;
    pool *pool = &self->config.pool;
    const char *config = absolute_path(pool, from.folder, CONFIG_FILE), *rest;
    const char *lock = absolute_path(pool, from.folder, LOCK_FILE);
    const char *last = absolute_path(pool, from.folder, LAST_CHECKPOINT);

    NEED(config && lock && last);
    /* A copy of the file alone is a config like any other. */
    if (after_prefix(last_component(from.place), CONFIG_FILE ":") &&
        (is_taken(lock) || is_taken(last)) && read_run_config(pool, config, &rest) == RN_OK && rest)
        self->config.run.dir = from.folder;
    return RN_OK;
}

static rn_status make_new_folder(run *self)
{
    const char *name = self->job.config.path ? last_component(self->job.config.path) : "run";
    const time_t now = time(NULL);
    char stamp[32], here[PATH_MAX];
    struct tm local;

    strftime(stamp, sizeof stamp, "%Y%m%d-%H%M%S", localtime_r(&now, &local));
    if (!getcwd(here, sizeof here))
        return fail_errno("find", "the working directory");
    TRY(make_folders("runs"));
    for (int attempt = 0;; attempt++) {
        /* A precision of 0 prints the number 0 as nothing. */
        NEED(self->info.dir =
                 pool_format(&self->config.pool, "%s/runs/%.*s-%s%s%.0d", here,
                             (int)strcspn(name, "."), name, stamp, attempt ? "-" : "", attempt));
        if (mkdir(self->info.dir, 0777) == 0)
            return RN_OK;
        if (errno != EEXIST)
            return fail_errno("create the folder", self->info.dir);
    }
}

/* The kernel drops the lock when the process dies, so a stale one cannot exist. Some clusters' file
 * systems have no locks, which is no reason not to train there. */
static rn_status lock_folder(run *self)
{
    const char *path;

    TRY(folder_path(self, &self->config.pool, LOCK_FILE, &path));
    if ((self->folder.lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666)) < 0)
        return fail_errno("write to the run folder", self->info.dir);
    if (flock(self->folder.lock, LOCK_EX | LOCK_NB) == 0)
        return RN_OK;
    if (errno == EWOULDBLOCK)
        return refuse("another process is using the run folder %s", self->info.dir);
    tell(&self->config.listener, RN_WARNING, "cannot lock %s (%s): see that no other job uses it",
         self->info.dir, strerror(errno));
    return RN_OK;
}

rn_status reopen_folder(run *self)
{
    const char *path, *rest;

    TRY(lock_folder(self));
    TRY(folder_path(self, &self->config.pool, CONFIG_FILE, &path));
    if (!is_taken(path))
        return RN_OK;
    TRY(read_run_config(&self->config.pool, path, &rest));
    if (!rest)
        return refuse("the run would overwrite %s, which is not a run's; choose another run.dir",
                      path);
    self->folder.held_this_run = true;
    rest += strspn(rest, "\r\n");
    if (after_prefix(rest, ID_LEAD))
        snprintf(self->folder.id.digits, sizeof self->folder.id.digits, "%s",
                 after_prefix(rest, ID_LEAD));
    self->folder.recorded = strchrnul(rest, '[');
    return RN_OK;
}

static bool is_ours(const run_folder *folder, const checkpoint *file, const char *name)
{
    const char *recipe = json_string_value(json_object_get(file->facts, "recipe"));

    EACH(stranger, folder->strangers)
        if (same(*stranger, name))
            return false;
    if (file->kind == FILE_MODEL)
        return same(name, MODEL_FILE) && folder->held_this_run && recipe &&
               strncmp(recipe, folder->id.digits, RECIPE_DIGITS) == 0;
    return was_saved_as(file, name) && same(id_of(file).digits, folder->id.digits);
}

/* Release 1.0 gave two runs on the same data nothing else to be told apart by. */
static bool is_old_and_from_elsewhere(const run *self, const checkpoint *file)
{
    const entry *dir = find_entry(find_section(&file->config, "run"), "dir");
    const entry *here = find_entry(find_section(&self->recorded, "run"), "dir");

    return file->progress && !safetensors_note(&file->file, "runner.run") && dir && here &&
           *dir->text && !same(dir->text, here->text);
}

bool may_delete_checkpoint(run *self, const char *name)
{
    char path[PATH_MAX];
    checkpoint file;

    snprintf(path, sizeof path, "%s/%s", self->info.dir, name);
    const bool may = checkpoint_peek(&file, path) == RN_OK && is_ours(&self->folder, &file, name) &&
                     !is_old_and_from_elsewhere(self, &file);

    checkpoint_close(&file);
    return may;
}

rn_status owner_of_checkpoint(run *self, const char *name, ownership *owner)
{
    char path[PATH_MAX];
    checkpoint file;

    *owner = NAME_FREE;
    snprintf(path, sizeof path, "%s/%s", self->info.dir, name);
    if (!is_taken(path))
        return RN_OK;
    const rn_status status = checkpoint_peek(&file, path);
    const bool is_judged = status != RN_FAILED || file.is_damaged;

    if (status == RN_OK)
        *owner = is_ours(&self->folder, &file, name) ? NAME_OURS : NAME_FOREIGN;
    else
        *owner = file.is_damaged && self->folder.held_this_run ? NAME_DAMAGED : NAME_FOREIGN;
    checkpoint_close(&file);
    return is_judged ? RN_OK : RN_FAILED;
}

rn_status reserve_name(run *self, const char *name)
{
    const char *path;

    TRY(folder_path(self, &self->config.pool, name, &path));
    ownership owner = !is_taken(path)              ? NAME_FREE
                      : self->folder.held_this_run ? NAME_OURS
                                                   : NAME_FOREIGN;

    if (owner == NAME_OURS && has_suffix(name, CHECKPOINT_SUFFIX))
        TRY(owner_of_checkpoint(self, name, &owner));
    return owner == NAME_FOREIGN ? refuse("the run would overwrite %s, which it did not write; "
                                          "move that file, or choose another run.dir",
                                          path)
                                 : RN_OK;
}

static rn_status check_no_run_is_there(run *self)
{
    pool *pool = &self->config.pool;
    const char *config, *last, *rest = NULL;

    TRY(folder_path(self, pool, CONFIG_FILE, &config));
    TRY(folder_path(self, pool, LAST_CHECKPOINT, &last));
    const bool holds_run = is_taken(config) ? read_run_config(pool, config, &rest) == RN_OK && rest
                                            : is_taken(last) && !self->job.resume;

    return holds_run ? refuse("%s already holds a run: continue it with --resume, or choose "
                              "another run.dir",
                              self->info.dir)
                     : RN_OK;
}

static rn_status claim(run *self)
{
    const char *model;

    self->info.dir = self->config.run.dir;
    TRY(*self->info.dir ? make_folders(self->info.dir) : make_new_folder(self));
    if (self->folder.lock < 0)
        TRY(lock_folder(self));
    if (!self->folder.held_this_run)
        TRY(check_no_run_is_there(self));
    if (!*self->folder.id.digits)
        TRY(choose_id(self));
    TRY(reserve_name(self, CONFIG_FILE));
    TRY(reserve_name(self, LAST_CHECKPOINT));
    TRY(reserve_name(self, MODEL_FILE));
    TRY(folder_path(self, &self->config.pool, MODEL_FILE, &model));
    return self->loaded.progress || !is_taken(model)
               ? RN_OK
               : refuse("%s holds a finished run whose checkpoints are gone; to train on from its "
                        "model, use model.init and another run.dir",
                        self->info.dir);
}

rn_status claim_folder(run *self)
{
    TRY(agree(&self->ranks, self->info.leads ? claim(self) : RN_OK));
    return share_text(&self->ranks, &self->config.pool, &self->info.dir);
}

rn_status record_config(run *self)
{
    const char *path,
        *text = pool_format(&self->config.pool, CONFIG_BANNER "\n" ID_LEAD "%s.\n\n%s",
                            self->folder.id.digits, self->resolved);

    NEED(text);
    TRY(folder_path(self, &self->config.pool, CONFIG_FILE, &path));
    return agree(&self->ranks, self->info.leads ? write_text_atomically(path, text) : RN_OK);
}
