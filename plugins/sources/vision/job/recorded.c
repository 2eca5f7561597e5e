/* The preprocessing as a model records it. */
#include "../vision.h"

#include "../index/targets.h"

/* They describe the training clips, and change no input. */
#define LENGTH_KEYS "clip_seconds, clip_frames"

static json_t *choice_as_json(const char *key, int32_t position)
{
    const rn_option *option = joined_keys->options;
    int length;

    while (!same(option->name, key))
        option++;
    const char *word = word_at(option->choices, position, &length);

    return json_stringn(word, (size_t)length);
}

static json_t *decoding_as_json(const decoding_settings *settings)
{
    json_t *background = json_array(), *range = json_array();

    EACH(level, settings->background)
        json_array_append_new(background, json_integer(*level));
    EACH(end, settings->pixel_range)
        json_array_append_new(range, json_value(*end));
    return json_pack("{sb sb so sb so sb sb}", "tone_map", settings->tone_map, "blend_alpha",
                     settings->blend_alpha, "background", background, "stretch_range",
                     settings->stretch_range, "pixel_range", range, "reduce_jpeg",
                     settings->reduce_jpeg, "page_bands", settings->page_bands);
}

json_t *vision_preprocessing(const rn_source *source)
{
    const preprocessing *settled = &((const vision *)source->state)->preprocessing;
    const data_settings *settings = settled->settings;
    json_t *mean = json_array(), *std = json_array();

    for (int64_t c = 0; c < settled->channels; c++) {
        json_array_append_new(mean, json_real(settled->mean[c]));
        json_array_append_new(std, json_real(settled->std[c]));
    }
    json_t *all = json_pack("{s[ii] si so so sf so so}", "size", (int)settled->height,
                            (int)settled->width, "channels", (int)settled->channels, "resize",
                            choice_as_json("resize", settings->resize), "interpolation",
                            choice_as_json("interpolation", settings->interpolation), "crop_ratio",
                            settings->crop_ratio, "mean", mean, "std", std);

    if (settings->crop_rounding != ROUND_DOWN)
        json_object_set_new(all, "crop_rounding",
                            choice_as_json("crop_rounding", settings->crop_rounding));
    if (settled->clips)
        json_object_update_new(
            all, json_pack("{si so so so sb si}", "frames", (int)settled->frames, "sampling",
                           choice_as_json("sampling", settings->sampling), "frame_interval",
                           json_value(settled->frame_interval), "fps", json_value(settings->fps),
                           "repeat_last", settings->repeat_last, "flow", (int)settings->flow));
    if (source->task != RN_SINGLE_LABEL)
        json_object_set_new(all, "task", json_string(name_of_task(source->task)));
    if (source->target_mean) {
        const int64_t count = source->classes.count;

        json_object_set_new(all, "target_mean", json_reals(source->target_mean, count));
        json_object_set_new(all, "target_std", json_reals(source->target_std, count));
    }
    record_length(settings, all);
    json_object_update_new(all, decoding_as_json(&settings->decoding));
    return all;
}

/* A key of decoding that a model does not record was off or unset when it was trained. */
static const char *newly_in_force(const json_t *ours, const json_t *theirs)
{
    for (const rn_option *option = decoding_options; theirs && option->name; option++) {
        const json_t *value = json_object_get(ours, option->name);

        if (!json_object_get(theirs, option->name) &&
            (json_is_true(value) || json_array_size(value)))
            return option->name;
    }
    return NULL;
}

const char *vision_changed_preprocessing(const rn_source *source, json_t *recorded)
{
    json_t *ours = vision_preprocessing(source), *theirs;
    const char *key;

    json_object_foreach(recorded, key, theirs)
        if (!json_equal(theirs, json_object_get(ours, key)) && position_in(LENGTH_KEYS, key) < 0)
            break;
    if (!key && recorded && json_object_get(ours, "crop_rounding") &&
        !json_object_get(recorded, "crop_rounding"))
        key = "crop_rounding";
    key = key ? key : newly_in_force(ours, recorded);
    json_decref(ours);
    return key;
}

bool vision_knows_preprocessing(const char *key)
{
    static const char known[] = "size, channels, resize, interpolation, crop_ratio, mean, std, "
                                "frames, sampling, frame_interval, fps, repeat_last, flow, "
                                "crop_rounding, task, target_mean, target_std, " LENGTH_KEYS;
    const rn_option *option = decoding_options;

    while (option->name && !same(option->name, key))
        option++;
    return option->name || position_in(known, key) >= 0;
}

static void warn_of_other_normalisation(const rn_source *source, const rn_stored_data *stored)
{
    json_t *ours = vision_preprocessing(source);
    const json_t *theirs = stored->preprocessing;

    for (const char *const *key = (const char *[]){"mean", "std", NULL}; theirs && *key; key++)
        if (!json_equal(json_object_get(ours, *key), json_object_get(theirs, *key)))
            tell(source->listener, RN_WARNING, "data.%s is not what %s was trained with", *key,
                 stored->path);
    json_decref(ours);
}

int64_t vision_compare_first_weights(const rn_source *source, const rn_stored_data *stored)
{
    const int64_t seen = count_seen_by(source, stored);

    warn_of_other_normalisation(source, stored);
    if (seen)
        tell(source->listener, RN_WARNING,
             "%s was trained on this run's validation samples, so the scores will be too good",
             stored->path);
    return seen;
}
