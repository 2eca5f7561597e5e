/* The run folder: choosing it, and keeping it to one run and one process. */
#include "core/loop/run.h"

#include "core/base/files.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define CONFIG_BANNER "; The resolved config of this run, written by runner.\n\n"

rn_status folder_path(run *self, pool *pool, const char *name, const char **path)
{
    NEED(*path = absolute_path(pool, self->info.dir, name));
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

    TRY(folder_path(self, &self->config.pool, ".lock", &path));
    if ((self->folder_lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666)) < 0)
        return fail_errno("write to the run folder", self->info.dir);
    if (flock(self->folder_lock, LOCK_EX | LOCK_NB) == 0)
        return RN_OK;
    if (errno == EWOULDBLOCK)
        return refuse("another process is using the run folder %s", self->info.dir);
    tell(&self->config.listener, RN_WARNING, "cannot lock %s (%s): see that no other job uses it",
         self->info.dir, strerror(errno));
    return RN_OK;
}

static rn_status claim(run *self)
{
    pool *pool = &self->config.pool;
    const char *config, *last;
    char *text;

    self->info.dir = self->config.run.dir;
    TRY(*self->info.dir ? make_folders(self->info.dir) : make_new_folder(self));
    TRY(lock_folder(self));
    TRY(folder_path(self, pool, "config.ini", &config));
    TRY(folder_path(self, pool, "last" CHECKPOINT_SUFFIX, &last));
    const bool has_config = access(config, F_OK) == 0;

    if (has_config && (read_text(pool, config, MAX_CONFIG_BYTES, &text) != RN_OK ||
                       strncmp(text, CONFIG_BANNER, strcspn(CONFIG_BANNER, "\n")) != 0))
        return refuse("the run would overwrite %s, which is not a run's; choose another run.dir",
                      config);
    if (!self->job.resume && (has_config || access(last, F_OK) == 0))
        return refuse("%s already holds a run: continue it with --resume, or choose another "
                      "run.dir",
                      self->info.dir);
    return RN_OK;
}

rn_status claim_folder(run *self)
{
    TRY(agree(&self->ranks, self->info.leads ? claim(self) : RN_OK));
    return share_text(&self->ranks, &self->config.pool, &self->info.dir);
}

rn_status record_config(run *self)
{
    const char *path, *text = pool_format(&self->config.pool, CONFIG_BANNER "%s", self->resolved);

    NEED(text);
    TRY(folder_path(self, &self->config.pool, "config.ini", &path));
    return agree(&self->ranks, self->info.leads ? write_text_atomically(path, text) : RN_OK);
}
