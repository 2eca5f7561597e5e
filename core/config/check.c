/* Rules that span several of the core's keys. */
#include "core/config/config.h"

#include "core/base/files.h"
#include "core/modules/value.h"

static const rn_dependency dependencies[] = {
    {"model", "pretrained_head", "pretrained", RN_ANY_VALUE},
    {"model", "pretrained_shift", "pretrained", RN_ANY_VALUE},
    {"train", "shuffle", "sampler", RN_RIVAL},
    {"train", "steps", "schedule", "step"},
    {"train", "gamma", "schedule", "step"},
    {"train", "lr_end", "schedule", "step, cosine"},
};

/* A value is used or refused, unless a later overlay has made it moot: then it gives way. */
static rn_status drop_or_refuse(config *config, const char *section, setting *moot,
                                const setting *cause)
{
    if (has_default_value(moot))
        return RN_OK;
    if (moot->origin.overlay < cause->origin.overlay)
        return restore_default(&config->pool, moot);
    const char *value = format_value(&config->pool, cause->option, cause->field);

    NEED(value);
    return refuse("%s: %s.%s would have no effect with %s.%s = %s (%s)", moot->origin.place,
                  section, moot->option->name, section, cause->option->name,
                  *value ? value : "(unset)", cause->origin.place);
}

static rn_status choose_one(config *config, const char *section, const char *key, const char *rival)
{
    setting *one = setting_of(config, section, key), *other = setting_of(config, section, rival);

    if (has_default_value(one) || has_default_value(other))
        return RN_OK;
    return one->origin.overlay <= other->origin.overlay
               ? drop_or_refuse(config, section, one, other)
               : drop_or_refuse(config, section, other, one);
}

/* Steps that a base gave in one unit mean nothing in the other. */
static rn_status choose_unit(config *config)
{
    const bool had_both = config->train.epochs && config->train.iters;
    setting *steps = setting_of(config, "train", "steps");

    TRY(choose_one(config, "train", "epochs", "iters"));
    const setting *length = setting_of(config, "train", config->train.epochs ? "epochs" : "iters");

    return had_both && steps->origin.overlay < length->origin.overlay
               ? restore_default(&config->pool, steps)
               : RN_OK;
}

static rn_status check_dependency(config *config, const rn_dependency *rule)
{
    const setting *selector = setting_of(config, rule->section, rule->selector);
    const char *value = format_value(&config->pool, selector->option, selector->field);

    NEED(value);
    if (same(rule->values, RN_RIVAL))
        return choose_one(config, rule->section, rule->key, rule->selector);
    if (same(rule->values, RN_ANY_VALUE) ? !has_default_value(selector)
                                         : position_in(rule->values, last_component(value)) >= 0)
        return RN_OK;
    return drop_or_refuse(config, rule->section, setting_of(config, rule->section, rule->key),
                          selector);
}

static bool never_falls(rn_ints list)
{
    for (int64_t i = 1; i < list.count; i++)
        if (list.items[i] < list.items[i - 1])
            return false;
    return true;
}

static rn_status refuse_unmet(const config *config, rn_unmet_need unmet)
{
    return refuse("%s: %s.%s needs %s", setting_of(config, unmet.section, unmet.key)->origin.place,
                  unmet.section, unmet.key, unmet.need);
}

static rn_status check_joined(config *config, const joined_plugin *plugin)
{
    for (const rn_dependency *rule = plugin->joining->dependencies; rule && rule->section; rule++)
        TRY(check_dependency(config, rule));
    const rn_unmet_need unmet = plugin->joining->check(plugin->state);

    return unmet.section ? refuse_unmet(config, unmet) : RN_OK;
}

static rn_status check_values(const config *config)
{
    const parallel_settings *parallel = &config->parallel;
    const struct {
        const char *section, *key, *need;
        bool holds;
    } rules[] = {
        {"train", "steps", "a rising list", never_falls(config->train.steps)},
        {"parallel", "tensor_size", "parallel.tensor",
         parallel->tensor_size <= 1 || parallel->tensor != RN_NO_GRID},
        {"parallel", "depth", "parallel.tensor = 2.5d",
         parallel->depth <= 1 || parallel->tensor == RN_GRID_2_5D},
        {"parallel", "cuts", "one name fewer than parallel.pipeline has stages",
         !parallel->cuts.count || parallel->cuts.count == parallel->pipeline - 1},
    };

    for (size_t i = 0; i < COUNT(rules); i++)
        if (!rules[i].holds)
            return refuse_unmet(config,
                                (rn_unmet_need){rules[i].section, rules[i].key, rules[i].need});
    return RN_OK;
}

rn_status check_settings(config *config)
{
    TRY(choose_unit(config));
    for (size_t i = 0; i < COUNT(dependencies); i++)
        TRY(check_dependency(config, &dependencies[i]));
    TRY(check_joined(config, &config->source));
    TRY(check_joined(config, &config->engine));
    return check_values(config);
}
