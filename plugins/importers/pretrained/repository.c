#include "repository.h"

#include "core/base/files.h"

enum { MAX_JSON_BYTES = 64 << 20, BAR_WIDTH = 24 };

bool has_file(call *call, const repository *self, const char *file)
{
    const char *path = pool_format(&call->memory, "%s/%s", self->folder, file);

    return path && is_taken(path);
}

rn_status find_file(call *call, const repository *self, const char *file, const char **path)
{
    NEED(*path = pool_format(&call->memory, "%s/%s", self->folder, file));
    if (is_taken(*path))
        return RN_OK;
    explain("it has no %s", file);
    if (same(file, WEIGHTS_FILE))
        explain_further(
            "; weights in shards or in a .bin file must first be saved as that one file, "
            "as transformers' save_pretrained(FOLDER, max_shard_size='100GB') does");
    return RN_INVALID;
}

rn_status read_json(call *call, const repository *self, const char *file, json_t **content)
{
    const char *path;
    json_error_t error;
    char *text;

    TRY(find_file(call, self, file, &path));
    TRY(read_text(&call->memory, path, MAX_JSON_BYTES, &text));
    if (!(*content = keep(call, json_loads(text, 0, &error))))
        return refuse("%s:%d: %s", file, error.line, error.text);
    return json_is_object(*content) ? RN_OK : refuse("%s: expected an object", file);
}

/* ---- Fetching ---- */

typedef struct download {
    call *call;
    config_review *review;
    int shown; /* the percentage in the bar */
} download;

static bool draw_bar(void *context, const char *file, int64_t done, int64_t total)
{
    download *self = context;
    const int percent = done < total ? (int)(100.0 * (double)done / (double)total) : 100;
    char bar[BAR_WIDTH + 1] = "";

    if (!same(file, WEIGHTS_FILE) || percent == self->shown)
        return true;
    self->shown = percent;
    for (int i = 0; i < BAR_WIDTH; i++)
        bar[i] = i < percent * BAR_WIDTH / 100 ? '#' : '.';
    tell(&self->call->listener, RN_PROGRESS, "%s %.0f/%.0f MiB [%s]", file, (double)done / MIB,
         (double)total / MIB, bar);
    return true;
}

static void hear(void *context, int32_t level, const char *text)
{
    tell(&((download *)context)->call->listener, level, "%s", text);
}

static rn_status review_config(void *context, const char *folder, size_t *file_count)
{
    const download *self = context;
    json_t *config;

    TRY(read_json(self->call, &(repository){folder, folder}, RN_REPOSITORY_CONFIG, &config));
    return self->review(self->call, config, file_count);
}

static rn_status fetch(call *call, config_review *review, repository *self)
{
    static const rn_hub_file files[] = {
        {RN_REPOSITORY_CONFIG, false}, {WEIGHTS_FILE, false}, {PREPROCESSOR_FILE, true}};
    const rn_hub_request request = {.model = self->name,
                                    .files = files,
                                    .file_count = review ? COUNT(files) : UP_TO_CONFIG,
                                    .reason_buffer = call->host->reason_buffer,
                                    .hear = hear,
                                    .progress = draw_bar,
                                    .review = review ? review_config : NULL,
                                    .context = &(download){call, review, -1}};
    char *folder = NEW(&call->memory, PATH_MAX, char);
    const rn_hub_descriptor *hub;

    NEED(self->folder = folder);
    TRY_IN(call->host->open_hub(call->host, &hub), "%s", self->name);
    return hub->fetch(&request, folder);
}

rn_status repository_open(call *call, const char *name, config_review *review, repository *self)
{
    *self = (repository){name, name};
    if (after_prefix(name, RN_HUB_SCHEME))
        return fetch(call, review, self);
    if (has_file(call, self, RN_REPOSITORY_CONFIG))
        return RN_OK;
    return refuse("%s: expected " RN_HUB_SCHEME "OWNER/NAME, or a folder with " RN_REPOSITORY_CONFIG
                  " and " WEIGHTS_FILE "; %s",
                  name,
                  is_taken(name) ? "model.init takes a file or a run folder"
                                 : "there is no such folder");
}
