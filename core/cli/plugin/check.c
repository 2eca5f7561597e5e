/* runner check-plugin: drives a module through tiny jobs, and reports the rules that it breaks. */
#include "core/cli/plugin/plugin.h"

#include "core/base/files.h"

#include <ftw.h>
#include <stdlib.h>
#include <unistd.h>

enum { TRIAL_SECONDS = 30, READER_SECONDS = 120, CONFORMANCE_SECONDS = 300, INTERRUPT_AFTER = 9 };

typedef struct checker {
    command_line *line;
    pool *pool;
    const char *folder; /* temporary */
    name_list plugin_dirs, overrides;
    json_t *scalars; /* by run folder */
    json_t *reached; /* its keys are the callbacks that the trials have come to */
    int failures;
} checker;

static bool report(checker *self, const char *rule, const char *fault)
{
    printf("%-5s ", *fault ? "FAIL" : "ok");
    write_printable(stdout, rule);
    fputs(*fault ? ": " : "", stdout);
    write_printable(stdout, fault);
    putchar('\n');
    self->failures += *fault != '\0';
    return !*fault;
}

static void report_untried(const char *what, const char *why)
{
    printf("%-5s left untried: %s%s\n", "skip", what, why);
}

static void report_outcome(checker *self, const char *rule, const outcome *outcome)
{
    const json_t *result = outcome->result;

    report(self, rule,
           !result                          ? outcome->death
           : *string_at(result, "error")    ? string_at(result, "error")
           : *string_at(result, "rule")     ? string_at(result, "rule")
           : *outcome->out || *outcome->err ? "it printed, where it should call rn_log or rn_fail"
                                            : "");
    json_object_update(self->reached, json_object_get(result, "points"));
}

static config_request trial_config(const checker *self)
{
    return (config_request){.path = absolute_path(self->pool, self->folder, "trial.ini"),
                            .overrides = texts_of(self->overrides),
                            .plugin_dirs = texts_of(self->plugin_dirs)};
}

static rn_status try_job(checker *self, const char *rule, const char *run_name, trial trial)
{
    const char *dir = pool_format(self->pool, "run.dir=%s/%s", self->folder, run_name);
    name_list overrides = self->overrides;
    outcome outcome;

    trial.job.config = trial_config(self);
    NEED(dir && trial.job.config.path);
    APPEND(self->pool, overrides, dir);
    trial.job.config.overrides = texts_of(overrides);
    TRY(in_child(self->pool, run_trial, &trial, TRIAL_SECONDS, &outcome));
    report_outcome(self, rule, &outcome);
    json_object_set(self->scalars, run_name, json_object_get(outcome.result, "scalars"));
    json_decref(outcome.result);
    return RN_OK;
}

static rn_status check_conformance(checker *self)
{
    config_request request = trial_config(self);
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
static const char *first_difference(const rn_store *unbroken, const rn_store *resumed)
{
    EACH(tensor, unbroken->loaded.tensors) {
        const rn_tensor *other = resumed->calls->saved(resumed, tensor->name);

        if (after_prefix(tensor->name, "hook/"))
            continue;
        if (!other || tensor_bytes(other) != tensor_bytes(&tensor->view) ||
            memcmp(other->data, tensor->view.data, tensor_bytes(other)) != 0)
            return tensor->name;
    }
    return NULL;
}

static rn_status load_into(rn_store *store, config *empty, const char *path)
{
    TRY(store_open(store, empty, NULL));
    return store->calls->load(store, path);
}

static rn_status compare_runs(checker *self, const char *unbroken_path)
{
    const char *path = absolute_path(self->pool, self->folder, "resumed/last" RN_CHECKPOINT_SUFFIX);
    config empty = {0};
    rn_store unbroken = {0}, resumed = {0};
    const char *differs = NULL, *name;
    json_t *value;

    NEED(path);
    rn_status status = load_into(&unbroken, &empty, unbroken_path);

    if (status == RN_OK && (status = load_into(&resumed, &empty, path)) == RN_OK)
        differs = first_difference(&unbroken, &resumed);
    json_object_foreach(json_object_get(self->scalars, "resumed"), name, value)
        if (!differs &&
            !json_equal(value, json_object_get(json_object_get(self->scalars, "unbroken"), name)))
            differs = strchr(name, '/') + 1;
    if (differs)
        explain("%s differs; keep state with rn_keep, and draw with rn_random_for", differs);
    if (status == RN_OK)
        report(self, "a resumed run ends as an unbroken one does", differs ? reason() : "");
    store_close(&unbroken);
    store_close(&resumed);
    config_free(&empty);
    return status;
}

static rn_status run_trials(checker *self)
{
    const char *weights =
        absolute_path(self->pool, self->folder, "unbroken/last" RN_CHECKPOINT_SUFFIX);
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

static rn_status check_backend(checker *self)
{
    TRY(check_conformance(self));
    return run_trials(self);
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

static rn_status check_reader(checker *self)
{
    const char *images = absolute_path(self->pool, self->folder, "images");
    const char *copies = absolute_path(self->pool, self->folder, "cut");
    const name_list *operands = &self->line->operands;

    NEED(images && copies);
    TRY(make_folders(copies));
    TRY(try_reader(self, "it survives empty input",
                   (rn_reader_trial){.path = images, .task = RN_READ_EMPTY}));
    if (operands->count == 1)
        TRY(try_sample(self, "a tiny IDX file",
                       (rn_reader_trial){.path = images, .task = RN_READ_WHOLE_IF_A_SET}));
    for (size_t i = 1; i < operands->count; i++)
        TRY(try_sample(self, operands->items[i],
                       (rn_reader_trial){.path = operands->items[i], .task = RN_READ_WHOLE}));
    return RN_OK;
}

/* `selector` is the override that puts a module to use, on either side of its name. */
static const struct kind_of_check {
    const char *kind;
    const char *selector[2];
    rn_status (*run)(checker *);
    const char *never_tried;
} kinds_of_check[] = {
    {"hook",
     {"hook.", ".enabled=yes"},
     run_trials,
     "predict, --tta, several ranks, and any callback that it hands over only for those"},
    {"reader", {"data.readers=", ""}, check_reader, NULL},
    {"model",
     {"model.type=", ""},
     run_trials,
     "report, profile, attach, detach, send_bytes_to, write_onnx, and several ranks"},
    {"backend", {"run.backend=", ""}, check_backend, "a run on several ranks"},
    {"comm", {0}, NULL, "all of its callbacks; train under mpirun to try them"},
    {"hub", {0}, NULL, "fetch; a model named hf://OWNER/NAME calls it"},
    {"importer", {0}, NULL, "all of its callbacks; model.init and model.pretrained call them"},
    {"source", {0}, NULL, "all of its callbacks; every job calls them"},
    {"store", {0}, NULL, "all of its callbacks; every job calls them"},
    {"audit", {0}, NULL, "examine; `runner check-data` calls it"},
};

static void report_unreached(const checker *self, const json_t *description)
{
    const bool is_reader = same(string_at(description, "kind"), "reader");
    const json_t *points = json_object_get(description, "points");
    const char *point;

    /* A hook is asked for its plans in every job that learns. */
    for (size_t i = 0; (point = json_string_value(json_array_get(points, i))); i++)
        if (!json_object_get(self->reached, point) && !after_prefix(point, "plan_"))
            report_untried(point, is_reader ? " on a sound file; name one after the module"
                                            : ", which none of the jobs came to");
}

/* The module's own folder comes first and its selector last, so it is the one that is tried. */
static rn_status select_module(checker *self, const struct kind_of_check *kind, const char *path)
{
    const char *file = last_component(path);

    APPEND(self->pool, self->plugin_dirs, parent_of(self->pool, path));
    NEED(LAST(self->plugin_dirs));
    EACH(folder, self->line->plugin_dirs)
        APPEND(self->pool, self->plugin_dirs, *folder);
    EACH(override, self->line->overrides)
        APPEND(self->pool, self->overrides, *override);
    APPEND(self->pool, self->overrides,
           pool_format(self->pool, "%s%.*s%s", kind->selector[0], (int)strcspn(file, "."), file,
                       kind->selector[1]));
    NEED(LAST(self->overrides));
    return RN_OK;
}

static rn_status check(checker *self, const char *path, const json_t *description)
{
    const struct kind_of_check *kind = kinds_of_check;

    if (!report(self, "it loads, with a valid descriptor", string_at(description, "error")))
        return RN_OK;
    while (kind < &kinds_of_check[COUNT(kinds_of_check) - 1] &&
           !same(kind->kind, string_at(description, "kind")))
        kind++;
    if (self->line->operands.count > 1 && kind->run != check_reader)
        return refuse("unexpected '%s': only a reader is tried on sample files",
                      self->line->operands.items[1]);
    report(self, "it has a summary", *string_at(description, "summary") ? "" : "set .summary");
    if (kind->run) {
        TRY(select_module(self, kind, path));
        TRY(prepare_trial(self->pool, self->folder));
        TRY(kind->run(self));
    }
    if (self->failures)
        return RN_OK;
    report_unreached(self, description);
    if (kind->never_tried)
        report_untried(kind->never_tried, "");
    return RN_OK;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

rn_status command_check_plugin(command_line *line)
{
    const char *temporary = getenv("TMPDIR"), *file = line->operands.items[0];
    char *folder =
        pool_format(&line->pool, "%s/runner-XXXXXX", temporary && *temporary ? temporary : "/tmp");
    const char *path = strchr(file, '/') ? file : pool_format(&line->pool, "./%s", file);
    checker self = {.line = line, .pool = &line->pool, .folder = folder};
    json_t *description;

    NEED(folder && path);
    EACH(operand, line->operands)
        if (access(*operand, F_OK) != 0)
            return refuse("cannot open %s: %s", *operand, strerror(errno));
    if (!mkdtemp(folder))
        return fail_errno("create", folder);
    json_t *all = json_array();
    rn_status status =
        probe_plugins(self.pool, (module_files){&(module_file){.path = path}, 1, 0}, all);

    description = json_incref(json_array_get(all, 0));
    json_decref(all);

    if (status == RN_OK) {
        self.scalars = json_object();
        self.reached = json_object();
        status = check(&self, path, description);
        json_decref(self.reached);
        json_decref(self.scalars);
        json_decref(description);
    }
    nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    TRY(status);
    return self.failures ? fail("%s breaks the ABI's rules", file) : RN_OK;
}
