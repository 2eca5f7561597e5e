/* <runner/runner.h> */
#include "core/run/ranking.h"
#include "core/run/step.h"

#include <runner/private/hub.h>

#include <inttypes.h>
#include <locale.h>
#include <math.h>
#include <pthread.h>
#include <stdlib.h>

struct rn_classifier {
    run *run;
    pthread_mutex_t model_lock;
};

struct rn_answer {
    pool memory;
    rn_prediction *top;
    int64_t count, given;
    json_t *fields;
    char *fields_text;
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
    return start_answering(self->run);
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

int32_t rn_classifier_task(const rn_classifier *self)
{
    return (int32_t)self->run->info.task;
}

/* With the model's lock held. */
static rn_status run_model(run *run, const rn_tensor *input, rn_answer *answer, double *log_scores)
{
    rn_tensor logits;
    step step;
    rn_status status = answer_batch(run, input, &step);

    if (status == RN_OK)
        status = fetch_tensor(&run->network.backend, &step.memory, &step.logits, &logits);
    if (status == RN_OK)
        run->network.calls->log_scores(&run->network.model, logits.data, log_scores);
    answer->fields = json_incref(json_array_get(step.fields, 0));
    end_batch(&step);
    return status;
}

/* `pixels` is NULL for the file that has this name. The answer says how many classes it takes. */
static rn_status fill_answer(rn_classifier *self, const char *name, const rn_pixels *pixels,
                             rn_answer *answer)
{
    run *run = self->run;
    const rn_source *source = &run->source;
    rn_tensor input = input_like(source, standard_spec(source, 1));
    double *log_scores = NEW(&answer->memory, source->classes.count, double);

    NEED(log_scores && (input.data = NEW(&answer->memory, tensor_bytes(&input), char)));
    TRY(pixels ? source->calls->load_pixels(source, pixels, input.data)
               : source->calls->load_file(source, name, input.data));
    if (answer->count < 1 || answer->count > source->classes.count)
        return refuse("expected a count from 1 to the %" PRId64 " classes", source->classes.count);
    pthread_mutex_lock(&self->model_lock);
    const rn_status status = run_model(run, &input, answer, log_scores);

    pthread_mutex_unlock(&self->model_lock);
    TRY(status);
    TRY_IN(rank_classes(log_scores, &run->info, answer->top, answer->count), "%s", name);
    answer->given = count_given(&run->info, answer->top, answer->count);
    return RN_OK;
}

static rn_status classify(rn_classifier *self, const char *name, const rn_pixels *pixels,
                          rn_prediction *top, int64_t count)
{
    rn_answer answer = {.top = top, .count = count};

    if (rn_classifier_task(self) != RN_SINGLE_LABEL)
        return refuse("a model of data.task = %s names no single class; call rn_answer_file or "
                      "rn_answer_pixels",
                      task_name(&self->run->info));
    const rn_status status = fill_answer(self, name, pixels, &answer);

    json_decref(answer.fields);
    pool_free(&answer.memory);
    return status;
}

static rn_status make_answer(rn_classifier *self, const char *name, const rn_pixels *pixels,
                             rn_answer **made)
{
    const int64_t classes = rn_classifier_classes(self);
    rn_answer *answer = calloc(1, sizeof *answer + (size_t)classes * sizeof(rn_prediction));

    *made = NULL;
    NEED(answer);
    *answer = (rn_answer){.top = (rn_prediction *)(answer + 1), .count = classes};
    rn_status status = fill_answer(self, name, pixels, answer);

    pool_free(&answer->memory);
    if (status == RN_OK && answer->fields && !(answer->fields_text = json_dumps(answer->fields, 0)))
        status = fail("out of memory");
    if (status == RN_OK)
        *made = answer;
    else
        rn_answer_free(answer);
    return status;
}

rn_status rn_answer_file(rn_classifier *self, const char *path, rn_answer **answer)
{
    return make_answer(self, path, NULL, answer);
}

rn_status rn_answer_pixels(rn_classifier *self, const rn_pixels *pixels, rn_answer **answer)
{
    return make_answer(self, "the pixels", pixels, answer);
}

void rn_answer_free(rn_answer *self)
{
    if (!self)
        return;
    json_decref(self->fields);
    free(self->fields_text);
    free(self);
}

const rn_prediction *rn_answer_class(const rn_answer *self, int64_t rank)
{
    return rank >= 0 && rank < self->count ? &self->top[rank] : NULL;
}

int64_t rn_answer_count(const rn_answer *self)
{
    return self->given;
}

double rn_answer_number(const rn_answer *self, const char *field)
{
    const json_t *value = json_object_get(self->fields, field);

    return json_is_boolean(value)  ? json_is_true(value)
           : json_is_number(value) ? json_number_value(value)
                                   : NAN;
}

const char *rn_answer_fields(const rn_answer *self)
{
    return self->fields_text ? self->fields_text : "{}";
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
