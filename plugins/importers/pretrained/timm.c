/* timm's config.json names an architecture, and holds the preprocessing in `pretrained_cfg`. */
#include "library.h"

static rn_status read_preprocessing(const json_t *cfg, json_t *data)
{
    const json_t *input = json_object_get(cfg, "input_size");
    const char *mode = text_at(cfg, "crop_mode"), *filter = text_at(cfg, "interpolation");

    if (position_in("center, squash", mode) < 0)
        return refuse("runner lacks the crop_mode '%.40s'; it has center and squash", mode);
    if (position_in("bilinear, bicubic", filter) < 0)
        return refuse("runner lacks the interpolation '%.40s'; it has bilinear and bicubic",
                      filter);
    return put_preprocessing(
        &(preprocessing){.channels = json_integer_value(json_array_get(input, 0)),
                         .height = json_integer_value(json_array_get(input, 1)),
                         .width = json_integer_value(json_array_get(input, 2)),
                         .stretches = strcasecmp(mode, "squash") == 0,
                         .is_bicubic = strcasecmp(filter, "bicubic") == 0,
                         .crop_ratio = number_at(cfg, "crop_pct"),
                         .mean = json_object_get(cfg, "mean"),
                         .std = json_object_get(cfg, "std"),
                         .unit = WHITE},
        data);
}

/* timm needs these to adapt a model that it loads, so an export hands them back. */
static rn_status keep_for_export(const json_t *cfg, json_t *kept)
{
    static const char *const keys[] = {"first_conv", "classifier", "fixed_input_size"};

    for (size_t i = 0; i < COUNT(keys); i++)
        if (json_object_get(cfg, keys[i]))
            NEED(json_object_set(kept, keys[i], json_object_get(cfg, keys[i])) == 0);
    return RN_OK;
}

/* The family's values come first, then those of `pretrained_cfg`, and then those beside it. Early
 * repositories have them all at the top. */
static rn_status read_repository(call *call, const repository *repository, const json_t *config,
                                 published *model)
{
    json_t *cfg;

    (void)repository;
    TRY(values_of(call, &model->family, "pretrained_cfg", &cfg));
    if (json_is_object(json_object_get(config, "pretrained_cfg")))
        NEED(json_object_update(cfg, json_object_get(config, "pretrained_cfg")) == 0);
    NEED(json_object_update(cfg, (json_t *)config) == 0);
    model->classes = json_integer_value(json_object_get(cfg, "num_classes"));
    model->labels = json_object_get(cfg, json_object_get(cfg, "labels") ? "labels" : "label_names");
    TRY(keep_for_export(cfg, model->config));
    return read_preprocessing(cfg, model->data);
}

static rn_status write_repository(call *call, const published *model, json_t *files)
{
    const json_int_t classes = model->classes;
    preprocessing how;

    TRY(get_preprocessing(call, model->data, &how));
    json_t *cfg =
        keep(call, json_pack("{s[III] ss ss sf sO sO sI}", "input_size", (json_int_t)how.channels,
                             (json_int_t)how.height, (json_int_t)how.width, "crop_mode",
                             how.stretches ? "squash" : "center", "interpolation",
                             how.is_bicubic ? "bicubic" : "bilinear", "crop_pct", how.crop_ratio,
                             "mean", how.mean, "std", how.std, "num_classes", classes));

    NEED(cfg);
    TRY(keep_for_export(model->config, cfg));
    NEED(json_object_set_new(files, RN_REPOSITORY_CONFIG,
                             json_pack("{ss sI sO* sO}", "architecture", model->family.architecture,
                                       "num_classes", classes, "label_names",
                                       classes ? model->labels : NULL, "pretrained_cfg", cfg)) ==
         0);
    return RN_OK;
}

const library timm_library = {.name = "timm",
                              .architecture_key = "architecture",
                              .file_count = UP_TO_WEIGHTS,
                              .read = read_repository,
                              .write = write_repository};
