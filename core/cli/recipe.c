/* Data that is given in place of a config gets one of the shipped recipes. */
#include "core/cli/cli.h"

#include "core/base/files.h"
#include "core/modules/value.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define RECIPE_FOR_PICTURES "runner://auto.ini"
#define RECIPE_FOR_CLIPS "runner://auto_clips.ini"

/* A JSON array opens with a bracket too, and so does a row such as "[old] 1.jpg,cat". */
static bool is_meant_as_section(const char *line)
{
    if (*line != '[')
        return false;
    const char first = line[1 + strspn(line + 1, " \t")], *end = strchr(line, ']');

    if (!first || first == '{' || first == '"')
        return false;
    return !end || strchr(";#", end[1 + strspn(end + 1, " \t")]) || strchr(end, '=');
}

/* Whatever its name, a config has a section before anything but comments. */
static bool is_list(pool *pool, const char *path)
{
    const char *extension = strrchr(last_component(path), '.');
    struct stat status;
    char *text, *line;

    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || access(path, R_OK) != 0 ||
        (extension && position_in("ini, cfg, conf, safetensors", extension + 1) >= 0))
        return false;
    if (read_text(pool, path, MAX_CONFIG_BYTES, &text) != RN_OK)
        return true;
    while ((line = next_line(&text)))
        if (*(line = trim(line)) && !strchr(";#", *line))
            return !is_meant_as_section(line);
    return false;
}

/* Loads the recipe for clips with the user's keys, but in silence and with no model to download. */
static rn_status load_for_glance(config *config, config_request request)
{
    name_list overrides = {0};

    EACH(override, request.overrides)
        if (!after_prefix(*override, "model."))
            APPEND(&config->pool, overrides, *override);
    APPEND(&config->pool, overrides, "model.pretrained=");
    request.path = RECIPE_FOR_CLIPS;
    request.overrides = texts_of(overrides);
    request.listener = (listener){0};
    return config_load(config, &request);
}

/* Whatever is wrong with the keys or the data, the job itself will find and report. */
static const char *recipe_for(const config_request *request)
{
    config config = {0};
    bool has_clips = false;

    if (load_for_glance(&config, *request) == RN_OK) {
        rn_source source = source_of(&config);
        const setting *frames = setting_of(&config, "data", "frames");

        has_clips = is_shipped(&config, frames->origin) ? source.calls->holds_clips(&source)
                                                        : !has_default_value(frames);
        source_close(&source);
    }
    config_free(&config);
    forget_reason();
    return has_clips ? RECIPE_FOR_CLIPS : RECIPE_FOR_PICTURES;
}

rn_status job_for_config_or_data(command_line *line, int32_t kind, job *job)
{
    const char *given = line->operands.items[0];
    const char *own_config = absolute_path(&line->pool, given, RN_CONFIG_FILE);
    const char *value = format_value(&line->pool, &(rn_option){.type = RN_TYPE_PATH}, &given);
    const char *data = value ? pool_format(&line->pool, "data.train=%s", value) : NULL;
    char real[PATH_MAX];

    NEED(own_config && data);
    *job = job_from(line, kind);
    if (is_taken(own_config)) /* a run folder stands for its config */
        job->config.path = own_config;
    else if (is_folder(given) || is_list(&line->pool, given)) {
        TRY(job_for_model(line, kind, (rn_texts){&data, 1}, job));
        job->weights = NULL;
        job->config.path = recipe_for(&job->config);
        NEED(job->name = pool_format(&line->pool, "%s", realpath(given, real) ? real : given));
    }
    return RN_OK;
}
