/* Rules that span several of the core's keys. */
#include "core/config/config.h"

#include "core/modules/value.h"

static const rn_dependency dependencies[] = {
    {"train", "steps", "schedule", "step"},
    {"train", "gamma", "schedule", "step"},
    {"train", "lr_end", "schedule", "step, cosine"},
    {"data", "crop_ratio", "resize", "crop"},
    {"data", "crop_scale", "resize", "crop, stretch"},
    {"data", "frame_interval", "sampling", "dense"},
    {"data", "keep_tail_frames", "sampling", "segments"},
    {"data", "jitter", "flow", "0"},
};

static setting *setting_of(const config *config, const char *section, const char *key)
{
    return find_setting(find_group(config, section), key);
}

/* A value is used or refused, unless a later layer has made it moot: then it gives way. */
static rn_status drop_or_refuse(config *config, const char *section, setting *moot,
                                const setting *cause)
{
    if (has_default_value(moot))
        return RN_OK;
    if (moot->origin.layer < cause->origin.layer)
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
    return one->origin.layer <= other->origin.layer ? drop_or_refuse(config, section, one, other)
                                                    : drop_or_refuse(config, section, other, one);
}

/* Steps that a base gave in one unit mean nothing in the other. */
static rn_status choose_unit(config *config)
{
    const bool had_both = config->train.epochs && config->train.iters;
    setting *steps = setting_of(config, "train", "steps");

    TRY(choose_one(config, "train", "epochs", "iters"));
    const setting *length = setting_of(config, "train", config->train.epochs ? "epochs" : "iters");

    return had_both && steps->origin.layer < length->origin.layer
               ? restore_default(&config->pool, steps)
               : RN_OK;
}

static rn_status check_dependency(config *config, const rn_dependency *rule)
{
    const setting *selector = setting_of(config, rule->section, rule->selector);
    const char *value = format_value(&config->pool, selector->option, selector->field);

    NEED(value);
    if (position_in(rule->values, value) >= 0)
        return RN_OK;
    return drop_or_refuse(config, rule->section, setting_of(config, rule->section, rule->key),
                          selector);
}

static rn_status check_clip_keys(config *config)
{
    static const char *const keys[] = {"sampling",    "frame_interval",   "fps",
                                       "repeat_last", "keep_tail_frames", "flow",
                                       "time_columns"};

    for (size_t i = 0; i < COUNT(keys) && !config->data.frames; i++)
        TRY(drop_or_refuse(config, "data", setting_of(config, "data", keys[i]),
                           setting_of(config, "data", "frames")));
    return RN_OK;
}

static bool is_interval(rn_reals pair)
{
    return pair.count == 2 && pair.items[0] <= pair.items[1];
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
    const data_settings *data = &config->data;
    const rn_texts times = data->source.time_columns;
    const parallel_settings *parallel = &config->parallel;
    const struct {
        const char *section, *key, *need;
        bool holds;
    } rules[] = {
        {"data", "size", "a side, or a height and a width", data->size.count <= 2},
        {"data", "crop_scale", "the least, then the greatest",
         !data->crop_scale.count || is_interval(data->crop_scale)},
        {"data", "crop_aspect", "the least, then the greatest", is_interval(data->crop_aspect)},
        {"data", "jitter", "brightness, contrast, saturation, and a hue of at most 0.5",
         data->jitter.count < 4 || (data->jitter.count == 4 && data->jitter.items[3] <= 0.5)},
        {"data", "channels", "two for each pair of data.flow",
         !data->flow || !data->channels || data->channels == 2 * data->flow},
        {"data", "time_columns", "the start's column and the end's, or none",
         times.count == 0 || times.count == 2 ||
             (times.count == 1 && same(times.items[0], "none"))},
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
    TRY(choose_one(config, "data", "holdout", "val"));
    TRY(check_clip_keys(config));
    for (size_t i = 0; i < COUNT(dependencies); i++)
        TRY(check_dependency(config, &dependencies[i]));
    TRY(check_joined(config, &config->engine));
    return check_values(config);
}
