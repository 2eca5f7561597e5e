/* runner check-plugin: drives a module through tiny jobs, and reports the rules that it breaks. */
#include "core/cli/plugin/plugin.h"

#include "core/base/files.h"

#include <ftw.h>
#include <stdlib.h>
#include <unistd.h>

enum { TRIAL_SECONDS = 30, CONFORMANCE_SECONDS = 300, INTERRUPT_AFTER = 9 };

typedef struct checker {
    command_line *line;
    pool *pool;
    const char *folder; /* temporary */
    name_list plugin_dirs, overrides;
    json_t *scalars; /* by run folder */
    int failures;
} checker;

static bool report(checker *self, const char *rule, const char *fault)
{
    printf("%-5s %s%s", *fault ? "FAIL" : "ok", rule, *fault ? ": " : "");
    write_printable(stdout, fault);
    putchar('\n');
    self->failures += *fault != '\0';
    return !*fault;
}

static rn_status try_job(checker *self, const char *rule, const char *run_name, trial trial)
{
    const char *dir = pool_format(self->pool, "run.dir=%s/%s", self->folder, run_name);
    name_list overrides = self->overrides;
    outcome outcome;

    NEED(dir && (trial.job.config.path = absolute_path(self->pool, self->folder, "trial.ini")));
    APPEND(self->pool, overrides, dir);
    trial.job.config.overrides = texts_of(overrides);
    trial.job.config.plugin_dirs = texts_of(self->plugin_dirs);
    TRY(in_child(self->pool, run_trial, &trial, TRIAL_SECONDS, &outcome));
    const json_t *result = outcome.result;

    report(self, rule,
           !result                        ? outcome.death
           : *string_at(result, "error")  ? string_at(result, "error")
           : *string_at(result, "rule")   ? string_at(result, "rule")
           : *outcome.out || *outcome.err ? "it printed, where it should call rn_log"
                                          : "");
    json_object_set(self->scalars, run_name, json_object_get(result, "scalars"));
    json_decref(outcome.result);
    return RN_OK;
}

static rn_status check_conformance(checker *self)
{
    config_request request = {.path = absolute_path(self->pool, self->folder, "trial.ini"),
                              .overrides = texts_of(self->overrides),
                              .plugin_dirs = texts_of(self->plugin_dirs)};
    const char *part;
    json_t *fault;
    outcome outcome;

    NEED(request.path);
    TRY(in_child(self->pool, run_conformance, &request, CONFORMANCE_SECONDS, &outcome));
    report(self, "it opens, and runs the conformance suite",
           outcome.result ? string_at(outcome.result, "error") : outcome.death);
    json_object_foreach(json_object_get(outcome.result, "parts"), part, fault) {
        char rule[128];

        snprintf(rule, sizeof rule, "it matches the reference in %s", part);
        report(self, rule, json_string_value(fault));
    }
    json_decref(outcome.result);
    return RN_OK;
}

/* A hook's own state may differ, as a place in a file does. What it brings about may not. */
static const char *first_difference(const safetensors *unbroken, const safetensors *resumed)
{
    EACH(tensor, unbroken->tensors) {
        const rn_tensor *other = safetensors_find(resumed, tensor->name);

        if (after_prefix(tensor->name, "hook/"))
            continue;
        if (!other || tensor_bytes(other) != tensor_bytes(&tensor->view) ||
            memcmp(other->data, tensor->view.data, tensor_bytes(other)) != 0)
            return tensor->name;
    }
    return NULL;
}

static rn_status compare_runs(checker *self, const char *unbroken_path)
{
    const char *path = absolute_path(self->pool, self->folder, "resumed/last" CHECKPOINT_SUFFIX);
    safetensors unbroken = {0}, resumed = {0};
    const char *differs = NULL, *name;
    json_t *value;

    NEED(path);
    rn_status status = safetensors_open(&unbroken, unbroken_path);

    if (status == RN_OK && (status = safetensors_open(&resumed, path)) == RN_OK)
        differs = first_difference(&unbroken, &resumed);
    json_object_foreach(json_object_get(self->scalars, "resumed"), name, value)
        if (!differs &&
            !json_equal(value, json_object_get(json_object_get(self->scalars, "unbroken"), name)))
            differs = strchr(name, '/') + 1;
    if (differs)
        explain("%s differs; keep state with rn_keep, and draw with rn_random_for", differs);
    if (status == RN_OK)
        report(self, "a resumed run ends as an unbroken one does", differs ? reason() : "");
    safetensors_close(&unbroken);
    safetensors_close(&resumed);
    return status;
}

static rn_status run_trials(checker *self)
{
    const char *weights =
        absolute_path(self->pool, self->folder, "unbroken/last" CHECKPOINT_SUFFIX);
    const struct {
        const char *rule, *run_name;
        trial trial;
    } trials[] = {
        {"it can be planned", "planned", {.job.kind = RN_JOB_PLAN}},
        {"it trains and validates", "unbroken", {.job.kind = RN_JOB_TRAIN}},
        {"it runs in a test", "tested", {.job = {.kind = RN_JOB_TEST, .weights = weights}}},
        {"it is saved in mid-epoch", "resumed", {.interrupt_after = INTERRUPT_AFTER}},
        {"it resumes", "resumed", {.job = {.kind = RN_JOB_TRAIN, .resume = true}}},
    };

    NEED(weights);
    for (size_t i = 0; i < COUNT(trials) && !self->failures; i++)
        TRY(try_job(self, trials[i].rule, trials[i].run_name, trials[i].trial));
    return self->failures ? RN_OK : compare_runs(self, weights);
}

/* The override that puts a module to use. */
static const char *selector_for(pool *pool, const char *kind, const char *name)
{
    if (same(kind, "hook"))
        return pool_format(pool, "hook.%s.enabled=yes", name);
    if (same(kind, "reader")) /* it is offered the trial's data first */
        return pool_format(pool, "data.readers=%s, idx", name);
    return pool_format(pool, "%s=%s", same(kind, "model") ? "model.type" : "run.backend", name);
}

static rn_status check(checker *self, const char *path, const json_t *description)
{
    const char *file = last_component(path),
               *name = pool_copy(self->pool, file, strcspn(file, "."));

    if (!report(self, "it loads, with a valid descriptor", string_at(description, "error")))
        return RN_OK;
    report(self, "it has a summary", *string_at(description, "summary") ? "" : "set .summary");
    if (position_in("hook, reader, model, backend", string_at(description, "kind")) < 0)
        return RN_OK;
    NEED(name);
    APPEND(self->pool, self->plugin_dirs, parent_of(self->pool, path));
    APPEND(self->pool, self->overrides,
           selector_for(self->pool, string_at(description, "kind"), name));
    NEED(LAST(self->plugin_dirs) && LAST(self->overrides));
    EACH(folder, self->line->plugin_dirs)
        APPEND(self->pool, self->plugin_dirs, *folder);
    EACH(override, self->line->overrides)
        APPEND(self->pool, self->overrides, *override);
    TRY(prepare_trial(self->pool, self->folder));
    if (same(string_at(description, "kind"), "backend"))
        TRY(check_conformance(self));
    return run_trials(self);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

rn_status command_check_plugin(command_line *line)
{
    const char *temporary = getenv("TMPDIR"), *file = line->operands.items[0];
    char *folder = pool_format(&line->pool, "%s/runner-XXXXXX", temporary ? temporary : "/tmp");
    const char *path = strchr(file, '/') ? file : pool_format(&line->pool, "./%s", file);
    checker self = {.line = line, .pool = &line->pool, .folder = folder};
    json_t *description;

    NEED(folder && path);
    if (access(path, F_OK) != 0)
        return refuse("cannot open %s: %s", file, strerror(errno));
    if (!mkdtemp(folder))
        return fail_errno("create", folder);
    rn_status status = probe_module(self.pool, path, &description);

    if (status == RN_OK) {
        self.scalars = json_object();
        status = check(&self, path, description);
        json_decref(self.scalars);
        json_decref(description);
    }
    nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    TRY(status);
    return self.failures ? fail("%s breaks the ABI's rules", file) : RN_OK;
}
