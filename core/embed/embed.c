/* <runner/runner.h>: opening a classifier, and training. */
#include "core/embed/classifier.h"

#include <runner/private/hub.h>

#include <locale.h>
#include <stdlib.h>

static locale_t own_locale;

static void make_own_locale(void)
{
    own_locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
}

/* The program's locale may write 0.5 as 0,5. Returns the one to put back. */
static locale_t use_own_locale(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, make_own_locale);
    return uselocale(own_locale);
}

static rn_texts until_null(const char *const *texts)
{
    rn_texts list = {texts, 0};

    while (texts && texts[list.count])
        list.count++;
    return list;
}

const char *rn_version(void)
{
    return RN_PLUGIN_VERSION;
}

const char *rn_last_error(void)
{
    return reason();
}

static rn_status open_run(rn_classifier *self, const job *job)
{
    if (job->weights && after_prefix(job->weights, RN_HUB_SCHEME))
        return refuse("opening a model never uses the network; put %s in a folder", job->weights);
    TRY(run_open(&self->run, job));
    rn_run_info *info = &self->run->info;

    if (!info->classes && !job->wants_features)
        return refuse("%s has no head, and so no classes", job->weights);
    info->samples[RN_TEST] = 1; /* to hooks, each is sample 0 of a set of one */
    TRY(start_answering(self->run));
    info->views = MAX(1, self->run->views.count);
    return RN_OK;
}

rn_status rn_classifier_open_with(const char *model, const char *const *overrides, uint32_t flags,
                                  rn_classifier **opened)
{
    const job job = {.kind = RN_JOB_PREDICT,
                     .weights = model,
                     .config.overrides = until_null(overrides),
                     .tta = flags == RN_WITH_TTA,
                     .no_views = "RN_WITH_TTA has no views: the model's [hook.tta] gives none, so "
                                 "add an override such as hook.tta.flip=yes",
                     .wants_features = flags == RN_WITH_FEATURES};

    *opened = NULL;
    if (flags && !job.tta && !job.wants_features)
        return refuse("expected RN_WITH_TTA, RN_WITH_FEATURES or 0; the two do not go together");
    rn_classifier *self = calloc(1, sizeof *self);

    NEED(self);
    pthread_mutex_init(&self->model_lock, NULL);
    const locale_t theirs = use_own_locale();
    const rn_status status = open_run(self, &job);

    uselocale(theirs);
    if (status == RN_OK)
        *opened = self;
    else
        rn_classifier_close(self);
    return status;
}

rn_status rn_classifier_open(const char *model, const char *const *overrides,
                             rn_classifier **opened)
{
    return rn_classifier_open_with(model, overrides, 0, opened);
}

void rn_classifier_close(rn_classifier *self)
{
    if (!self)
        return;
    run_close(self->run);
    pthread_mutex_destroy(&self->model_lock);
    free(self);
}

int64_t rn_classifier_classes(const rn_classifier *self)
{
    return self->run->source.classes.count;
}

int32_t rn_classifier_task(const rn_classifier *self)
{
    return (int32_t)self->run->info.task;
}

rn_status rn_train(const rn_training *theirs)
{
    rn_training given = {0};
    run *run;

    if (!adopt_struct(&given, sizeof given, theirs, theirs->size))
        return refuse("rn_training sets a field that librunner %s lacks", rn_version());
    if (!given.config)
        return refuse("rn_training needs its size and a config");
    const job job = {.kind = RN_JOB_TRAIN,
                     .resume = given.resume,
                     .config = {.path = given.config,
                                .overrides = until_null(given.overrides),
                                .own_hooks = given.hooks,
                                .listener = {given.on_message, given.context}}};
    const locale_t locale = use_own_locale();
    rn_status status = run_open(&run, &job);

    if (status == RN_OK)
        status = run_training(run);
    status = run_finish(run, status);
    run_close(run);
    uselocale(locale);
    return status;
}
