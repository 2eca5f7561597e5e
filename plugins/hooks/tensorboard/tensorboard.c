/* Follows metrics.jsonl, so TensorBoard shows just what the logger wrote, and no device waits.
 * Each process writes a new event file, because a running TensorBoard never looks back. */
#include "events.h"

#include <runner/folder.h>

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define PREFIX "events.out.tfevents."
#define SUFFIX ".runner"

/* Where the files stood before the records of the latest step. A resume starts there, since the
 * logger may take back a part of that step, and a reader can only forget whole steps. */
enum { STEP, FILE_NUMBER, FILE_SIZE, METRICS_READ, MARKS };

typedef struct {
    FILE *metrics, *events;
    int64_t marks[MARKS];
    char *line;
    size_t line_size;
} tensorboard;

typedef struct path {
    char text[PATH_MAX];
} path;

static path in_run(const rn_hook *hook, const char *name)
{
    path full;

    snprintf(full.text, sizeof full.text, "%s/%s", hook->run->dir, name);
    return full;
}

static path event_file(const rn_hook *hook, int64_t number)
{
    path full;

    snprintf(full.text, sizeof full.text, "%s/%s/" PREFIX "%06" PRId64 SUFFIX, hook->run->dir,
             hook->name, number);
    return full;
}

/* N if the file is one of this hook's, else 0. */
static int64_t number_in(const char *name)
{
    char *end = NULL;
    const int64_t number =
        strncmp(name, PREFIX, strlen(PREFIX)) == 0 ? strtoll(name + strlen(PREFIX), &end, 10) : 0;

    return number > 0 && number < INT32_MAX && strcmp(end, SUFFIX) == 0 ? number : 0;
}

static bool reaches(const char *file, int64_t size)
{
    struct stat status;

    return stat(file, &status) == 0 && status.st_size >= size;
}

/* Nothing is lost that a resume cannot make again from metrics.jsonl. */
static rn_status give_up(rn_hook *hook)
{
    tensorboard *self = rn_state(hook);

    rn_log(hook, RN_WARNING, "cannot write to %s/%s: %s; the run goes on without it",
           hook->run->dir, hook->name, strerror(errno));
    if (self->events)
        fclose(self->events);
    self->events = NULL;
    return RN_OK;
}

/* Empties the files after the one numbered `kept`: removing one would stall a reader that has it
 * open. Returns the next free number, or 0. */
static int64_t empty_later_files(const rn_hook *hook, int64_t kept)
{
    const path name = in_run(hook, hook->name);
    DIR *folder = mkdir(name.text, 0777) == 0 || errno == EEXIST ? opendir(name.text) : NULL;
    int64_t highest = kept;
    bool emptied = true;

    if (!folder)
        return 0;
    for (const struct dirent *file; (file = readdir(folder));) {
        const int64_t number = number_in(file->d_name);
        const path later = event_file(hook, number);

        emptied = emptied && (number <= kept || truncate(later.text, 0) == 0);
        highest = number > highest ? number : highest;
    }
    closedir(folder);
    return emptied ? highest + 1 : 0;
}

static rn_status before_run(rn_hook *hook, const rn_step *step)
{
    const rn_tensor marks = rn_vector(((tensorboard *)rn_state(hook))->marks, RN_I64, MARKS);

    (void)step;
    if (hook->run->dir)
        RN_TRY(rn_run_folder(hook)->reserve(hook, hook->name));
    return rn_keep(hook, "marks", &marks);
}

/* Steps past the checkpoint will be made again, so their events go. If the files are not as the
 * checkpoint left them, all of metrics.jsonl is copied anew. */
static rn_status before_train(rn_hook *hook, const rn_step *step)
{
    tensorboard *self = rn_state(hook);
    int64_t *marks = self->marks;
    const path metrics = in_run(hook, "metrics.jsonl"), last = event_file(hook, marks[FILE_NUMBER]);

    if (!(self->metrics = fopen(metrics.text, "re")))
        return rn_refuse(hook, "it copies metrics.jsonl, and so needs the logger hook");
    const bool continues = reaches(metrics.text, marks[METRICS_READ]) &&
                           reaches(last.text, marks[FILE_SIZE]) &&
                           truncate(last.text, marks[FILE_SIZE]) == 0 &&
                           fseeko(self->metrics, marks[METRICS_READ], SEEK_SET) == 0;

    (void)step;
    if (!continues)
        memset(marks, 0, sizeof self->marks);
    const int64_t number = empty_later_files(hook, marks[FILE_NUMBER]);
    const path fresh = event_file(hook, number);

    if (!number || !(self->events = fopen(fresh.text, "we")) ||
        !write_opening(self->events, marks[STEP]))
        return give_up(hook);
    marks[FILE_NUMBER] = number;
    marks[FILE_SIZE] = ftello(self->events);
    return RN_OK;
}

static bool copy_line(tensorboard *self, ssize_t length)
{
    json_t *record = json_loads(self->line, 0, NULL);
    const int64_t step = json_integer_value(json_object_get(record, "iter"));

    if (step > self->marks[STEP]) {
        self->marks[STEP] = step;
        self->marks[FILE_SIZE] = ftello(self->events);
        self->marks[METRICS_READ] = ftello(self->metrics) - length;
    }
    const bool written = write_scalars(self->events, step, record);

    json_decref(record);
    return written;
}

static rn_status catch_up(rn_hook *hook, const rn_step *step)
{
    tensorboard *self = rn_state(hook);
    ssize_t length;

    (void)step;
    if (!self->events)
        return RN_OK;
    clearerr(self->metrics);
    while ((length = getline(&self->line, &self->line_size, self->metrics)) > 0)
        if (!copy_line(self, length))
            return give_up(hook);
    return fflush(self->events) == 0 ? RN_OK : give_up(hook);
}

static rn_status before_save_checkpoint(rn_hook *hook, const rn_step *step)
{
    tensorboard *self = rn_state(hook);

    RN_TRY(catch_up(hook, step));
    return !self->events || fsync(fileno(self->events)) == 0 ? RN_OK : give_up(hook);
}

static void destroy(rn_hook *hook)
{
    tensorboard *self = rn_state(hook);

    if (self->metrics)
        fclose(self->metrics);
    if (self->events)
        fclose(self->events);
    free(self->line);
}

RN_HOOK(tensorboard, .summary = "Copy the logger's metrics into event files for TensorBoard.",
        .priority = "low", .ranks = RN_LEADING_RANK, .destroy = destroy, .before_run = before_run,
        .before_train = before_train, .after_train_iter = catch_up, .after_train = catch_up,
        .after_val = catch_up, .before_save_checkpoint = before_save_checkpoint,
        .tasks = RN_ANY_TASK);
