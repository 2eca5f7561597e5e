/* What a run has to show: checkpoints whose scores hold on today's data, and the model to ship. */
#include "store.h"

#include <math.h>

static rn_status measure(rn_store *self, checkpoint *file, json_t **scores)
{
    rn_store *test;
    rn_status status = self->services->open_test(self, file->file.path, &test, scores);

    /* Release 1.0 did not record which hooks are part of the model, and this test has seen them. */
    if (status == RN_OK && !json_object_get(file->facts, "model_hooks"))
        status = record_influences(test, test->pool, file->facts);
    if (test)
        self->services->close_test(test);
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

static rn_status correct(rn_store *self, checkpoint *file, json_t *scores)
{
    json_t *digests = hashes_as_json(stored_hash(file, "digests", RN_TRAIN),
                                     self->run.source->splits[RN_VAL].digest);

    NEED(json_object_update_new(file->facts, json_pack("{sO so sb}", "scores", scores, "digests",
                                                       digests, "measured_again", true)) == 0);
    return is_resumable(file)
               ? checkpoint_rewrite(file, id_of(file), self->run.model->backend, file->file.path)
               : RN_OK;
}

/* Release 1.0 kept no digest, so only a measurement can tell whether its scores still hold. */
static rn_status open_with_true_scores(rn_store *self, const char *name, checkpoint *file)
{
    json_t *scores = NULL;
    const char *path;

    *file = (checkpoint){0};
    TRY(folder_path(self, self->pool, name, &path));
    TRY(checkpoint_open(file, path));
    json_t *stored = json_object_get(file->facts, "scores");

    if (!json_object_size(stored) ||
        stored_hash(file, "digests", RN_VAL) == self->run.source->splits[RN_VAL].digest)
        return RN_OK;
    TRY_IN(measure(self, file, &scores), "cannot measure %s on today's validation data", path);
    NEED(scores);
    const bool holds = agree_within_rounding(stored, scores);
    const rn_status status = holds ? RN_OK : correct(self, file, scores);

    json_decref(scores);
    if (!holds)
        tell(self->listener, RN_INFO, "the validation data has changed, so %s was measured again",
             path);
    return status;
}

static rn_status open_if_sound(rn_store *self, const char *name, checkpoint *file)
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
rn_status open_record(rn_store *self, const char *name, checkpoint *file)
{
    *file = (checkpoint){0};
    TRY(open_if_sound(self, name, file));
    if (file->facts || !self->state->folder.chosen || !same(name, self->state->folder.chosen))
        return RN_OK;
    TRY(open_if_sound(self, RN_MODEL_FILE, file));
    if (!json_is_true(json_object_get(file->facts, "chosen")))
        checkpoint_close(file);
    return RN_OK;
}

/* The run has ended here before with another model, chosen by a hook that is now off. Or, as
 * release 1.0 allowed, a hook has saved a checkpoint under the model's name. */
static bool must_stay(const rn_store *self, const checkpoint *old, bool is_chosen)
{
    const json_t *ended = json_object_get(old->facts, "run_ended_at");

    return old->kind == FILE_CHECKPOINT ||
           (!is_chosen && json_is_true(json_object_get(old->facts, "chosen")) &&
            json_integer_value(ended) == self->run.progress->at.iter);
}

static rn_status write_model(rn_store *self, checkpoint *source, checkpoint *old)
{
    const char *path;

    if (self->state->folder.chosen)
        TRY(open_record(self, self->state->folder.chosen, source));
    const bool is_chosen = source->facts;

    if (!is_chosen)
        TRY(open_with_true_scores(self, RN_LAST_CHECKPOINT, source));
    TRY(reserve_name(self, RN_MODEL_FILE));
    TRY(folder_path(self, self->pool, RN_MODEL_FILE, &path));
    if (checkpoint_open(old, path) == RN_OK && must_stay(self, old, is_chosen)) {
        self->shipped = json_incref(old->facts);
        return RN_OK;
    }
    json_t *facts =
        json_pack("{sI ss% sb}", "run_ended_at", (json_int_t)self->run.progress->at.iter, "recipe",
                  self->state->folder.id.digits, (size_t)RECIPE_DIGITS, "chosen", is_chosen);
    const model_request request = {&source->config, source->preprocessing, .facts = facts};

    NEED(facts);
    const rn_status status = write_model_file(source, request, self->run.model->backend, path);

    json_object_update_missing(self->shipped = facts, source->facts);
    return status;
}

rn_status ship(rn_store *self)
{
    checkpoint source = {0}, old = {0};
    const rn_status status = self->run.info->leads ? write_model(self, &source, &old) : RN_OK;

    checkpoint_close(&source);
    checkpoint_close(&old);
    return self->host->agree(self->run.ranks, status);
}

/* Takes the request's facts. */
static rn_status export(rn_store *self, const char *path, model_request request)
{
    const rn_source *source = self->run.source;
    checkpoint *loaded = &self->state->loaded;

    request.config = &self->state->recorded;
    request.preprocessing = source->calls->preprocessing(source);
    /* Scores are of the model as it was. Any hook that was part of it has been switched off. */
    if (request.int8 || json_array_size(json_object_get(loaded->facts, "model_hooks")) ||
        source->calls->changed_preprocessing(source, loaded->preprocessing) ||
        compare_layers(self) != RN_OK)
        json_object_del(loaded->facts, "scores");
    json_object_del(loaded->facts, "model_hooks");
    const rn_status status = request.preprocessing && request.facts
                                 ? write_model_file(loaded, request, self->run.model->backend, path)
                                 : fail("out of memory");

    json_decref(request.preprocessing);
    json_decref(request.facts);
    return status;
}

rn_status export_model(rn_store *self, const char *path)
{
    json_t *facts = json_pack("{sb}", "exported", true);

    return export(self, path,
                  (model_request){.facts = facts, .write = write_export, .context = self});
}

/* No other library reads it, so its tensors keep the names that they have here. */
rn_status export_int8(rn_store *self, const char *path, const rn_int8_result *int8, json_t *about)
{
    json_t *facts = json_pack("{sb sO}", "exported", true, "int8", about);

    return export(self, path, (model_request){.facts = facts, .int8 = int8});
}
