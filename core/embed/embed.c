/* <runner/runner.h> */
#include "core/run/ranking.h"
#include "core/run/step.h"

#include <runner/private/hub.h>

#include <inttypes.h>
#include <locale.h>
#include <pthread.h>
#include <stdlib.h>

struct rn_classifier {
    run *run;
    pthread_mutex_t model_lock;
};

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
    if (!self->run->info.classes)
        return refuse("%s has no head, and so no classes", job->weights);
    step step = step_for(self->run, RN_TEST);

    EACH(hook, self->run->hooks.all)
        if (hook->calls->before_test_iter &&
            self->run->store.calls->is_model_hook(&self->run->store, hook->handle.name))
            return refuse("hook '%s' is part of the model and acts on whole batches, which only "
                          "`runner predict` gives it",
                          hook->handle.name);
    TRY(load_model(self->run));
    TRY(fire(&step, BEFORE_TEST));
    return fire(&step, BEFORE_TEST_EPOCH);
}

rn_status rn_classifier_open(const char *model, const char *const *overrides,
                             rn_classifier **opened)
{
    const job job = {
        .kind = RN_JOB_PREDICT, .weights = model, .config.overrides = until_null(overrides)};
    rn_classifier *self = calloc(1, sizeof *self);

    *opened = NULL;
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

/* `pixels` is NULL for the file that has this name. */
static rn_status classify_in(pool *scratch, rn_classifier *self, const char *name,
                             const rn_pixels *pixels, rn_prediction *top, int64_t count)
{
    run *run = self->run;
    const rn_source *source = &run->source;
    rn_tensor input = input_like(source, standard_spec(source, 1)), logits, fetched;

    NEED(input.data = NEW(scratch, tensor_bytes(&input), char));
    TRY(pixels ? source->calls->load_pixels(source, pixels, input.data)
               : source->calls->load_file(source, name, input.data));
    if (count < 1 || count > source->classes.count)
        return refuse("expected a count from 1 to the %" PRId64 " classes", source->classes.count);
    pthread_mutex_lock(&self->model_lock);
    rn_status status = network_forward(&run->network, &input, evaluation_pass, &logits);

    if (status == RN_OK)
        status = fetch_tensor(&run->network.backend, scratch, &logits, &fetched);
    pthread_mutex_unlock(&self->model_lock);
    TRY(status);
    double *log_scores = NEW(scratch, source->classes.count, double);

    NEED(log_scores);
    run->network.calls->log_scores(&run->network.model, fetched.data, log_scores);
    TRY_IN(rank_classes(log_scores, &run->info, top, count), "%s", name);
    return RN_OK;
}

static rn_status classify(rn_classifier *self, const char *name, const rn_pixels *pixels,
                          rn_prediction *top, int64_t count)
{
    pool scratch = {0};
    const rn_status status = classify_in(&scratch, self, name, pixels, top, count);

    pool_free(&scratch);
    return status;
}

rn_status rn_classify_pixels(rn_classifier *self, const rn_pixels *pixels, rn_prediction *top,
                             int64_t count)
{
    return classify(self, "the pixels", pixels, top, count);
}

rn_status rn_classify_file(rn_classifier *self, const char *path, rn_prediction *top, int64_t count)
{
    return classify(self, path, NULL, top, count);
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
