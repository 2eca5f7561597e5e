/* Has the source try a reader on samples, and watches what that does to the process. */
#include "core/cli/plugin/check/check.h"

#include "core/base/files.h"

enum { READER_SECONDS = 120 };

typedef struct reader_trial {
    config_request config; /* whose first reader is the one to try */
    rn_reader_trial task;
} reader_trial;

static rn_status try_with_source(const reader_trial *trial, json_t *result)
{
    static config config; /* these last as long as the child process */
    static rn_source source;

    TRY(config_load(&config, &trial->config));
    source = source_of(&config);
    return source.calls->try_reader(&source, &trial->task, result);
}

/* The keys of the result's "points" are the callbacks that read the whole file. */
static json_t *run_reader_trial(void *trial)
{
    static surroundings before, after;
    json_t *result = json_pack("{s{}}", "points");

    look_around(&before);
    if (try_with_source(trial, result) != RN_OK)
        json_object_set_new(result, "error", json_text(reason()));
    look_around(&after);
    before.threads = SIZE_MAX; /* a reader has no `destroy` in which to join them */
    json_object_set_new(result, "rule", json_string(broken_rule(&before, &after)));
    return result;
}

/* The copy has the sample's name, in case the reader goes by that. */
static rn_status try_reader(checker *self, const char *rule, rn_reader_trial task)
{
    outcome outcome;

    task.scratch = pool_format(self->pool, "%s/cut/%s", self->folder, last_component(task.path));
    reader_trial trial = {trial_config(self), task};

    NEED(rule && trial.config.path && task.scratch);
    TRY(in_child(self->pool, run_reader_trial, &trial, READER_SECONDS, &outcome));
    if (!json_is_true(json_object_get(outcome.result, "declined")))
        report_outcome(self, rule, &outcome);
    json_decref(outcome.result);
    return RN_OK;
}

static rn_status try_sample(checker *self, const char *title, rn_reader_trial whole)
{
    const size_t reached_before = json_object_size(self->reached);
    const int failures_before = self->failures;

    TRY(try_reader(self, pool_format(self->pool, "it reads %s, alike on every thread", title),
                   whole));
    if (self->failures > failures_before ||
        (whole.task == RN_READ_WHOLE_IF_A_SET && json_object_size(self->reached) == reached_before))
        return RN_OK;
    return try_reader(self, pool_format(self->pool, "it survives %s cut short", title),
                      (rn_reader_trial){.path = whole.path, .task = RN_READ_CUT_SHORT});
}

rn_status check_reader(checker *self)
{
    const char *images = absolute_path(self->pool, self->folder, "images");
    const char *copies = absolute_path(self->pool, self->folder, "cut");

    NEED(images && copies);
    TRY(make_folders(copies));
    TRY(try_reader(self, "it survives empty input",
                   (rn_reader_trial){.path = images, .task = RN_READ_EMPTY}));
    if (!self->samples.count)
        TRY(try_sample(self, "a tiny IDX file",
                       (rn_reader_trial){.path = images, .task = RN_READ_WHOLE_IF_A_SET}));
    EACH(sample, self->samples)
        TRY(try_sample(self, *sample, (rn_reader_trial){.path = *sample, .task = RN_READ_WHOLE}));
    return RN_OK;
}
