/* <runner/runner.h>: from samples to answers. A single sample is a batch of one. */
#include "core/embed/classifier.h"

#include "core/run/ranking.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

struct rn_answer {
    rn_prediction *top;
    int64_t count, given;
    float *features;
    int64_t feature_count;
    json_t *fields;
    char *fields_text;
    pool memory;
};

/* What one call asks for. */
typedef struct question {
    rn_classifier *classifier;
    const char *const *paths; /* or else */
    const rn_pixels *pixels;
    int64_t count;
    int64_t ranks; /* so many classes of each answer are put in order */
    rn_answer **answers;

    rn_status status; /* of the first sample that has failed */
    int64_t failed;
    char reason[REASON_SIZE];
} question;

/* Those samples of a question that go through the model together. */
typedef struct load {
    batch batch;
    int64_t *positions; /* in the question */
    pool memory;
} load;

static const char *name_of(const question *self, int64_t position)
{
    return self->paths ? self->paths[position] : "the pixels";
}

/* Takes back the answer of a sample that has failed. */
static void settle(question *self, int64_t position, rn_status status)
{
    if (status == RN_OK)
        return;
    rn_answer_free(self->answers[position]);
    self->answers[position] = NULL;
    if (self->status != RN_OK && self->failed < position)
        return;
    self->status = status;
    self->failed = position;
    snprintf(self->reason, sizeof self->reason, "%s", reason());
}

/* Without the lock, so that threads decode side by side. */
static rn_status load_samples(question *self, int64_t first, int64_t count, load *load)
{
    const run *run = self->classifier->run;
    const rn_source *source = &run->source;
    batch *batch = &load->batch;

    batch->input = input_like(source, standard_spec(source, count));
    batch->view_stride = tensor_bytes(&batch->input);
    NEED((batch->input.data =
              pool_alloc(&load->memory, (size_t)run->info.views, batch->view_stride)) &&
         (batch->samples = NEW(&load->memory, count, int64_t)) &&
         (batch->labels = NEW(&load->memory, count, int32_t)) &&
         (load->positions = NEW(&load->memory, count, int64_t)));
    for (int64_t at = first; at < first + count; at++) {
        const rn_sample_request request = {.shape = source->shape,
                                           .views = run->views.count ? run->views.items : NULL,
                                           .view_count = run->info.views,
                                           .input = rn_slice(&batch->input, batch->count, 1).data,
                                           .view_stride = batch->view_stride};
        const rn_status status = source->calls->load_given(
            source, name_of(self, at), self->paths ? NULL : &self->pixels[at], &request);

        settle(self, at, status);
        if (status == RN_OK)
            load->positions[batch->count++] = at;
    }
    batch->input.shape[0] = batch->count;
    return RN_OK;
}

static rn_status keep_extras(rn_answer *self, const step *step, int64_t row)
{
    self->fields = json_incref(json_array_get(step->fields, (size_t)row));
    NEED(!self->fields || (self->fields_text = json_dumps(self->fields, 0)));
    if (!step->features.data)
        return RN_OK;
    self->feature_count = step->features.shape[1];
    NEED(self->features = NEW(&self->memory, self->feature_count, float));
    memcpy(self->features, rn_slice(&step->features, row, 1).data,
           (size_t)self->feature_count * sizeof(float));
    return RN_OK;
}

static rn_status make_answer(question *self, int64_t position, const step *step,
                             const rn_tensor *logits, int64_t row)
{
    run *run = step->run;
    rn_answer *answer = self->answers[position] = calloc(1, sizeof *answer);

    NEED(answer && (answer->top = NEW(&answer->memory, self->ranks, rn_prediction)));
    TRY(keep_extras(answer, step, row));
    if (!self->ranks)
        return RN_OK;
    answer->count = self->ranks;
    run->network.calls->log_scores(&run->network.model, rn_slice(logits, row, 1).data,
                                   run->holdings.log_scores);
    TRY_IN(rank_classes(run->holdings.log_scores, &run->info, answer->top, answer->count), "%s",
           name_of(self, position));
    answer->given = count_given(&run->info, answer->top, answer->count);
    return RN_OK;
}

static rn_status run_model(question *self, const load *load)
{
    run *run = self->classifier->run;
    rn_tensor logits;
    step step;

    pthread_mutex_lock(&self->classifier->model_lock);
    rn_status status = answer_loaded(run, &load->batch, &step);

    if (status == RN_OK)
        status = fetch_tensor(&run->network.backend, &step.memory, &step.logits, &logits);
    for (int64_t row = 0; status == RN_OK && row < load->batch.count; row++)
        settle(self, load->positions[row],
               make_answer(self, load->positions[row], &step, &logits, row));
    end_batch(&step);
    pthread_mutex_unlock(&self->classifier->model_lock);
    return status;
}

static rn_status answer_question(question *self)
{
    const int64_t size = eval_batch(self->classifier->run);

    if (self->count < 0)
        return refuse("expected a count of 0 or more");
    for (int64_t i = 0; i < self->count; i++)
        self->answers[i] = NULL;
    for (int64_t first = 0; first < self->count; first += size) {
        load load = {0};
        rn_status status = load_samples(self, first, MIN(size, self->count - first), &load);

        if (status == RN_OK && load.batch.count)
            status = run_model(self, &load);
        settle(self, load.batch.count ? load.positions[0] : first, status);
        pool_free(&load.memory);
    }
    if (self->status != RN_OK)
        explain("%s", self->reason);
    return self->status;
}

/* ---- Asking ---- */

rn_status rn_answer_file_batch(rn_classifier *self, const char *const *paths, int64_t count,
                               rn_answer **answers)
{
    return answer_question(
        &(question){self, paths, NULL, count, rn_classifier_classes(self), .answers = answers});
}

rn_status rn_answer_pixels_batch(rn_classifier *self, const rn_pixels *pixels, int64_t count,
                                 rn_answer **answers)
{
    return answer_question(
        &(question){self, NULL, pixels, count, rn_classifier_classes(self), .answers = answers});
}

rn_status rn_answer_file(rn_classifier *self, const char *path, rn_answer **answer)
{
    return rn_answer_file_batch(self, &path, 1, answer);
}

rn_status rn_answer_pixels(rn_classifier *self, const rn_pixels *pixels, rn_answer **answer)
{
    return rn_answer_pixels_batch(self, pixels, 1, answer);
}

static rn_status classify(rn_classifier *self, const char *const *path, const rn_pixels *pixels,
                          rn_prediction *top, int64_t count)
{
    const int64_t classes = rn_classifier_classes(self);
    const bool is_in_range = count >= 1 && count <= classes;
    rn_answer *answer;

    if (rn_classifier_task(self) != RN_SINGLE_LABEL)
        return refuse("a model of data.task = %s names no single class; call rn_answer_file or "
                      "rn_answer_pixels",
                      task_name(&self->run->info));
    /* A fault in the sample comes before one in the count. */
    TRY(answer_question(
        &(question){self, path, pixels, 1, is_in_range ? count : 0, .answers = &answer}));
    if (is_in_range)
        memcpy(top, answer->top, (size_t)count * sizeof *top);
    rn_answer_free(answer);
    return is_in_range ? RN_OK
                       : refuse("expected a count from 1 to the %" PRId64 " classes", classes);
}

rn_status rn_classify_file(rn_classifier *self, const char *path, rn_prediction *top, int64_t count)
{
    return classify(self, &path, NULL, top, count);
}

rn_status rn_classify_pixels(rn_classifier *self, const rn_pixels *pixels, rn_prediction *top,
                             int64_t count)
{
    return classify(self, NULL, pixels, top, count);
}

/* ---- Reading an answer ---- */

void rn_answer_free(rn_answer *self)
{
    if (!self)
        return;
    json_decref(self->fields);
    free(self->fields_text);
    pool_free(&self->memory);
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

const float *rn_answer_features(const rn_answer *self, int64_t *count)
{
    *count = self->feature_count;
    return self->features;
}
