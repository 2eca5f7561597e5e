/* Shows progress, and writes log.txt and metrics.jsonl. */
#include "record.h"
#include "take_back.h"

#include <runner/folder.h>

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { MAX_WINDOW = 1000, MAX_SMOOTHED = 32, REDRAWS_A_SECOND = 10 };

/* The latest values of a scalar that is shown as their mean. */
typedef struct series {
    const rn_scalar *scalar;
    int64_t seen;
    double values[MAX_WINDOW];
} series;

typedef struct {
    int64_t interval, window;
    bool ignore_last;

    FILE *log, *metrics;
    char *early; /* until log.txt is open, `log` writes here */
    size_t early_size;
    bool is_open;
    int64_t validated;       /* the step of the latest validation in `metrics`, or -1 */
    const rn_tensor *losses; /* a ring on the device, which is only read when it is shown */
    int64_t losses_seen;
    series smoothed[MAX_SMOOTHED];
    int64_t last_redraw;
    record record;
} logger;

static const rn_option options[] = {
    RN_INT(logger, interval, "10", "Batches between lines.", .range = "[1, inf)"),
    RN_INT(logger, window, "10", "Losses, times and gradient norms are means over this many steps.",
           .range = "[1, 1000]"),
    RN_BOOL(logger, ignore_last, "yes", "No extra line for an epoch's last batch."),
    RN_OPTIONS_END,
};

static rn_status open_file(rn_hook *hook, const char *name, FILE **file)
{
    char path[PATH_MAX];

    snprintf(path, sizeof path, "%s/%s", hook->run->dir, name);
    *file = fopen(path, "a+e");
    return *file ? RN_OK : rn_fail(hook, "cannot open %s: %s", path, strerror(errno));
}

static rn_status cannot_write(rn_hook *hook)
{
    return rn_fail(hook, "cannot write %s/metrics.jsonl: %s", hook->run->dir, strerror(errno));
}

static rn_status create(rn_hook *hook)
{
    logger *self = rn_state(hook);

    self->validated = -1;
    if (hook->run->job == RN_JOB_TRAIN &&
        !(self->log = open_memstream(&self->early, &self->early_size)))
        return rn_fail(hook, "out of memory");
    return RN_OK;
}

static rn_status open_log(rn_hook *hook)
{
    logger *self = rn_state(hook);
    FILE *file;

    RN_TRY(open_file(hook, "log.txt", &file));
    if (fclose(self->log) == 0)
        fwrite(self->early, 1, self->early_size, file);
    fflush(self->log = file);
    self->is_open = true;
    return RN_OK;
}

/* A resume takes back lines, and the run may have started without this hook. */
static rn_status check_records_are_ours(rn_hook *hook)
{
    static const char usual[] = "{\"phase\": ";
    char path[PATH_MAX], start[sizeof usual] = "";

    snprintf(path, sizeof path, "%s/metrics.jsonl", hook->run->dir);
    FILE *file = fopen(path, "re");

    if (!file)
        return RN_OK;
    const size_t length = fread(start, 1, sizeof usual - 1, file);

    fclose(file);
    return strncmp(usual, start, strnlen(start, length)) == 0
               ? RN_OK
               : rn_refuse(hook, "%s is not a run's; move it away", path);
}

static rn_status before_run(rn_hook *hook, const rn_step *step)
{
    logger *self = rn_state(hook);
    const rn_tensor ring = rn_vector(NULL, RN_F32, self->window);
    char path[PATH_MAX];

    (void)step;
    if (!hook->run->dir)
        return RN_OK;
    RN_TRY(rn_run_folder(hook)->reserve(hook, "log.txt"));
    RN_TRY(rn_run_folder(hook)->reserve(hook, "metrics.jsonl"));
    RN_TRY(check_records_are_ours(hook));
    /* A run that has a log already should say there why a resume failed. */
    snprintf(path, sizeof path, "%s/log.txt", hook->run->dir);
    if (access(path, F_OK) == 0)
        RN_TRY(open_log(hook));
    RN_TRY(rn_new_tensor(hook, &ring, &self->losses));
    RN_TRY(rn_keep(hook, "losses", self->losses));
    RN_TRY(rn_keep_int(hook, "losses_seen", &self->losses_seen));
    return rn_keep_int(hook, "validated", &self->validated);
}

static rn_status after_load_checkpoint(rn_hook *hook, const rn_step *step)
{
    logger *self = rn_state(hook);
    const rn_tensor *losses = rn_saved(hook, "losses");

    if ((losses && rn_elements(losses) != self->window) || self->losses_seen < 0 ||
        self->losses_seen > step->iter)
        self->losses_seen = 0;
    return RN_OK;
}

static rn_status before_train(rn_hook *hook, const rn_step *step)
{
    logger *self = rn_state(hook);

    if (!self->is_open)
        RN_TRY(open_log(hook));
    RN_TRY(open_file(hook, "metrics.jsonl", &self->metrics));
    self->record.epoch = hook->run->epochs ? step->epoch + (step->index > 0) : 0;
    return take_back_records(fileno(self->metrics), step->iter, self->validated)
               ? RN_OK
               : cannot_write(hook);
}

static rn_status before_save_checkpoint(rn_hook *hook, const rn_step *step)
{
    const logger *self = rn_state(hook);

    (void)step;
    return fsync(fileno(self->metrics)) == 0 ? RN_OK : cannot_write(hook);
}

static void write_log(const logger *self, int32_t level, const char *text)
{
    const time_t now = time(NULL);
    struct tm local;
    char stamp[32];

    if (!self->log)
        return;
    strftime(stamp, sizeof stamp, "%F %T", localtime_r(&now, &local));
    fprintf(self->log, "%s %s%s\n", stamp,
            level == RN_ERROR     ? "error: "
            : level == RN_WARNING ? "warning: "
                                  : "",
            text);
    fflush(self->log);
}

static void on_message(rn_hook *hook, int32_t level, const char *text)
{
    write_log(rn_state(hook), level, text);
}

/* NULL for a scalar that is shown as it is. */
static series *series_of(logger *self, const rn_scalar *scalar)
{
    if (scalar->phase != RN_TRAIN ||
        !(strstr(scalar->name, "loss") || strstr(scalar->name, "time") ||
          strstr(scalar->name, "grad_norm")))
        return NULL;
    for (series *series = self->smoothed; series < self->smoothed + MAX_SMOOTHED; series++)
        if (!series->scalar || series->scalar == scalar) {
            series->scalar = scalar;
            return series;
        }
    return NULL;
}

static double mean_of(const series *series, int64_t window)
{
    const int64_t count = series->seen < window ? series->seen : window;
    double total = 0;

    for (int64_t i = 0; i < count; i++)
        total += series->values[i];
    return total / (double)count;
}

static rn_status add_training_fields(rn_hook *hook, const rn_step *step, record *record)
{
    const logger *self = rn_state(hook);
    series losses = {.seen = self->losses_seen};
    const rn_tensor values = rn_vector(losses.values, RN_F64, self->window);

    RN_TRY(rn_copy(hook, &values, self->losses));
    record->fields[record->count++] = (field){"lr", step->lr};
    record->fields[record->count++] = (field){"loss", mean_of(&losses, self->window)};
    return RN_OK;
}

/* Those are the logger's own, and no other hook's scalar takes their place. */
static bool is_training_field(const rn_scalar *scalar)
{
    return scalar->phase == RN_TRAIN &&
           (strcmp(scalar->name, "lr") == 0 || strcmp(scalar->name, "loss") == 0);
}

/* `within` is 1 inside a step, whose own batch the counters do not yet include. */
static rn_status gather(rn_hook *hook, const rn_step *step, int32_t phase, int within)
{
    logger *self = rn_state(hook);
    record *record = &self->record;
    const rn_scalar *scalar;

    record->phase = phase;
    record->iter = step->iter + (phase == RN_TRAIN);
    record->done = step->index + within;
    record->total = step->batches;
    record->count = 0;
    if (phase == RN_TRAIN)
        RN_TRY(add_training_fields(hook, step, record));
    for (int64_t i = 0; (scalar = rn_scalar_at(hook, i)); i++) {
        const series *series = series_of(self, scalar);
        const bool is_current = phase == RN_TRAIN ? scalar->iter >= 0 : scalar->iter == step->iter;

        if (scalar->phase == phase && is_current && !is_training_field(scalar) &&
            (within || strcmp(scalar->name, "eta") != 0))
            record->fields[record->count++] =
                (field){scalar->name,
                        series && series->seen ? mean_of(series, self->window) : scalar->value};
    }
    return RN_OK;
}

static bool redraw_is_due(logger *self)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    const int64_t last = self->last_redraw;

    self->last_redraw =
        now.tv_sec * REDRAWS_A_SECOND + now.tv_nsec / (1000000000 / REDRAWS_A_SECOND);
    return self->last_redraw != last;
}

static rn_status after_iter(rn_hook *hook, const rn_step *step)
{
    logger *self = rn_state(hook);
    const bool trains = step->phase == RN_TRAIN, is_last = step->index + 1 == step->batches;
    const bool logs =
        (step->index + 1) % self->interval == 0 ||
        (trains && is_last && (!self->ignore_last || step->batches <= self->interval));
    const bool draws = hook->run->columns && redraw_is_due(self);
    char line[LINE_SIZE];

    if (logs || draws)
        RN_TRY(gather(hook, step, step->phase, 1));
    if (logs) {
        format_line(&self->record, line);
        if (hook->run->columns)
            write_log(self, RN_INFO, line);
        else
            rn_log(hook, RN_INFO, "%s", line);
    }
    if (draws) {
        format_bar(&self->record, hook->run->columns, line);
        rn_log(hook, RN_PROGRESS, "%s", line);
    }
    return logs && trains && !write_json(&self->record, self->metrics) ? cannot_write(hook) : RN_OK;
}

static rn_status after_train_iter(rn_hook *hook, const rn_step *step)
{
    logger *self = rn_state(hook);
    const rn_tensor slot = rn_slice(self->losses, self->losses_seen++ % self->window, 1);
    const rn_scalar *scalar;

    RN_TRY(rn_copy(hook, &slot, step->loss));
    for (int64_t i = 0; (scalar = rn_scalar_at(hook, i)); i++) {
        series *series = scalar->iter == step->iter ? series_of(self, scalar) : NULL;

        if (series)
            series->values[series->seen++ % self->window] = scalar->value;
    }
    return after_iter(hook, step);
}

static rn_status summarize(rn_hook *hook, const rn_step *step)
{
    logger *self = rn_state(hook);
    char line[LINE_SIZE];

    RN_TRY(gather(hook, step, step->phase == RN_TRAIN ? RN_TRAIN_EPOCH : step->phase, 0));
    if (!self->record.count)
        return RN_OK;
    format_line(&self->record, line);
    rn_log(hook, RN_INFO, "%s", line);
    /* A run by iterations ends its one epoch after its last save, too late to be sure of. */
    if (!self->metrics || (step->phase == RN_TRAIN && !hook->run->epochs))
        return RN_OK;
    if (step->phase == RN_VAL)
        self->validated = step->iter;
    return write_json(&self->record, self->metrics) ? RN_OK : cannot_write(hook);
}

/* A validation belongs to the epoch in which the step before it was made. */
static rn_status before_train_epoch(rn_hook *hook, const rn_step *step)
{
    ((logger *)rn_state(hook))->record.epoch = hook->run->epochs ? step->epoch + 1 : 0;
    return RN_OK;
}

static void destroy(rn_hook *hook)
{
    const logger *self = rn_state(hook);

    if (self->log)
        fclose(self->log);
    if (self->metrics)
        fclose(self->metrics);
    free(self->early);
}

RN_HOOK(logger, .summary = "Show progress; write log.txt and metrics.jsonl.", .options = options,
        .priority = "below_normal", .ranks = RN_LEADING_RANK, .create = create, .destroy = destroy,
        .on_message = on_message, .before_run = before_run,
        .after_load_checkpoint = after_load_checkpoint, .before_train = before_train,
        .before_train_epoch = before_train_epoch, .after_train_iter = after_train_iter,
        .after_train_epoch = summarize, .after_val_iter = after_iter, .after_val = summarize,
        .after_test_iter = after_iter, .after_test = summarize,
        .before_save_checkpoint = before_save_checkpoint, .tasks = RN_ANY_TASK);
