#include "core/cli/plugin/check/check.h"

#include "core/base/files.h"

#include <runner/runner.h>

enum { SAMPLES = TRIAL_SAMPLES, SIDE = TRIAL_SIDE, CLASSES = TRIAL_CLASSES };

static const char usual_backbone[] = "conv1 = conv out=4 kernel=3 pad=1\n"
                                     "bn1 = batchnorm\n"
                                     "relu1 = relu\n"
                                     "pool = avgpool\n";

#define CONFIG_FORMAT \
    "[data]\ntrain = images\nval = images\nflip = yes\n" \
    "[model.backbone]\n%s" \
    "[model.cls_head]\nflat = flatten\nfc = linear out=classes\n" \
    "[train]\nepochs = 4\nbatch = 8\n" \
    "[run]\nthreads = 1\n"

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

rn_status prepare_trial(pool *pool, const char *folder, const char *backbone)
{
    const char *images = absolute_path(pool, folder, "images");
    const char *labels = absolute_path(pool, folder, "labels");
    const char *config = absolute_path(pool, folder, "trial.ini");
    const char *config_text =
        pool_format(pool, CONFIG_FORMAT, backbone ? backbone : usual_backbone);

    NEED(images && labels && config && config_text);
    TRY(write_atomically(images, write_images, NULL));
    TRY(write_atomically(labels, write_labels, NULL));
    return write_text_atomically(config, config_text);
}

typedef struct {
    char unused;
} trial_watcher;

static atomic_int interrupt;
static int64_t interrupt_after;
static json_t *points_reached;

static rn_status watch_point(rn_hook *hook, const rn_step *step)
{
    const char *point = current_activity()->point;

    (void)hook;
    json_object_set_new(points_reached, point, json_true());
    if (same(point, point_names[AFTER_TRAIN_ITER]))
        interrupt = step->iter + 1 == interrupt_after;
    return RN_OK;
}

static const rn_hook_descriptor *watcher_of_all_points(void)
{
    static rn_hook_descriptor watcher =
        RN_OWN_HOOK(trial_watcher, .priority = "normal", .tasks = RN_ANY_TASK);
    rn_callback *const callback = watch_point;

    for (point point = 0; point < POINT_COUNT; point++)
        memcpy((char *)&watcher + offsetof(rn_hook_descriptor, before_run) +
                   point * sizeof callback,
               &callback, sizeof callback);
    return &watcher;
}

static bool has_pure_plans(const run *run)
{
    const timeline *timeline = &run->timeline;
    const rn_step_plan first = plan_at(timeline, (rn_cursor){0});

    for (rn_cursor at = {0}; at.iter < run->info.iters; at = cursor_after(timeline, at)) {
        const rn_step_plan again = plan_at(timeline, (rn_cursor){0});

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
    TRY(run->job.kind == RN_JOB_TRAIN ? run_training(run) : run_test(run));
    EACH(scalar, run->scalars.list)
        if ((*scalar)->iter >= 0 && (*scalar)->better != RN_TIMING) {
            char key[256];

            snprintf(key, sizeof key, "%d/%s", (*scalar)->phase, (*scalar)->name);
            json_object_set_new(scalars, key, json_value((*scalar)->value));
        }
    return RN_OK;
}

static json_t *names_of_hooks(const run *run)
{
    json_t *names = json_array();

    EACH(hook, run->hooks.all)
        json_array_append_new(names, json_string(hook->calls->name));
    return names;
}

json_t *run_trial(void *context)
{
    static surroundings before, after;
    trial *self = context;
    json_t *scalars = json_object();
    run *run;

    interrupt_after = self->interrupt_after;
    points_reached = json_object();
    self->job.interrupt = &interrupt;
    self->job.config.own_hooks = (const rn_hook_descriptor *const[]){watcher_of_all_points(), NULL};
    look_around(&before);
    rn_status status = run_open(&run, &self->job);

    if (status == RN_OK)
        status = do_job(run, scalars);
    json_t *result = status == RN_OK || status == RN_INTERRUPTED
                         ? json_pack("{so so}", "scalars", scalars, "points", points_reached)
                         : json_pack("{so}", "error", json_text(reason()));

    if (status == RN_OK)
        json_object_set_new(result, "hooks", names_of_hooks(run));
    /* Compute threads and a GPU driver's stay for the next job, and cannot be told from a plugin's.
     */
    if (run && (run->network.backend.threads > 1 || run->network.backend.keeps_threads))
        before.threads = SIZE_MAX;
    run_close(run);
    look_around(&after);
    json_object_set_new(result, "rule", json_string(broken_rule(&before, &after)));
    return result;
}
