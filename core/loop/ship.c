/* What a run has to show: checkpoints whose scores hold on today's data, and the model to ship. */
#include "core/loop/run.h"

#include <math.h>

/* A test of the file on the run's own validation samples, by this process alone. */
static rn_status measure(run *self, const char *path, json_t **scores)
{
    const job job = {.kind = RN_JOB_TEST,
                     .config = {.path = "the resolved config",
                                .text = self->resolved,
                                .plugin_dirs = self->job.config.plugin_dirs,
                                .own_hooks = self->job.config.own_hooks},
                     .weights = path,
                     .parent = self};
    run *test;
    rn_status status = run_open(&test, &job);

    if (status == RN_OK && (status = run_test(test)) == RN_OK)
        *scores = scalars_as_json(&test->scalars, RN_TEST, 0);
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
    json_t *digests = hashes_as_json(stored_hash(file, "digests", RN_TRAIN), self->digests[RN_VAL]);

    NEED(json_object_update_new(file->progress, json_pack("{sO so sb}", "scores", scores, "digests",
                                                          digests, "measured_again", true)) == 0);
    return checkpoint_rewrite(file, id_of(file), &self->network.backend, file->file.path);
}

/* Release 1.0 kept no digest, so only a measurement can tell whether its scores still hold. */
rn_status open_with_true_scores(run *self, const char *name, checkpoint *file)
{
    json_t *scores = NULL;
    const char *path;

    *file = (checkpoint){0};
    TRY(folder_path(self, &self->config.pool, name, &path));
    TRY(checkpoint_open(file, path));
    json_t *stored = json_object_get(file->facts, "scores");

    if (!json_object_size(stored) || stored_hash(file, "digests", RN_VAL) == self->digests[RN_VAL])
        return RN_OK;
    TRY_IN(measure(self, path, &scores), "cannot measure %s on today's validation data", path);
    NEED(scores);
    const bool holds = agree_within_rounding(stored, scores);
    const rn_status status = holds ? RN_OK : correct(self, file, scores);

    json_decref(scores);
    if (!holds)
        tell(&self->config.listener, RN_INFO,
             "the validation data has changed, so %s was measured again", path);
    return status;
}

static rn_status open_chosen(run *self, checkpoint *file)
{
    ownership owner = NAME_FREE;

    if (self->folder.chosen)
        TRY(owner_of_checkpoint(self, self->folder.chosen, &owner));
    if (owner == NAME_OURS || owner == NAME_DAMAGED) {
        const rn_status status = open_with_true_scores(self, self->folder.chosen, file);

        if (!file->is_damaged)
            return status;
        tell(&self->config.listener, RN_WARNING, "%s; it is passed over", reason());
        checkpoint_close(file);
    }
    return open_with_true_scores(self, LAST_CHECKPOINT, file);
}

/* The run has ended here before, and the checkpoint that its model came from may be gone. Or, as
 * release 1.0 allowed, a hook has saved a checkpoint under the model's name. */
static bool must_stay(const run *self, const checkpoint *old, const checkpoint *source)
{
    const json_t *ended = json_object_get(old->facts, "run_ended_at");

    return old->kind == FILE_CHECKPOINT ||
           (json_is_integer(ended) && json_integer_value(ended) == self->progress.at.iter &&
            !json_equal(json_object_get(old->facts, "iter"),
                        json_object_get(source->facts, "iter")));
}

static rn_status write_model(run *self, checkpoint *source, checkpoint *old)
{
    const char *path;

    TRY(open_chosen(self, source));
    TRY(reserve_name(self, MODEL_FILE));
    TRY(folder_path(self, &self->config.pool, MODEL_FILE, &path));
    if (checkpoint_open(old, path) == RN_OK && must_stay(self, old, source)) {
        self->shipped = json_incref(old->facts);
        return RN_OK;
    }
    json_t *facts = json_pack("{sI ss% sb}", "run_ended_at", (json_int_t)self->progress.at.iter,
                              "recipe", self->folder.id.digits, (size_t)RECIPE_DIGITS, "chosen",
                              self->folder.chosen && was_saved_as(source, self->folder.chosen));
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
