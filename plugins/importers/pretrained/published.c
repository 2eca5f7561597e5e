#include "published.h"

#include "core/base/files.h"

#include <stdlib.h>

static const library *const libraries[] = {&timm_library, &transformers_library};

static rn_status adopt_config(call *call, const json_t *config, published *model)
{
    *model = (published){0};
    for (size_t i = COUNT(libraries); i-- > 0;)
        if (*text_at(config, libraries[i]->architecture_key))
            model->library = libraries[i];
    if (!model->library)
        return refuse(RN_REPOSITORY_CONFIG " has neither timm's `architecture` nor transformers' "
                                           "`model_type`");
    const char *key = model->library->architecture_key, *architecture = text_at(config, key);

    TRY(find_family(call, model->library->name, architecture, &model->family));
    NEED(model->config = keep(call, json_pack("{ss}", key, architecture)));
    TRY(check_config(call, &model->family, config, model->config));
    NEED(json_object_update_missing(model->family.facts, model->config) == 0);
    return model->library->derive ? model->library->derive(&model->family) : RN_OK;
}

static rn_status review_config(call *call, const json_t *config, size_t *file_count)
{
    published model;

    TRY(adopt_config(call, config, &model));
    *file_count = model.library->file_count;
    return RN_OK;
}

static rn_status read_published(call *call, const repository *repository, published *model)
{
    json_t *config;

    TRY(read_json(call, repository, RN_REPOSITORY_CONFIG, &config));
    TRY(adopt_config(call, config, model));
    TRY(values_of(call, &model->family, "data", &model->data));
    return model->library->read(call, repository, config, model);
}

rn_status open_published(call *call, const char *name, repository *repository, published *model)
{
    TRY(repository_open(call, name, review_config, repository));
    TRY_IN(read_published(call, repository, model), "%s", name);
    return RN_OK;
}

rn_status read_origin(call *call, const char *origin, published *model)
{
    json_t *parsed = keep(call, json_loads(origin, 0, NULL)), *config, *data;

    if (json_unpack(parsed, "{so so}", "config", &config, "data", &data) != 0)
        return refuse("model.origin is damaged");
    TRY(adopt_config(call, config, model));
    model->config = config;
    model->data = data;
    return RN_OK;
}

/* ---- As INI ---- */

/* A ';' or a '#' can only be inside a JSON string, and must not start a comment there. */
static void write_value(call *call, const json_t *value, FILE *out)
{
    for (const char *c = as_json(call, value, JSON_COMPACT); c && *c; c++)
        fprintf(out, strchr(";#", *c) ? "\\u%04x" : "%c", *c);
    fputc('\n', out);
}

static void drop_last_layer(json_t *sections)
{
    json_t *lines = NULL, *value;
    const char *name, *last = "";

    json_object_foreach(sections, name, value)
        lines = value;
    json_object_foreach(lines, name, value)
        last = name;
    json_object_del(lines, last);
}

/* A shift has no weights, so the published ones still fit. */
static rn_status add_shifts(call *call, const published *model, json_t *sections)
{
    json_t *lines, *line;
    const char *section, *name;
    bool has_stages = false;

    json_object_foreach(sections, section, lines)
        json_object_foreach(lines, name, line)
            if (after_prefix(json_string_value(line), "stage ")) {
                const char *shifted = pool_format(&call->memory, "%s shift=%s",
                                                  json_string_value(line), model->shift);

                NEED(shifted && json_object_set_new(lines, name, json_string(shifted)) == 0);
                has_stages = true;
            }
    return has_stages ? RN_OK
                      : refuse("model.pretrained_shift needs a ResNet, and '%s' is none; with "
                               "`model.pretrained_shift=`, it sees each frame by itself",
                               model->family.architecture);
}

rn_status write_definition(call *call, const published *model, ending ending, const json_t *data,
                           pool *pool, char **text)
{
    json_t *origin = keep(call, json_pack("{sO sO}", "config", model->config, "data", model->data));
    json_t *layers, *section, *value;
    const char *name, *key;
    draft draft;

    TRY(layers_of(call, &model->family, ending != HEADLESS, &layers));
    if (ending == BEFORE_SCORES)
        drop_last_layer(layers);
    if (model->shift)
        TRY(add_shifts(call, model, layers));
    NEED(origin && draft_open(&draft));
    fputs("[model]\norigin = ", draft.out);
    write_value(call, origin, draft.out);
    fputs(data ? "[data]\n" : "", draft.out);
    json_object_foreach((json_t *)data, key, value) {
        fprintf(draft.out, "%s = ", key);
        write_value(call, value, draft.out);
    }
    json_object_foreach(layers, name, section) {
        fprintf(draft.out, "[%s]\n", name);
        json_object_foreach(section, key, value)
            fprintf(draft.out, "%s = %s\n", key, text_at(section, key));
    }
    NEED(*text = draft_close(&draft, pool));
    return RN_OK;
}

/* Pictures with other channels than the repository's get one mean and one deviation for all. */
static rn_status average_channels(json_t *data)
{
    for (const char *const *key = (const char *[]){"mean", "std", NULL}; *key; key++) {
        const json_t *values = json_object_get(data, *key);
        const size_t count = json_array_size(values);
        double mean = 0;

        for (size_t i = 0; i < count; i++)
            mean += json_number_value(json_array_get(values, i)) / (double)count;
        NEED(json_object_set_new(data, *key, json_real(mean)) == 0);
    }
    return RN_OK;
}

/* NULL if the key is unset. */
static const char *text_in(call *call, const tree *config, const char *section, const char *key)
{
    const entry *entry = find_entry(find_section(config, section), key);
    char *text = entry ? pool_format(&call->memory, "%s", entry->text) : NULL;

    return text && *unquote(text) ? text : NULL;
}

/* A stored run or model speaks for the repository that it was made from, which may be gone. */
static const char *stored_origin(call *call, const rn_definition_request *request)
{
    const char *name = request->repository;
    const char *was = text_in(call, request->stored, "model", "pretrained");
    const bool is_gone = !after_prefix(name, RN_HUB_SCHEME) && !is_folder(name);

    return !was || same(was, name) || is_gone ? text_in(call, request->stored, "model", "origin")
                                              : NULL;
}

/* Such as finetune_resnet18.ini. What then fails would not say why. */
static void warn_of_second_model(call *call, const rn_definition_request *request,
                                 const family *family)
{
    const section *backbone = find_section(request->written, "model.backbone");
    json_t *published = section_of(family, "model.backbone");

    if (!backbone || !backbone->entries.count || !find_section(request->written, "model.cls_head"))
        return;
    const entry *start = backbone->entries.items;
    const char *first_published = json_object_iter_key(json_object_iter(published));

    if (!json_object_get(published, start->key) ||
        (backbone->entries.count > 1 && same(start->key, first_published)))
        tell(&call->listener, RN_WARNING,
             "%s: the config seems to have a model of its own, whose layers and preprocessing will "
             "be laid over those of %s; with model.pretrained, it needs none",
             start->origin.place, request->repository);
}

/* The usual defaults suit a model that starts at random, and would ruin a pretrained transformer.
 */
static rn_status add_tuning(call *call, const rn_definition_request *request, const family *family,
                            pool *pool, char **text)
{
    enum { TOO_MANY_TIMES = 10 };
    const tree *written = request->written;
    const char *chosen = text_in(call, written, "train", "optimizer");
    const char *frozen = text_in(call, written, "model", "freeze");
    const char *given = text_in(call, written, "train", "lr");
    const bool is_sgd = chosen ? strcasecmp(chosen, "sgd") == 0
                               : text_in(call, written, "train", "momentum") ||
                                     text_in(call, written, "train", "nesterov");
    const bool is_head_alone = frozen && position_in(frozen, "backbone") >= 0;
    const char *optimizer = is_sgd ? "sgd" : "adamw";
    const char *rate =
        text_at(section_of(family, is_head_alone ? "tuning.head" : "tuning"), optimizer);

    if (!*rate)
        return RN_OK;
    if (given && !frozen && !text_in(call, written, "model", "lr_factors") &&
        !text_in(call, request->stored, "model", "origin") &&
        strtod(given, NULL) > TOO_MANY_TIMES * strtod(rate, NULL))
        tell(&call->listener, RN_WARNING,
             "train.lr = %s may undo what %s has learnt; unset, it is %s with %s", given,
             request->repository, rate, optimizer);
    NEED(*text = pool_format(pool, "%s[train]\noptimizer = %s\nlr = %s\n", *text, optimizer, rate));
    return RN_OK;
}

rn_status define_pretrained(call *call, const rn_definition_request *request, pool *pool,
                            char **text)
{
    const char *origin = stored_origin(call, request);
    const char *channels = text_in(call, request->written, "data", "channels");
    const char *head = text_in(call, request->written, "model", "pretrained_head");
    repository repository;
    published model;

    if (origin)
        TRY(read_origin(call, origin, &model));
    else
        TRY(open_published(call, request->repository, &repository, &model));
    if (!origin)
        warn_of_second_model(call, request, &model.family);
    model.shift = text_in(call, request->written, "model", "pretrained_shift");
    json_t *data = keep(call, json_copy(model.data));

    NEED(data);
    if (channels && strtod(channels, NULL) != number_at(data, "channels"))
        TRY(average_channels(data));
    TRY(write_definition(call, &model,
                         head && position_in("no, false, off, 0, n", head) >= 0 ? BEFORE_SCORES
                                                                                : WITH_HEAD,
                         data, pool, text));
    return add_tuning(call, request, &model.family, pool, text);
}
