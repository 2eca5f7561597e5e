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

static rn_status rewrite(run *self, checkpoint *file, json_t *scores)
{
    json_t *notes = json_copy(json_object_get(file->file.header, "__metadata__"));
    named_views tensors = {0};
    int failed = json_object_set(file->facts, "scores", scores);

    failed |= json_object_set_new(file->facts, "measured_again", json_true());
    failed |= json_object_set_new(
        file->facts, "digests",
        hashes_as_json(stored_hash(file, "digests", RN_TRAIN), self->digests[RN_VAL]));
    failed |= json_object_set_new(notes, "runner.progress",
                                  as_note(json_incref(file->facts), JSON_COMPACT));
    failed |= json_object_del(notes, "runner.checksum");
    failed |= !(tensors.items = NEW(&file->file.memory, file->file.tensors.count, named_view));
    for (; !failed && tensors.count < file->file.tensors.count; tensors.count++) {
        tensors.items[tensors.count] = file->file.tensors.items[tensors.count];
        tensors.items[tensors.count].any_value = true;
    }
    const rn_status status =
        failed ? fail("out of memory")
               : safetensors_write(file->file.path, &self->network.backend, tensors, notes);

    json_decref(notes);
    return status;
}

/* Release 1.0 kept no digest, so only a measurement can tell whether its scores still hold. */
rn_status open_scored(run *self, const char *name, checkpoint *file)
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
    const rn_status status = holds ? RN_OK : rewrite(self, file, scores);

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
    if (owner == NAME_OURS) {
        const rn_status status = open_scored(self, self->folder.chosen, file);

        if (!file->is_damaged)
            return status;
        tell(&self->config.listener, RN_WARNING, "%s; the model is the last checkpoint's",
             reason());
        checkpoint_close(file);
    }
    return open_scored(self, LAST_CHECKPOINT, file);
}

static rn_status write_model(run *self, checkpoint *source)
{
    const char *path;

    TRY(open_chosen(self, source));
    self->shipped = json_incref(source->facts);
    /* A hook may have been told to save a checkpoint under that name, which serves as well. */
    if (was_saved_as(source, MODEL_FILE))
        return RN_OK;
    TRY(reserve_name(self, MODEL_FILE));
    TRY(folder_path(self, &self->config.pool, MODEL_FILE, &path));
    json_t *facts = json_pack("{sI}", "run_ended_at", (json_int_t)self->progress.at.iter);
    const model_request request = {&source->config, source->preprocessing, facts};

    NEED(facts);
    const rn_status status = write_model_file(source, request, &self->network.backend, path);

    json_decref(facts);
    return status;
}

rn_status ship_model(run *self)
{
    checkpoint source = {0};
    const rn_status status = self->info.leads ? write_model(self, &source) : RN_OK;

    checkpoint_close(&source);
    return agree(&self->ranks, status);
}
