#include "export.h"

#include "published.h"
#include "renaming.h"

#include "core/base/files.h"

#include <unistd.h>

/* The name of a layer that the two have not alike, or NULL. It uses `expected` up. */
static const char *first_difference(const tree *config, json_t *expected)
{
    const char *name;
    json_t *rest;

    EACH(section, *config)
        if (holds_layers(section->name))
            EACH(line, section->entries) {
                rest = json_object_get(expected, section->name);
                if (!same(text_at(rest, line->key), line->text))
                    return line->key;
                json_object_del(rest, line->key);
            }
    json_object_foreach(expected, name, rest)
        if (json_object_size(rest))
            return json_object_iter_key(json_object_iter(rest));
    return NULL;
}

/* A config.json that described other layers would give wrong answers, and no error. */
static rn_status check_layers(call *call, const published *model, const rn_export_request *request)
{
    json_t *expected;

    TRY(layers_of(call, &model->family, model->classes > 0, &expected));
    const char *changed = first_difference(request->config, expected);

    return changed
               ? refuse("the layer '%s' is not that of '%s' in %s, so no config of theirs "
                        "describes this model; export the weights alone, to a .safetensors file",
                        changed, model->family.architecture, model->library->name)
               : RN_OK;
}

static rn_status write_weights(call *call, const published *model, const rn_export_request *request,
                               const char *path)
{
    json_t *metadata = keep(call, json_copy(request->metadata)), *rules;
    named_views theirs;

    TRY(rules_of(call, &model->family, model->classes > 0, &rules));
    TRY(rename_to_theirs(call, rules, request->tensors, &theirs));
    NEED(metadata);
    if (renames_any(rules))
        NEED(json_object_set_new(metadata, RN_NAMES_METADATA,
                                 json_string(as_json(call, rules, 0))) == 0);
    return safetensors_write(path, request->backend, theirs, metadata);
}

/* The weights go first, since they mark the folder as an export that may be replaced. */
static rn_status write_repository(call *call, const published *model,
                                  const rn_export_request *request)
{
    json_t *files = keep(call, json_object()), *content;
    const char *name, *path, *text;

    NEED(files && (path = pool_format(&call->memory, "%s" WEIGHTS_FILE, request->path)));
    TRY(check_layers(call, model, request));
    TRY(model->library->write(call, model, files));
    TRY(make_folders(request->path));
    TRY(write_weights(call, model, request, path));
    /* An earlier export, for another library, may have left it. */
    NEED(path = pool_format(&call->memory, "%s" PREPROCESSOR_FILE, request->path));
    if (!json_object_get(files, PREPROCESSOR_FILE) && unlink(path) != 0 && errno != ENOENT)
        return fail_errno("remove", path);
    json_object_foreach(files, name, content) {
        NEED((path = pool_format(&call->memory, "%s%s", request->path, name)) &&
             (text = as_json(call, content, JSON_INDENT(2))));
        TRY(write_text_atomically(path, text));
    }
    return RN_OK;
}

rn_status export_to_library(call *call, const rn_export_request *request)
{
    published model;

    TRY(read_origin(call, request->origin, &model));
    NEED((model.data = parse_setting(call, text_at(request->metadata, "preprocessing"))) &&
         (model.labels = parse_setting(call, text_at(request->metadata, "classes"))));
    model.classes = (int64_t)json_array_size(model.labels);
    return has_suffix(request->path, "/") ? write_repository(call, &model, request)
                                          : write_weights(call, &model, request, request->path);
}
