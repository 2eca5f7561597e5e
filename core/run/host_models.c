/* <runner/models.h>. A second model is a job of its own that predicts. */
#include "core/run/host.h"

#include "core/base/files.h"

#include <runner/private/extent.h>

enum { MAX_NESTING = 4 };

typedef struct other_model {
    rn_other_model public; /* first, for the host's functions to find the rest */
    run *run;
    rn_other_answers answers;
    pool memory; /* theirs */
    uint64_t fingerprint, saved_fingerprint;
} other_model;

static rn_status open_job(run *parent, const char *path, other_model *self)
{
    pool *pool = &parent->config.pool;
    const registry *registry = &parent->config.registry;
    const char **overrides = NEW(pool, 3, const char *);
    name_list folders = {0};

    NEED(overrides && (path = pool_format(pool, "%s", path)));
    NEED((overrides[0] = pool_format(pool, "run.backend=%s", parent->config.run.backend)) &&
         (overrides[1] = pool_format(pool, "run.threads=%d", parent->network.backend.threads)));
    overrides[2] = "data.resize=stretch"; /* the batch has been cropped already */
    EACH(folder, registry->given)
        APPEND(pool, folders, *folder);
    EACH(folder, registry->configured)
        if (is_folder(*folder))
            APPEND(pool, folders, *folder);
    const job job = {.kind = RN_JOB_PREDICT,
                     .weights = path,
                     .owner = parent,
                     .wants_features = true,
                     .config = {.overrides = {overrides, 3},
                                .plugin_dirs = texts_of(folders),
                                .listener = parent->config.listener}};

    TRY(run_open(&self->run, &job));
    self->public = (rn_other_model){sizeof self->public, &self->run->info};
    return start_answering(self->run);
}

static rn_status keep_fingerprint(rn_hook *hook, other_model *self, int number)
{
    const rn_tensor kept = rn_vector(&self->saved_fingerprint, RN_I64, 1);
    const char *name = pool_format(&run_of(hook)->config.pool, "other model %d", number);
    rn_tensor values;

    NEED(name);
    EACH(weight, self->run->network.weights) {
        TRY(fetch_tensor(&self->run->network.backend, &self->memory, weight->public.value,
                         &values));
        for (size_t i = 0; i < tensor_bytes(&values) / sizeof(uint32_t); i += 16)
            self->fingerprint = rn_scramble(self->fingerprint + ((uint32_t *)values.data)[i]);
        pool_free(&self->memory);
    }
    self->saved_fingerprint = self->fingerprint;
    return host_keep(hook, name, &kept);
}

void compare_other_models(run *run)
{
    EACH(each, run->holdings.models) {
        other_model *model = *each;

        if (model->saved_fingerprint != model->fingerprint)
            tell(&run->config.listener, RN_WARNING,
                 "%s is not the model that this run has used so far", model->run->job.weights);
        model->saved_fingerprint = model->fingerprint;
    }
}

static rn_status host_open_model(rn_hook *hook, const char *path, const rn_other_model **opened)
{
    run *parent = run_of(hook);
    other_model *self = NEW(&parent->config.pool, 1, other_model);
    const activity outer = *current_activity();
    int nesting = 0;

    NEED(self);
    for (const run *owner = parent->job.owner; owner; owner = owner->job.owner)
        if (++nesting >= MAX_NESTING)
            return refuse("models open one another more than %d deep", MAX_NESTING);
    APPEND(&parent->config.pool, parent->holdings.models, self);
    const rn_status status = open_job(parent, path, self);

    *current_activity() = outer;
    *opened = &self->public;
    TRY(status);
    return parent->job.kind == RN_JOB_TRAIN
               ? keep_fingerprint(hook, self, ((struct hook *)hook)->models++)
               : RN_OK;
}

void close_other_models(run *run)
{
    EACH(model, run->holdings.models) {
        run_close((*model)->run);
        pool_free(&(*model)->memory);
    }
}

static bool takes_as_it_is(const rn_run_info *theirs, const rn_run_info *ours,
                           const rn_tensor *wanted, const rn_tensor *batch)
{
    const size_t bytes = (size_t)ours->channels * sizeof(double);

    return same_shape(wanted, batch) && wanted->dtype == batch->dtype &&
           memcmp(theirs->mean, ours->mean, bytes) == 0 &&
           memcmp(theirs->std, ours->std, bytes) == 0;
}

/* Turns each sample back into pixels, and lets the model's own source prepare those. */
static rn_status convert(other_model *self, const rn_run_info *ours, const rn_tensor *batch,
                         const rn_tensor *input)
{
    const rn_source *source = &self->run->source;
    const rn_extent e = rn_extent_of(batch);
    const int64_t count = rn_volume(e) / e.n;
    rn_pixels pixels = {NEW(&self->memory, count, uint8_t), e.t, e.h, e.w, e.c};

    NEED(pixels.data);
    for (int64_t sample = 0; sample < e.n; sample++) {
        const void *values = rn_slice(batch, sample, 1).data;

        if (batch->dtype == RN_U8)
            memcpy(pixels.data, values, (size_t)count);
        for (int64_t i = 0; batch->dtype == RN_F32 && i < count; i += e.c)
            for (int64_t c = 0; c < e.c; c++) {
                const double level = ((const float *)values)[i + c] * ours->std[c] + ours->mean[c];

                pixels.data[i + c] = level > 0 ? (uint8_t)MIN(255, level + 0.5) : 0;
            }
        TRY(source->calls->load_pixels(source, &pixels, rn_slice(input, sample, 1).data));
    }
    return RN_OK;
}

static rn_status copy_answers(other_model *self, const step *step)
{
    network *network = &self->run->network;
    const int64_t count = step->batch.count, classes = self->run->info.classes;
    double *log_scores = NEW(&self->memory, count * classes, double);
    rn_tensor logits, features = {0};

    NEED(log_scores);
    TRY(fetch_tensor(&network->backend, &self->memory, &step->logits, &logits));
    for (int64_t i = 0; classes && i < count; i++)
        network->calls->log_scores(&network->model, rn_slice(&logits, i, 1).data,
                                   log_scores + i * classes);
    if (step->features.data)
        TRY(fetch_tensor(&network->backend, &self->memory, &step->features, &features));
    self->answers = (rn_other_answers){sizeof self->answers, count,         logits.data,
                                       log_scores,           features.data, features.shape[1]};
    return RN_OK;
}

static rn_status answer(other_model *self, run *parent, const rn_tensor *given)
{
    const rn_source *source = &self->run->source;
    rn_tensor batch;
    step step;

    TRY(copy_as_input(parent, &self->memory, given, &batch));
    rn_tensor input = input_like(source, standard_spec(source, batch.shape[0]));

    if (!batch.shape[0])
        return RN_OK;
    if (takes_as_it_is(&self->run->info, &parent->info, &input, &batch))
        input = batch;
    else {
        NEED(input.data = NEW(&self->memory, tensor_bytes(&input), char));
        TRY(convert(self, &parent->info, &batch, &input));
    }
    rn_status status = answer_batch(self->run, &input, &step);

    if (status == RN_OK)
        status = copy_answers(self, &step);
    end_batch(&step);
    return status;
}

static rn_status host_run_model(rn_hook *hook, const rn_other_model *model, const rn_tensor *batch,
                                const rn_other_answers **answers)
{
    other_model *self = (other_model *)model;
    const activity outer = *current_activity();

    pool_free(&self->memory);
    self->answers = (rn_other_answers){.size = sizeof self->answers};
    *answers = &self->answers;
    const rn_status status = answer(self, run_of(hook), batch);

    *current_activity() = outer;
    TRY_IN(status, "%s", self->run->job.weights);
    return RN_OK;
}

const rn_models models_extension = {host_open_model, host_run_model};
