/* Has the model made int8, compares it with what it was, and writes it if it has lost little. */
#include "core/cli/export/int8.h"

#include "core/base/files.h"
#include "core/base/machine.h"

#include <inttypes.h>
#include <math.h>
#include <unistd.h>

enum { BATCH = 8, ENOUGH_TO_CHECK = 100 };

#define USUAL_MAX_LOSS 1.0   /* points */
#define NOISE_PER_POINT 0.01 /* as in rn_int8_request */

rn_status job_for_int8(command_line *line, job *job)
{
    const char *config = absolute_path(&line->pool, line->operands.items[0], RN_CONFIG_FILE);

    NEED(config);
    if (line->data && !is_taken(line->data))
        return refuse("--data: there is no %s", line->data);
    if (!line->data && !is_taken(config))
        return refuse("--int8 needs samples like those that the model will see: add --data FOLDER, "
                      "or give a run's folder as the model");
    TRY(job_for_model(line, line->data ? RN_JOB_PREDICT : RN_JOB_TEST, (rn_texts){0}, job));
    job->inputs = (rn_texts){&line->data, line->data ? 1 : 0};
    job->takes_list = line->data;
    job->wants_training_data = !line->data;
    return RN_OK;
}

typedef struct answers {
    rn_tensor logits;
    double samples_per_s;
} answers;

/* The first batch runs twice, and is timed the second time, once the weights are prepared. */
static rn_status answer_all(run *run, pool *pool, const rn_tensor *samples, answers *all)
{
    const int64_t count = samples->shape[0];
    const rn_tensor warm_up = rn_slice(samples, 0, MIN(BATCH, count));
    const rn_pass pass = {.purpose = RN_EVALUATE, .is_settled = true};
    rn_tensor logits;

    TRY(network_forward(&run->network, &warm_up, pass, &logits));
    all->logits = rn_array(NULL, RN_F32, 2, (int64_t[]){count, logits.shape[1]});
    NEED(all->logits.data = NEW(pool, rn_elements(&all->logits), float));
    const double started = seconds_now();

    for (int64_t first = 0; first < count; first += BATCH) {
        const rn_tensor batch = rn_slice(samples, first, MIN(BATCH, count - first));
        const rn_tensor rows = rn_slice(&all->logits, first, batch.shape[0]);

        TRY(network_forward(&run->network, &batch, pass, &logits));
        TRY(copy_tensor(&run->network.backend, &rows, &logits));
    }
    all->samples_per_s = (double)count / (seconds_now() - started);
    return RN_OK;
}

typedef struct outcome {
    sample_sets sets;
    answers exact, rough;
    rn_int8_result made;
    agreement agreement;
} outcome;

static void warn_of_blind_spots(const run *run, int64_t checked)
{
    const listener *listener = &run->job.config.listener;
    const char *key = run->source.calls->changed_preprocessing(
        &run->source, run->store.loaded.data.preprocessing);

    if (key)
        tell(listener, RN_WARNING,
             "data.%s is not what the model was trained with, and points_lost does not count what "
             "that costs; score the result with `runner test`",
             key);
    if (checked < ENOUGH_TO_CHECK)
        tell(listener, RN_WARNING,
             "%" PRId64 " samples are too few to show a small loss, and pictures unlike them may "
             "fare worse; give a few hundred varied ones, or score the result with `runner test`",
             checked);
}

static rn_status convert(run *run, pool *pool, double max_loss, outcome *self)
{
    const listener *listener = &run->job.config.listener;
    const rn_int8_request request = {&self->sets.calibration, BATCH, NOISE_PER_POINT * max_loss};

    TRY(draw_samples(run, pool, &self->sets));
    tell(listener, RN_INFO,
         "calibrating on %" PRId64 " samples, and checking on %" PRId64 " others",
         self->sets.calibration.shape[0], self->sets.check.shape[0]);
    warn_of_blind_spots(run, self->sets.check.shape[0]);
    TRY(answer_all(run, pool, &self->sets.check, &self->exact));
    TRY(run->network.calls->quantize(&run->network.model, &request, &self->made));
    if (!self->made.layers)
        return refuse("every layer of this model is too sensitive for int8; keep the float model, "
                      "or raise --max-loss");
    TRY(answer_all(run, pool, &self->sets.check, &self->rough));
    TRY(compare_answers(run, pool, &self->exact.logits, &self->rough.logits, &self->agreement));
    if (100 * self->agreement.loss <= max_loss)
        return RN_OK;
    return refuse("in int8 the model would lose about %.2f points (agreement %.3f on %" PRId64
                  " samples), and the limit is %g, so nothing was written; calibrate on more "
                  "typical samples with --data, or accept that with --max-loss",
                  100 * self->agreement.loss, self->agreement.same, self->sets.check.shape[0],
                  max_loss);
}

static double rounded(double value, int digits)
{
    return round(value * pow(10, digits)) / pow(10, digits);
}

/* What the file records. Times would make it differ from one export to the next. */
static json_t *facts_of(const outcome *self)
{
    return json_pack("{sI so sI sI sf sf}", "int8_layers", (json_int_t)self->made.layers,
                     "float_layers", json_texts(self->made.in_float), "calibrated_on",
                     (json_int_t)self->sets.calibration.shape[0], "checked_on",
                     (json_int_t)self->sets.check.shape[0], "agreement",
                     rounded(self->agreement.same, 4), "points_lost",
                     rounded(100 * self->agreement.loss, 2));
}

static rn_status show(const command_line *line, const run *run, const outcome *self, json_t *facts)
{
    rn_file_summary file;

    TRY(run->store.calls->summarize(line->operands.items[1], &file));
    NEED(json_object_update_new(
             facts, json_pack("{sf sf sf sf sf}", "float_mib",
                              rounded(run->network.footprint.weights / MIB, 2), "int8_mib",
                              rounded(file.weight_bytes / MIB, 2), "float_samples_per_s",
                              rounded(self->exact.samples_per_s, 1), "int8_samples_per_s",
                              rounded(self->rough.samples_per_s, 1), "speedup",
                              rounded(self->rough.samples_per_s / self->exact.samples_per_s, 2))) ==
         0);
    (line->json ? print_json : print_fields)(facts);
    if (self->rough.samples_per_s < self->exact.samples_per_s)
        tell(&run->job.config.listener, RN_INFO, "on this processor, the int8 model is no faster");
    return RN_OK;
}

rn_status export_int8(command_line *line, run *run, const char *path)
{
    const char *folder = parent_of(&line->pool, path);
    outcome self;

    NEED(folder);
    if (access(folder, W_OK) != 0)
        return fail_errno("write", path);
    if (is_same_file(path, run->store.loaded.path))
        return refuse("%s is the float model, which int8 cannot give back; choose another name",
                      path);
    TRY(convert(run, &line->pool, line->max_loss > 0 ? line->max_loss : USUAL_MAX_LOSS, &self));
    json_t *facts = facts_of(&self);

    NEED(facts);
    rn_status status = run->store.calls->export_int8(&run->store, path, &self.made, facts);

    if (status == RN_OK)
        status = show(line, run, &self, facts);
    json_decref(facts);
    return status;
}
