#include "model.h"

#include "published.h"
#include "renaming.h"

#include "core/base/files.h"

#include <inttypes.h>

enum { MAX_CLASSES = 1000000, IMAGENET_CLASSES = 1000 };

/* ---- Classes ---- */

/* The repositories that timm itself publishes have their data in their names. */
static bool is_timms_imagenet_model(const repository *repository, const published *model)
{
    return after_prefix(repository->name, RN_HUB_SCHEME "timm/") &&
           strstr(repository->name, "in1k") && model->classes == IMAGENET_CLASSES;
}

static json_t *borrow_labels(call *call, const char *lender)
{
    repository repository;
    json_t *config;

    if (repository_open(call, lender, NULL, &repository) != RN_OK ||
        read_json(call, &repository, RN_REPOSITORY_CONFIG, &config) != RN_OK)
        return NULL;
    json_t *labels = json_object_get(config, "id2label");

    return json_object_size(labels) == IMAGENET_CLASSES ? labels : NULL;
}

static void seek_labels(call *call, const repository *repository, published *model)
{
    const char *lender = family_key(&model->family, "imagenet_labels");

    if (*lender && is_timms_imagenet_model(repository, model))
        model->labels = borrow_labels(call, lender);
    forget_reason();
    if (model->labels)
        tell(&call->listener, RN_INFO, "%s does not name its classes; ImageNet's are taken from %s",
             repository->name, lender);
    else
        tell(&call->listener, RN_WARNING,
             "%s does not name its classes, so their numbers stand for them", repository->name);
}

/* ImageNet has a crane that flies and one that lifts, so the second becomes "crane (517)". */
static rn_status list_classes(call *call, const published *model, json_t *classes)
{
    json_t *seen = keep(call, json_object());

    if (json_is_array(model->labels) && (int64_t)json_array_size(model->labels) != model->classes)
        return refuse("it has %" PRId64 " classes, and %zu names for them", model->classes,
                      json_array_size(model->labels));
    for (int64_t i = 0; i < model->classes; i++) {
        const char *number = pool_format(&call->memory, "%" PRId64, i);

        NEED(number);
        const char *name = json_is_array(model->labels)
                               ? json_string_value(json_array_get(model->labels, (size_t)i))
                               : text_at(model->labels, number);

        name = name && *name ? name : number;
        while (json_object_get(seen, name))
            NEED(name = pool_format(&call->memory, "%s (%s)", name, number));
        NEED(json_object_set(seen, name, json_true()) == 0 &&
             json_array_append_new(classes, json_string(name)) == 0);
    }
    return RN_OK;
}

/* ---- Opening ---- */

static rn_status open_weights(const char *path, safetensors *file)
{
    TRY(safetensors_open(file, path));
    return safetensors_verify(file);
}

/* Whatever metadata the file had of its own, the repository's configs are what counts. */
static rn_status add_metadata(call *call, const published *model, const json_t *classes,
                              safetensors *file)
{
    const char *preprocessing = as_json(call, model->data, 0), *names = as_json(call, classes, 0);
    char *definition;

    TRY(write_definition(call, model, model->classes > 0 ? WITH_HEAD : HEADLESS, NULL,
                         &call->memory, &definition));
    NEED(json_object_set_new(file->header, "__metadata__",
                             json_pack("{ss ss ss ss}", "runner.model", "{\"format\": 1}",
                                       "runner.definition", definition, "preprocessing",
                                       preprocessing, "classes", names)) == 0);
    return RN_OK;
}

static rn_status open_repository(call *call, const repository *repository, published *model,
                                 bool is_start, safetensors *file)
{
    json_t *classes = keep(call, json_array()), *rules;
    const char *path;

    if (model->classes < 0 || model->classes > MAX_CLASSES)
        return refuse("expected from 0 to %d classes", MAX_CLASSES);
    TRY(find_file(call, repository, WEIGHTS_FILE, &path));
    TRY(open_weights(path, file));
    NEED(classes && (file->path = pool_format(&file->memory, "%s", repository->name)));
    if (model->classes && !model->labels && !is_start)
        seek_labels(call, repository, model);
    TRY(list_classes(call, model, classes));
    TRY(rules_of(call, &model->family, model->classes > 0, &rules));
    TRY(rename_to_ours(call, rules, file));
    return add_metadata(call, model, classes, file);
}

static rn_status open_export(call *call, const char *path, safetensors *file)
{
    TRY(open_weights(path, file));
    const char *rules = safetensors_metadata(file, RN_NAMES_METADATA);

    TRY_IN(rename_to_ours(call, rules ? parse_setting(call, rules) : NULL, file), "%s", path);
    return RN_OK;
}

rn_status open_as_model(call *call, const char *name, bool is_start, safetensors *file)
{
    repository repository;
    published model;

    *file = (safetensors){0};
    if (!after_prefix(name, RN_HUB_SCHEME) && !is_folder(name))
        return open_export(call, name, file);
    TRY(open_published(call, name, &repository, &model));
    TRY_IN(open_repository(call, &repository, &model, is_start, file), "%s", name);
    return RN_OK;
}
