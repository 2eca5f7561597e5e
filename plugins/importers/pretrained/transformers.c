/* transformers' config.json gives a model's sizes, and a second file its preprocessing. */
#include "library.h"

#include <math.h>

enum { PILLOW_BILINEAR = 2, PILLOW_BICUBIC = 3, USUAL_LABELS = 2 };
/* From this size on, the processor that has a crop_pct stretches the whole picture. */
enum { LEAST_UNCROPPED = 384 };

static int64_t integer_at(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

/* A transformer has a position embedding for each patch of a square picture. */
static rn_status derive_grid(const family *family)
{
    const int64_t side = integer_at(family->facts, "image_size");
    const int64_t patch = integer_at(family->facts, "patch_size");

    if (!json_object_get(family->facts, "patch_size"))
        return RN_OK;
    if (patch < 1 || side < patch)
        return refuse("expected one number each for image_size and patch_size");
    NEED(json_object_set_new(family->facts, "grid", json_integer(side / patch)) == 0);
    return RN_OK;
}

/* ---- Reading ---- */

/* "BitImageProcessorFast" and "BitFeatureExtractor" are both [processor.bit]. */
static rn_status find_processor(call *call, const family *family, const json_t *given,
                                const char **section)
{
    const char *type = text_at(given, "image_processor_type");

    type = *type ? type : text_at(given, "feature_extractor_type");
    type = *type ? type : family_key(family, "processor");
    const char *end = strstr(type, "ImageProcessor");

    end = end ? end : strstr(type, "FeatureExtractor");
    char *name = pool_format(&call->memory, "processor.%.*s", end ? (int)(end - type) : 100, type);

    NEED(name);
    *section = lowercase(name);
    return section_of(family, name) ? RN_OK : refuse("runner lacks the processor %.100s", type);
}

typedef struct extent {
    int64_t height, width;
    bool is_shortest_edge; /* the picture keeps its shape */
} extent;

static extent extent_of(const json_t *size, bool number_is_square)
{
    const int64_t side =
        json_is_object(size) ? integer_at(size, "shortest_edge") : json_integer_value(size);

    if (!side || integer_at(size, "longest_edge"))
        return (extent){integer_at(size, "height"), integer_at(size, "width"), false};
    return (extent){side, side, json_is_object(size) || !number_is_square};
}

static rn_status read_framing(const json_t *processor, preprocessing *how)
{
    const bool is_square = json_is_true(json_object_get(processor, "default_to_square"));
    extent resized = extent_of(json_object_get(processor, "size"), is_square), cropped = resized;

    if (json_is_false(json_object_get(processor, "do_resize")) ||
        json_is_true(json_object_get(processor, "do_pad")))
        return refuse("runner lacks a processor that pads, or that does not resize");
    how->crop_ratio = 1;
    if (json_is_true(json_object_get(processor, "do_center_crop"))) {
        cropped = extent_of(json_object_get(processor, "crop_size"), true);
        how->crop_ratio = (double)cropped.height / (double)resized.height;
        if (resized.is_shortest_edge ? cropped.width != cropped.height
                                     : cropped.width != resized.width)
            return refuse("runner lacks a crop_size of another shape than the size");
    } else if (!json_object_get(processor, "crop_pct")) {
        if (resized.is_shortest_edge)
            return refuse("runner lacks a processor that gives each picture a size of its own");
    } else if (resized.height < LEAST_UNCROPPED)
        how->crop_ratio = number_at(processor, "crop_pct");
    else
        resized.is_shortest_edge = false;
    how->height = cropped.height;
    how->width = cropped.width;
    how->stretches = !resized.is_shortest_edge;
    return RN_OK;
}

static rn_status read_processor(call *call, const json_t *processor, published *model)
{
    const int64_t filter = integer_at(processor, "resample");
    const bool rescales = !json_is_false(json_object_get(processor, "do_rescale"));
    const bool normalizes = !json_is_false(json_object_get(processor, "do_normalize"));
    const double factor = number_at(processor, "rescale_factor");
    preprocessing how = {
        .channels = integer_at(model->config, "num_channels"),
        .is_bicubic = filter == PILLOW_BICUBIC,
        .mean = normalizes ? json_object_get(processor, "image_mean") : parse_setting(call, "0"),
        .std = normalizes ? json_object_get(processor, "image_std") : parse_setting(call, "1"),
        .unit = factor > 0 ? 1 / factor : WHITE};

    if (filter != PILLOW_BILINEAR && filter != PILLOW_BICUBIC)
        return refuse("runner lacks that resample; it has 2, bilinear, and 3, bicubic");
    if (!rescales)
        how.unit = 1;
    TRY(read_framing(processor, &how));
    return put_preprocessing(&how, model->data);
}

static rn_status read_preprocessing(call *call, const json_t *given, published *model)
{
    const char *section, *key;
    json_t *processor, *value;

    TRY(find_processor(call, &model->family, given, &section));
    TRY(values_of(call, &model->family, section, &processor));
    json_object_foreach((json_t *)given, key, value)
        if (!json_is_null(value))
            NEED(json_object_set(processor, key, value) == 0);
    return read_processor(call, processor, model);
}

static rn_status read_repository(call *call, const repository *repository, const json_t *config,
                                 published *model)
{
    json_t *given = NULL;

    if (json_lists(json_object_get(config, "architectures"),
                   family_key(&model->family, "classifier"))) {
        model->labels = json_object_get(config, "id2label");
        model->classes = model->labels ? (int64_t)json_object_size(model->labels) : USUAL_LABELS;
    }
    if (has_file(call, repository, PREPROCESSOR_FILE))
        TRY(read_json(call, repository, PREPROCESSOR_FILE, &given));
    else
        tell(&call->listener, RN_WARNING,
             "%s has no " PREPROCESSOR_FILE ", so it gets the usual data.size, data.mean and "
             "data.std of its architecture",
             repository->name);
    TRY_IN(read_preprocessing(call, given, model), PREPROCESSOR_FILE);
    return RN_OK;
}

/* ---- Writing ---- */

static json_t *size_before_crop(const preprocessing *how)
{
    const json_int_t side = (json_int_t)floor((double)how->height / how->crop_ratio + 1e-6);

    return how->stretches ? json_pack("{sI sI}", "height", side, "width", (json_int_t)how->width)
                          : json_pack("{sI}", "shortest_edge", side);
}

/* This one processor can do all that the others do. */
static json_t *processor_for(const preprocessing *how)
{
    return json_pack("{ss sb so si sb s{sI sI} sO sO}", "image_processor_type", "BitImageProcessor",
                     "do_convert_rgb", how->channels == 3, "size", size_before_crop(how),
                     "resample", how->is_bicubic ? PILLOW_BICUBIC : PILLOW_BILINEAR,
                     "do_center_crop", true, "crop_size", "height", (json_int_t)how->height,
                     "width", (json_int_t)how->width, "image_mean", how->mean, "image_std",
                     how->std);
}

static rn_status add_classifier(const published *model, json_t *config)
{
    json_t *names = json_object(), *numbers = json_object(), *label;
    int failed = 0;
    size_t i;

    json_array_foreach(model->labels, i, label) {
        char digits[24];

        snprintf(digits, sizeof digits, "%zu", i);
        failed |= json_object_set(names, digits, label);
        failed |=
            json_object_set_new(numbers, json_string_value(label), json_integer((json_int_t)i));
    }
    failed |= json_object_update_new(config, json_pack("{s[s] so so}", "architectures",
                                                       family_key(&model->family, "classifier"),
                                                       "id2label", names, "label2id", numbers));
    NEED(!failed);
    return RN_OK;
}

static rn_status write_repository(call *call, const published *model, json_t *files)
{
    json_t *config = model->config;
    preprocessing how;

    TRY(get_preprocessing(call, model->data, &how));
    if (model->classes)
        TRY(add_classifier(model, config));
    NEED(json_object_update_new(config,
                                json_pack("{ss sI}", "model_type", model->family.architecture,
                                          "num_channels", (json_int_t)how.channels)) == 0);
    NEED(json_object_update_new(files, json_pack("{so sO}", PREPROCESSOR_FILE, processor_for(&how),
                                                 RN_REPOSITORY_CONFIG, config)) == 0);
    return RN_OK;
}

const library transformers_library = {.name = "transformers",
                                      .architecture_key = "model_type",
                                      .file_count = UP_TO_PREPROCESSOR,
                                      .derive = derive_grid,
                                      .read = read_repository,
                                      .write = write_repository};
