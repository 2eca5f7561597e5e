#include <runner/hook.h>

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    int64_t interval, begin, keep;
    int32_t unit;
    bool save_last;
    char prefix[64];
} checkpoint;

static const rn_option options[] = {
    RN_INT(checkpoint, interval, "1", "Save epoch_N or iter_N this often; 0 is never.",
           .range = "[0, inf)", .flags = RN_DURATION),
    RN_CHOICE(checkpoint, unit, "epoch", "What interval and begin count.", .choices = RN_UNITS),
    RN_INT(checkpoint, begin, "0", "Where the intervals are counted from.", .range = "[0, inf)",
           .flags = RN_DURATION),
    RN_INT(checkpoint, keep, "3", "Delete all but this many of the newest; 0 keeps them all.",
           .range = "[0, inf)"),
    RN_BOOL(checkpoint, save_last, "yes", "Save at the end of the run, whatever the interval."),
    RN_OPTIONS_END,
};

/* A second section of this type gets files of its own. */
static rn_status create(rn_hook *hook)
{
    checkpoint *self = rn_state(hook);
    const bool is_usual = strcmp(hook->name, "checkpoint") == 0;

    snprintf(self->prefix, sizeof self->prefix, "%s%s%s_", is_usual ? "" : hook->name,
             is_usual ? "" : "_", self->unit == RN_BY_ITER ? "iter" : "epoch");
    return RN_OK;
}

static rn_status after_unit(rn_hook *hook, const rn_step *step)
{
    const checkpoint *self = rn_state(hook);
    const bool at_end = self->save_last && rn_at_end(hook, step);
    int64_t done = rn_completed(hook, step, self->unit);
    char name[96];

    if (at_end && self->unit == RN_BY_ITER)
        done = hook->run->iters;
    if (!done || !(at_end || (self->interval && done >= self->begin &&
                              (done - self->begin) % self->interval == 0)))
        return RN_OK;
    snprintf(name, sizeof name, "%s%" PRId64, self->prefix, done);
    return rn_request_save(hook, name);
}

/* N if the file is one of this hook's, else 0. */
static int64_t number_in(const checkpoint *self, const char *name)
{
    const size_t length = strlen(self->prefix);
    char *end = NULL;
    const int64_t number =
        strncmp(name, self->prefix, length) == 0 ? strtoll(name + length, &end, 10) : 0;

    return number > 0 && strcmp(end, ".safetensors") == 0 ? number : 0;
}

/* Old files go only once the new one is safely there. The folder itself is the list of them. */
static rn_status after_save_checkpoint(rn_hook *hook, const rn_step *step)
{
    const checkpoint *self = rn_state(hook);
    const int64_t newest = number_in(self, strrchr(step->checkpoint, '/') + 1);
    struct dirent **files;
    char path[PATH_MAX];
    int64_t kept = 0;

    if (!self->keep || !newest)
        return RN_OK;
    int count = scandir(hook->run->dir, &files, NULL, versionsort);

    if (count < 0)
        return rn_fail(hook, "cannot list %s: %s", hook->run->dir, strerror(errno));
    while (count-- > 0) {
        const int64_t number = number_in(self, files[count]->d_name);

        snprintf(path, sizeof path, "%s/%s", hook->run->dir, files[count]->d_name);
        if (number && number <= newest && ++kept > self->keep && unlink(path) != 0)
            rn_log(hook, RN_WARNING, "cannot delete %s: %s", path, strerror(errno));
        free(files[count]);
    }
    free(files);
    return RN_OK;
}

RN_HOOK(checkpoint, .summary = "Save checkpoints at intervals, and keep the newest.",
        .options = options, .priority = "very_low", .ranks = RN_LEADING_RANK, .create = create,
        .after_train_iter = after_unit, .after_train_epoch = after_unit,
        .after_save_checkpoint = after_save_checkpoint);
