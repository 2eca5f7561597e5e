/* What a run has to show: checkpoints whose scores hold on today's data, and the model to ship. */
#include "core/run/run.h"

#include <math.h>

/* A test of the file on the run's own validation samples, by this process alone. */
static rn_status measure(run *self, checkpoint *file, json_t **scores)
{
    const job job = {.kind = RN_JOB_TEST,
                     .config = {.path = "the resolved config",
                                .text = self->resolved,
                                .plugin_dirs = self->job.config.plugin_dirs,
                                .own_hooks = self->job.config.own_hooks},
                     .weights = file->file.path,
                     .parent = self};
    run *test;
    rn_status status = run_open(&test, &job);

    if (status == RN_OK && (status = run_test(test)) == RN_OK)
        *scores = scalars_as_json(&test->scalars, RN_TEST, 0);
    /* Release 1.0 did not note which hooks are part of the model, and this test has seen them. */
    if (status == RN_OK && !json_object_get(file->facts, "model_hooks"))
        status = record_influences(test, &test->config.pool, file->facts);
    run_close(test);
    return status;
}

static bool agree_within_rounding(json_t *stored, const json_t *measured)
{
    const char *name;
    const json_t *then;

    json_object_foreach(stored, name, then) {
        const json_t *now = json_object_get(measured, name);

        if (now && fabs(json_number_value(now) - json_number_value(then)) >
                       1e-4 * fmax(1, fabs(json_number_value(then))))
            return false;
    }
    return true;
}

static rn_status correct(run *self, checkpoint *file, json_t *scores)
{
    json_t *digests =
        hashes_as_json(stored_hash(file, "digests", RN_TRAIN), self->source.splits[RN_VAL].digest);

    NEED(json_object_update_new(file->facts, json_pack("{sO so sb}", "scores", scores, "digests",
                                                       digests, "measured_again", true)) == 0);
    return file->progress
               ? checkpoint_rewrite(file, id_of(file), &self->network.backend, file->file.path)
               : RN_OK;
}

/* Release 1.0 kept no digest, so only a measurement can tell whether its scores still hold. */
static rn_status open_with_true_scores(run *self, const char *name, checkpoint *file)
{
    json_t *scores = NULL;
    const char *path;

    *file = (checkpoint){0};
    TRY(folder_path(self, &self->config.pool, name, &path));
    TRY(checkpoint_open(file, path));
    json_t *stored = json_object_get(file->facts, "scores");

    if (!json_object_size(stored) ||
        stored_hash(file, "digests", RN_VAL) == self->source.splits[RN_VAL].digest)
        return RN_OK;
    TRY_IN(measure(self, file, &scores), "cannot measure %s on today's validation data", path);
    NEED(scores);
    const bool holds = agree_within_rounding(stored, scores);
    const rn_status status = holds ? RN_OK : correct(self, file, scores);

    json_decref(scores);
    if (!holds)
        tell(&self->config.listener, RN_INFO,
             "the validation data has changed, so %s was measured again", path);
    return status;
}

static rn_status open_if_sound(run *self, const char *name, checkpoint *file)
{
    ownership owner;

    TRY(owner_of_checkpoint(self, name, &owner));
    if (owner != NAME_OURS)
        return RN_OK;
    const rn_status status = open_with_true_scores(self, name, file);

    if (!file->is_damaged)
        return status;
    checkpoint_close(file);
    return RN_OK;
}

/* Users delete checkpoints to make room, and the model is then all that is left of the best. */
rn_status open_record(run *self, const char *name, checkpoint *file)
{
    *file = (checkpoint){0};
    TRY(open_if_sound(self, name, file));
    if (file->facts || !self->folder.chosen || !same(name, self->folder.chosen))
        return RN_OK;
    TRY(open_if_sound(self, MODEL_FILE, file));
    if (!json_is_true(json_object_get(file->facts, "chosen")))
        checkpoint_close(file);
    return RN_OK;
}

/* The run has ended here before with another model, chosen by a hook that is now off. Or, as
 * release 1.0 allowed, a hook has saved a checkpoint under the model's name. */
static bool must_stay(const run *self, const checkpoint *old, bool is_chosen)
{
    const json_t *ended = json_object_get(old->facts, "run_ended_at");

    return old->kind == FILE_CHECKPOINT ||
           (!is_chosen && json_is_true(json_object_get(old->facts, "chosen")) &&
            json_integer_value(ended) == self->progress.at.iter);
}

static rn_status write_model(run *self, checkpoint *source, checkpoint *old)
{
    const char *path;

    if (self->folder.chosen)
        TRY(open_record(self, self->folder.chosen, source));
    const bool is_chosen = source->facts;

    if (!is_chosen)
        TRY(open_with_true_scores(self, LAST_CHECKPOINT, source));
    TRY(reserve_name(self, MODEL_FILE));
    TRY(folder_path(self, &self->config.pool, MODEL_FILE, &path));
    if (checkpoint_open(old, path) == RN_OK && must_stay(self, old, is_chosen)) {
        self->shipped = json_incref(old->facts);
        return RN_OK;
    }
    json_t *facts =
        json_pack("{sI ss% sb}", "run_ended_at", (json_int_t)self->progress.at.iter, "recipe",
                  self->folder.id.digits, (size_t)RECIPE_DIGITS, "chosen", is_chosen);
    const model_request request = {&source->config, source->preprocessing, facts};

    NEED(facts);
    const rn_status status = write_model_file(source, request, &self->network.backend, path);

    json_object_update_missing(self->shipped = facts, source->facts);
    return status;
}

rn_status ship_model(run *self)
{
    checkpoint source = {0}, old = {0};
    const rn_status status = self->info.leads ? write_model(self, &source, &old) : RN_OK;

    checkpoint_close(&source);
    checkpoint_close(&old);
    return agree(&self->ranks, status);
}
