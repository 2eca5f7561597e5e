/* Appends a line to trace.txt at every hook point, or for every training batch. */
#include <runner/hook.h>

#include <inttypes.h>
#include <stdio.h>

enum { POINTS, BATCHES };

typedef struct {
    int32_t show;
    bool named;
    rn_texts notes;
} trace;

static const rn_option options[] = {
    RN_CHOICE(trace, show, "points", "What to write.", .choices = "points, batches"),
    RN_BOOL(trace, named, "no", "Start each line with the hook's name."),
    RN_TEXTS(trace, notes, "", "Unused; for tests of the config."),
    RN_DEPRECATED(verbose, "it always is"),
    RN_RENAMED(what, show),
    RN_OPTIONS_END,
};

static rn_status note(rn_hook *hook, const rn_step *step, const char *point, bool starts_batch)
{
    const trace *self = rn_state(hook);
    FILE *file = fopen("trace.txt", "a");

    if (!file)
        return rn_fail(hook, "cannot open trace.txt");
    if (self->show == POINTS)
        fprintf(file, "%s%s%s %" PRId64 " %" PRId64 "\n", self->named ? hook->name : "",
                self->named ? " " : "", point, step->epoch, step->iter);
    else if (starts_batch) {
        fprintf(file, "%.9g %" PRId64 "x%" PRId64, step->lr, step->count, step->batch->shape[2]);
        for (int64_t i = 0; i < step->count; i++)
            fprintf(file, " %" PRId64, step->samples[i]);
        fputc('\n', file);
    }
    fclose(file);
    return RN_OK;
}

/* clang-format off */
#define EACH_POINT(X) \
    X(before_run) X(after_load_checkpoint) X(before_train) X(before_train_epoch) \
    X(before_train_iter) X(after_backward) X(after_train_iter) X(after_train_epoch) X(after_train) \
    X(before_val) X(before_val_epoch) X(before_val_iter) X(after_val_iter) X(after_val_epoch) \
    X(after_val) X(before_test) X(before_test_epoch) X(before_test_iter) X(after_test_iter) \
    X(after_test_epoch) X(after_test) X(before_save_checkpoint) X(after_save_checkpoint) X(after_run)
/* clang-format on */

#define DEFINE(point) \
    static rn_status point(rn_hook *hook, const rn_step *step) \
    { \
        return note(hook, step, #point, step->phase == RN_TRAIN && step->count && !step->loss); \
    }
#define SUBSCRIBE(point) .point = (point),

EACH_POINT(DEFINE)

RN_HOOK(trace, .summary = "Trace the run.", .options = options, EACH_POINT(SUBSCRIBE));
