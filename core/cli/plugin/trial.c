#include "core/cli/plugin/plugin.h"

#include "core/base/files.h"

#include <runner/runner.h>

#include <locale.h>
#include <signal.h>
#include <unistd.h>

enum { SAMPLES = 48, SIDE = 12, CLASSES = 3 };

static const char config_text[] = "[data]\n"
                                  "train = images\n"
                                  "val = images\n"
                                  "flip = yes\n"
                                  "[model.backbone]\n"
                                  "conv1 = conv out=4 kernel=3 pad=1\n"
                                  "bn1 = batchnorm\n"
                                  "relu1 = relu\n"
                                  "pool = avgpool\n"
                                  "[model.cls_head]\n"
                                  "flat = flatten\n"
                                  "fc = linear out=classes\n"
                                  "[train]\n"
                                  "epochs = 4\n"
                                  "batch = 8\n"
                                  "[run]\n"
                                  "threads = 1\n";

static rn_status write_images(FILE *file, const void *unused)
{
    static const uint8_t header[] = {0, 0, 8, 3, 0, 0, 0, SAMPLES, 0, 0, 0, SIDE, 0, 0, 0, SIDE};
    rn_random random = rn_random_for(0, "trial", 0, 0);

    (void)unused;
    fwrite(header, 1, sizeof header, file);
    for (int i = 0; i < SAMPLES * SIDE * SIDE; i++)
        fputc(i / (SIDE * SIDE) % CLASSES * 40 + (int)rn_below(&random, 128), file);
    return RN_OK;
}

static rn_status write_labels(FILE *file, const void *unused)
{
    static const uint8_t header[] = {0, 0, 8, 1, 0, 0, 0, SAMPLES};

    (void)unused;
    fwrite(header, 1, sizeof header, file);
    for (int i = 0; i < SAMPLES; i++)
        fputc(i % CLASSES, file);
    return RN_OK;
}

rn_status prepare_trial(pool *pool, const char *folder)
{
    const char *images = absolute_path(pool, folder, "images");
    const char *labels = absolute_path(pool, folder, "labels");
    const char *config = absolute_path(pool, folder, "trial.ini");

    NEED(images && labels && config);
    TRY(write_atomically(images, write_images, NULL));
    TRY(write_atomically(labels, write_labels, NULL));
    return write_text_atomically(config, config_text);
}

/* What a plugin must leave as it found it. */
typedef struct surroundings {
    char folder[PATH_MAX], locale[512];
    struct sigaction actions[SIGSYS];
    size_t threads;
} surroundings;

static void look_around(surroundings *seen)
{
    name_list threads = {0};
    pool scratch = {0};

    if (!getcwd(seen->folder, sizeof seen->folder))
        seen->folder[0] = '\0';
    snprintf(seen->locale, sizeof seen->locale, "%s", setlocale(LC_ALL, NULL));
    for (int number = 1; number < SIGSYS; number++)
        sigaction(number, NULL, &seen->actions[number]);
    usleep(20000); /* a thread lingers in /proc for a moment after it is joined */
    list_folder(&scratch, "/proc/self/task", &threads);
    seen->threads = threads.count;
    pool_free(&scratch);
}

static const char *broken_rule(const surroundings *before, const surroundings *after)
{
    for (int number = 1; number < SIGSYS; number++)
        if (before->actions[number].sa_handler != after->actions[number].sa_handler)
            return "it changed a signal handler";
    return !same(before->folder, after->folder)   ? "it changed the working directory"
           : !same(before->locale, after->locale) ? "it changed the locale"
           : after->threads > before->threads     ? "it left a thread running after destroy"
                                                  : NULL;
}

typedef struct {
    char unused;
} interrupter;

static atomic_int interrupt;
static int64_t interrupt_after;

static rn_status count_steps(rn_hook *hook, const rn_step *step)
{
    (void)hook;
    interrupt = step->iter + 1 == interrupt_after;
    return RN_OK;
}

static bool has_pure_plans(const run *run)
{
    const timeline *timeline = &run->timeline;
    const rn_step_plan first = plan_at(timeline, (cursor){0});

    for (cursor at = {0}; at.iter < run->info.iters; at = cursor_after(timeline, at)) {
        const rn_step_plan again = plan_at(timeline, (cursor){0});

        if (again.batch != first.batch || again.height != first.height ||
            again.width != first.width || again.lr_factor != first.lr_factor)
            return false;
    }
    return true;
}

static rn_status do_job(run *run, json_t *scalars)
{
    if (run->job.kind == RN_JOB_PLAN)
        return has_pure_plans(run) ? RN_OK : fail("plan_step gave two answers for one step");
    TRY(run->job.kind == RN_JOB_TEST ? run_test(run) : run_training(run));
    EACH(scalar, run->scalars)
        if ((*scalar)->iter >= 0 && (*scalar)->better != RN_TIMING) {
            char key[256];

            snprintf(key, sizeof key, "%d/%s", (*scalar)->phase, (*scalar)->name);
            json_object_set_new(scalars, key, json_value((*scalar)->value));
        }
    return RN_OK;
}

json_t *run_trial(void *context)
{
    static const rn_hook_descriptor own = RN_OWN_HOOK(interrupter, .after_train_iter = count_steps);
    static surroundings before, after;
    trial *self = context;
    json_t *scalars = json_object();
    run *run;

    interrupt_after = self->interrupt_after;
    self->job.interrupt = &interrupt;
    self->job.config.own_hooks = (const rn_hook_descriptor *const[]){&own, NULL};
    look_around(&before);
    rn_status status = run_open(&run, &self->job);

    if (status == RN_OK)
        status = do_job(run, scalars);
    json_t *result = status == RN_OK || status == RN_INTERRUPTED
                         ? json_pack("{so}", "scalars", scalars)
                         : json_pack("{so}", "error", json_text(reason()));

    /* Compute threads stay for the next job, and cannot be told from a plugin's. */
    if (run && run->network.backend.threads > 1)
        before.threads = SIZE_MAX;
    run_close(run);
    look_around(&after);
    json_object_set_new(result, "rule", json_string(broken_rule(&before, &after)));
    return result;
}
