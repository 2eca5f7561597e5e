/* Starts a plugin outside any job, for a rule to be tried on it. */
#include "core/cli/plugin/check/rig.h"

#include "core/config/choices.h"

typedef struct attempt {
    const checker *checker;
    const rule *rule;
} attempt;

/* As the tiny jobs are. */
static rn_run_info imagined_run(int32_t task)
{
    static const char *const names[TRIAL_CLASSES] = {"0", "1", "2"};
    static const double mean[] = {0, 0, 0}, std[] = {255, 255, 255};
    static int32_t labels[TRIAL_SAMPLES];
    static int64_t counts[TRIAL_CLASSES];
    static const double no_shift[TRIAL_CLASSES], no_scale[TRIAL_CLASSES] = {1, 1, 1};
    static float rows[TRIAL_SAMPLES * TRIAL_CLASSES];
    const float *targets = task == RN_SINGLE_LABEL ? NULL : rows;

    for (int i = 0; i < TRIAL_SAMPLES; i++) {
        counts[labels[i] = targets ? 0 : i % TRIAL_CLASSES]++;
        rows[i * TRIAL_CLASSES + i % TRIAL_CLASSES] = 1;
    }
    return (rn_run_info){.size = sizeof(rn_run_info),
                         .job = RN_JOB_TRAIN,
                         .world_size = 1,
                         .leads = 1,
                         .scores = 1,
                         .epochs = 4,
                         .iters = 4 * TRIAL_SAMPLES / 8,
                         .samples = {TRIAL_SAMPLES, TRIAL_SAMPLES},
                         .classes = TRIAL_CLASSES,
                         .class_names = names,
                         .batch = 8,
                         .batch_axes = 4,
                         .channels = 1,
                         .frames = 1,
                         .height = TRIAL_SIDE,
                         .width = TRIAL_SIDE,
                         .mean = mean,
                         .std = std,
                         .crop_ratio = 1,
                         .views = 1,
                         .labels = {labels, labels, labels},
                         .class_counts = counts,
                         .epoch_samples = TRIAL_SAMPLES,
                         .task = task,
                         .targets = {targets, targets, targets},
                         .target_mean = task == RN_REGRESSION ? no_shift : NULL,
                         .target_std = task == RN_REGRESSION ? no_scale : NULL};
}

static rn_status start_layer(rig *self)
{
    config *config = &self->config;
    const char *name = self->checker->file->name;
    const module *layer;
    group bound;

    if (is_block_or_built_in(config, name))
        return refuse("'%s' is the name of a built-in layer, which a line would get instead", name);
    TRY(require_module(&config->registry, RN_KIND_LAYER, name, &layer));
    void *state = pool_alloc(&config->pool, 1, layer->about.state_size);

    NEED(state);
    TRY(bind_section(&config->pool, NULL, &self->checker->layer_words,
                     (schema[]){{layer->about.options, state}, {0}}, &bound));
    const setting *with = find_setting(&bound, "with");

    if (with)
        self->further_inputs = with->option->type == RN_TYPE_TEXTS
                                   ? ((const rn_texts *)with->field)->count
                                   : **(const char **)with->field != '\0';
    if (self->further_inputs >= RN_MAX_INPUTS)
        return refuse("a layer has at most %d inputs", RN_MAX_INPUTS);
    return config->instances.start(&config->instances, &layer->about, "tried", state, &self->live);
}

static rn_status try_rule(rig *self, const rule *rule)
{
    const config_request request = trial_config(self->checker);
    const rn_instances *instances = &self->config.instances;
    const uint32_t kind = self->checker->file->kind;
    const char *name = NULL;

    NEED(request.path);
    self->info = imagined_run(self->checker->task);
    self->config.info = &self->info;
    TRY(config_load(&self->config, &request));
    EACH(plugin, self->config.named)
        name = plugin->key->kind == kind ? plugin->name : name;
    TRY(name ? instances->open(instances, kind, name, &self->live) : start_layer(self));
    return rule->check(self);
}

static json_t *try_in_child(void *context)
{
    static rig self;
    const attempt *attempt = context;

    self.checker = attempt->checker;
    const rn_status status = try_rule(&self, attempt->rule);

    return json_pack("{so so sb}", "error", json_text(status == RN_OK ? "" : reason()), "untried",
                     json_text(self.untried ? self.untried : ""), "moot", self.is_moot);
}

/* A layer that must have a second input gets one without being asked. */
static rn_status complete_layer_words(checker *self)
{
    section *words = &self->layer_words;
    const json_t *option;
    size_t i;

    words->origin.place = "command line";
    NEED(words->name = pool_format(self->pool, "layer.%s", self->file->name));
    json_array_foreach(json_object_get(self->description, "options"), i, option)
        if (same(string_at(option, "name"), "with") && !find_entry(words, "with") &&
            *string_at(option, "default"))
            TRY(put_entry(self->pool, words, (entry){"with", "other", words->origin}));
    return RN_OK;
}

rn_status check_rules(checker *self, const rule *rule)
{
    outcome outcome;

    if (self->file->kind == RN_KIND_LAYER)
        TRY(complete_layer_words(self));
    for (bool is_tried = true; rule && rule->title && is_tried && !self->failures; rule++) {
        TRY(in_child(self->pool, try_in_child, &(attempt){self, rule}, TRIAL_SECONDS, &outcome));
        if (!(is_tried = !*string_at(outcome.result, "untried")))
            report_untried("its contract and its gradients", string_at(outcome.result, "untried"));
        else if (!json_is_true(json_object_get(outcome.result, "moot")))
            report_outcome(self, rule->title, &outcome);
        json_decref(outcome.result);
    }
    return RN_OK;
}
