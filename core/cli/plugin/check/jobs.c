/* The tiny jobs that a plugin takes part in, and what must come of them. */
#include "core/cli/plugin/check/check.h"

#include "core/base/files.h"

enum { INTERRUPT_AFTER = 9 };

config_request trial_config(const checker *self)
{
    return (config_request){.path = absolute_path(self->pool, self->folder, "trial.ini"),
                            .overrides = texts_of(self->overrides),
                            .plugin_dirs = texts_of(self->plugin_dirs)};
}

static const char *checkpoint_of(const checker *self, const char *run_name)
{
    return pool_format(self->pool, "%s/%s/last" RN_CHECKPOINT_SUFFIX, self->folder, run_name);
}

/* `more` is overrides, which end with NULL; or NULL. */
static rn_status run_job(checker *self, const char *run_name, trial trial, const char *const *more,
                         outcome *outcome)
{
    const char *dir = pool_format(self->pool, "run.dir=%s/%s", self->folder, run_name);
    name_list overrides = {0};

    trial.job.config = trial_config(self);
    NEED(dir && trial.job.config.path);
    EACH(override, self->overrides)
        APPEND(self->pool, overrides, *override);
    for (; more && *more; more++)
        APPEND(self->pool, overrides, *more);
    APPEND(self->pool, overrides, dir);
    trial.job.config.overrides = texts_of(overrides);
    return in_child(self->pool, run_trial, &trial, TRIAL_SECONDS, outcome);
}

static rn_status try_job(checker *self, const char *rule, const char *run_name, trial trial)
{
    outcome outcome;

    TRY(run_job(self, run_name, trial, NULL, &outcome));
    report_outcome(self, rule, &outcome);
    json_object_set(self->scalars, run_name, json_object_get(outcome.result, "scalars"));
    json_decref(outcome.result);
    return RN_OK;
}

static rn_status compare_runs(checker *self)
{
    const char *unbroken = checkpoint_of(self, "unbroken"),
               *resumed = checkpoint_of(self, "resumed");
    const char *differs, *name;
    json_t *value;

    NEED(unbroken && resumed);
    TRY(compare_checkpoints(self->pool, unbroken, resumed, 0, &differs));
    json_object_foreach(json_object_get(self->scalars, "resumed"), name, value)
        if (!differs &&
            !json_equal(value, json_object_get(json_object_get(self->scalars, "unbroken"), name)))
            differs = strchr(name, '/') + 1;
    if (differs)
        explain("%s differs; %s, and draw with rn_random_for", differs,
                self->file->kind == RN_KIND_OPTIMIZER
                    ? "keep state in the call's states and scalars"
                : is_instance_kind(self->file->kind) ? "keep nothing in rn_state that changes"
                                                     : "keep state with rn_keep");
    report(&self->failures, "a resumed run ends as an unbroken one does", differs ? reason() : "");
    return RN_OK;
}

static rn_status run_prediction(checker *self, bool with_options, outcome *outcome)
{
    const char *own = pool_format(self->pool, "hook.%s.", self->file->name);
    const char *model = absolute_path(self->pool, self->folder, "unbroken");
    const char *picture = absolute_path(self->pool, self->folder, "images");
    trial trial = {.job = {.kind = RN_JOB_PREDICT, .weights = model, .inputs = {&picture, 1}}};
    name_list overrides = {0};

    NEED(own && model && picture);
    EACH(override, self->overrides)
        if (after_prefix(*override, "run.") || (with_options && after_prefix(*override, own)))
            APPEND(self->pool, overrides, *override);
    trial.job.config = (config_request){.overrides = texts_of(overrides),
                                        .plugin_dirs = texts_of(self->plugin_dirs)};
    return in_child(self->pool, run_trial, &trial, TRIAL_SECONDS, outcome);
}

/* With the model alone, which brings the plugins that are part of it, but none of their paths.
 * Giving a hook its options at once would turn it on even if it is no part of the model. */
static rn_status try_predicting(checker *self)
{
    outcome outcome;

    TRY(run_prediction(self, false, &outcome));
    if (self->file->kind == RN_KIND_HOOK && *string_at(outcome.result, "error")) {
        json_decref(outcome.result);
        TRY(run_prediction(self, true, &outcome));
    }
    if (self->file->kind != RN_KIND_HOOK || *fault_of(&outcome) ||
        json_lists(json_object_get(outcome.result, "hooks"), self->file->name))
        report_outcome(self, "it runs under predict, as part of the model", &outcome);
    json_decref(outcome.result);
    return RN_OK;
}

static bool may_be_part_of_model(const checker *self)
{
    return self->file->kind == RN_KIND_HOOK || self->file->kind == RN_KIND_LAYER ||
           json_lists(json_object_get(self->description, "callbacks"), "log_scores");
}

rn_status check_jobs(checker *self)
{
    const char *weights = checkpoint_of(self, "unbroken");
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
    if (!self->failures)
        TRY(compare_runs(self));
    return !self->failures && may_be_part_of_model(self) ? try_predicting(self) : RN_OK;
}

/* Each further input is the same as the first. */
static const char *line_of_layer(checker *self)
{
    const char *line = self->file->name;

    EACH(word, self->layer_words.entries) {
        const bool is_with = same(word->key, "with");

        if (!(line = pool_format(self->pool, "%s %s=%s", line, word->key,
                                 is_with ? "before" : word->text)))
            return NULL;
        for (const char *c = word->text; is_with && line && (c = strchr(c, ',')); c++)
            line = pool_format(self->pool, "%s,before", line);
        if (!line)
            return NULL;
    }
    return line;
}

rn_status check_jobs_with_layer(checker *self)
{
    static const char *const forms[] = {"before = relu", "before = tokens",
                                        "pool = avgpool\nbefore = flatten"};
    const char *line = line_of_layer(self), *refusal = NULL;
    outcome outcome;

    NEED(line);
    for (size_t i = 0; i < 2 * COUNT(forms) && !self->failures; i++) {
        const char *backbone = pool_format(
            self->pool,
            "conv1 = conv out=%d kernel=3 stride=2 pad=1\nrelu1 = relu\n%s\ntried = %s\n",
            i < COUNT(forms) ? 8 : 32, forms[i % COUNT(forms)], line);

        NEED(backbone);
        TRY(prepare_trial(self->pool, self->folder, backbone));
        TRY(run_job(self, "planned", (trial){.job.kind = RN_JOB_PLAN}, NULL, &outcome));
        const bool is_refused = *string_at(outcome.result, "error");

        if (!refusal)
            refusal =
                pool_format(self->pool, ", whose model it does not suit: %s", fault_of(&outcome));
        json_decref(outcome.result);
        NEED(refusal);
        if (!is_refused)
            return check_jobs(self);
    }
    if (refusal)
        report_untried("the tiny jobs", refusal);
    return RN_OK;
}

/* The reference back end leaves the work to the plugin. In a linear model, the two runs' rounding
 * errors stay small. */
rn_status check_kernel(checker *self)
{
    static const char rule[] = "the kernel that it names computes the same as its own code";
    static const char *const overrides[] = {
        "run.backend=reference",     "train.epochs=1",
        "train.weight_decay=0.1",    "train.label_smoothing=0.1",
        "train.class_weights=1,2,3", NULL};
    const char *names[] = {"plain", "kernel"}, *differs;
    const char *paths[] = {checkpoint_of(self, names[0]), checkpoint_of(self, names[1])};
    outcome outcome;

    NEED(paths[0] && paths[1]);
    TRY(prepare_trial(self->pool, self->folder, "flat1 = flatten\n"));
    for (size_t i = 0; i < COUNT(names) && !self->failures; i++) {
        TRY(run_job(self, names[i], (trial){.job.kind = RN_JOB_TRAIN}, overrides + i, &outcome));
        if (*fault_of(&outcome))
            report_outcome(self, rule, &outcome);
        json_decref(outcome.result);
    }
    if (self->failures)
        return RN_OK;
    TRY(compare_checkpoints(self->pool, paths[0], paths[1], 1e-4, &differs));
    if (differs)
        explain("%s differs between the two after a few steps", differs);
    report(&self->failures, rule, differs ? reason() : "");
    return RN_OK;
}
