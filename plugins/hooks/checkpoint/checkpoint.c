#include <runner/folder.h>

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
    int64_t newest; /* the number in the name that was last asked for */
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

static bool is_due(const checkpoint *self, int64_t done)
{
    return self->interval && done >= self->begin && (done - self->begin) % self->interval == 0;
}

static rn_status after_unit(rn_hook *hook, const rn_step *step)
{
    checkpoint *self = rn_state(hook);
    const bool at_end = self->save_last && rn_at_end(hook, step);
    int64_t done = rn_completed(hook, step, self->unit);
    char name[96];

    if (at_end && self->unit == RN_BY_ITER)
        done = hook->run->iters;
    if (!done || !(at_end || is_due(self, done)))
        return RN_OK;
    self->newest = done;
    snprintf(name, sizeof name, "%s%" PRId64, self->prefix, done);
    return rn_request_save(hook, name);
}

/* N if the name is one that this hook gives, else 0. */
static int64_t number_in(const checkpoint *self, const char *name)
{
    const size_t length = strlen(self->prefix);
    char *end = NULL;
    const int64_t number =
        strncmp(name, self->prefix, length) == 0 ? strtoll(name + length, &end, 10) : 0;

    return number > 0 && strcmp(end, ".safetensors") == 0 ? number : 0;
}

typedef rn_status visitor(rn_hook *, const char *name, int64_t number, void *context);

/* The folder itself is the list of the files. The highest number comes first. */
static rn_status visit_files(rn_hook *hook, visitor *visit, void *context)
{
    struct dirent **files;
    int count = scandir(hook->run->dir, &files, NULL, versionsort);
    rn_status status = RN_OK;

    if (count < 0)
        return rn_fail(hook, "cannot list %s: %s", hook->run->dir, strerror(errno));
    while (count-- > 0) {
        const int64_t number = number_in(rn_state(hook), files[count]->d_name);

        if (number && status == RN_OK)
            status = visit(hook, files[count]->d_name, number, context);
        free(files[count]);
    }
    free(files);
    return status;
}

static rn_status reserve_if_due(rn_hook *hook, const char *name, int64_t number, void *unused)
{
    const checkpoint *self = rn_state(hook);
    const rn_run_info *run = hook->run;
    const int64_t end = self->unit == RN_BY_EPOCH && run->epochs ? run->epochs : run->iters;

    (void)unused;
    return number <= end && (is_due(self, number) || (self->save_last && number == end))
               ? rn_run_folder(hook)->reserve(hook, name)
               : RN_OK;
}

static rn_status before_run(rn_hook *hook, const rn_step *step)
{
    (void)step;
    if (hook->run->dir)
        RN_TRY(visit_files(hook, reserve_if_due, NULL));
    return rn_keep_int(hook, "newest", &((checkpoint *)rn_state(hook))->newest);
}

typedef struct pruning {
    int64_t newest, kept;
} pruning;

static rn_status delete_if_old(rn_hook *hook, const char *name, int64_t number, void *context)
{
    const checkpoint *self = rn_state(hook);
    pruning *pruning = context;
    char path[PATH_MAX];

    snprintf(path, sizeof path, "%s/%s", hook->run->dir, name);
    if (number <= pruning->newest && rn_run_folder(hook)->owns(hook, name) &&
        ++pruning->kept > self->keep && unlink(path) != 0)
        rn_log(hook, RN_WARNING, "cannot delete %s: %s", path, strerror(errno));
    return RN_OK;
}

static rn_status prune(rn_hook *hook, int64_t newest)
{
    const checkpoint *self = rn_state(hook);

    return self->keep && newest ? visit_files(hook, delete_if_old, &(pruning){newest, 0}) : RN_OK;
}

/* Old files go only once the new one is safely there. */
static rn_status after_save_checkpoint(rn_hook *hook, const rn_step *step)
{
    return prune(hook, number_in(rn_state(hook), strrchr(step->checkpoint, '/') + 1));
}

/* The last process may have died before it got to that, and the next save may need the room. */
static rn_status before_train(rn_hook *hook, const rn_step *step)
{
    (void)step;
    return prune(hook, ((const checkpoint *)rn_state(hook))->newest);
}

RN_HOOK(checkpoint, .summary = "Save checkpoints at intervals, and keep the newest.",
        .options = options, .priority = "very_low", .ranks = RN_LEADING_RANK, .create = create,
        .before_run = before_run, .before_train = before_train, .after_train_iter = after_unit,
        .after_train_epoch = after_unit, .after_save_checkpoint = after_save_checkpoint,
        .tasks = RN_ANY_TASK);
