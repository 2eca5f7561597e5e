/* A command's flags, operands and overrides, in any order. */
#include "core/cli/commands.h"

#include "core/modules/value.h"

#include <unistd.h>

static int name_length(const rn_option *flag)
{
    return (int)strcspn(flag->name, "=");
}

static bool looks_like_flag(const char *word)
{
    return word[0] == '-' && word[1];
}

/* Of two flags with one name, the one that the command takes, or else the last. */
static const rn_option *flag_named(const command *command, const char *word)
{
    const char *name = after_prefix(word, "--");
    const rn_option *found = NULL;

    for (const rn_option *flag = flags; name && flag->name; flag++) {
        if (strlen(name) != (size_t)name_length(flag) || !after_prefix(flag->name, name))
            continue;
        if (command && takes_flag(command, flag))
            return flag;
        found = flag;
    }
    return found;
}

bool has_flag(const command_line *line, const char *flag)
{
    EACH(word, line->words)
        if (same(*word, flag) || same(*word, "--"))
            return same(*word, flag);
    return false;
}

const char *find_command_word(const command_line *line, size_t *at)
{
    while (++*at < line->words.count) {
        const char *word = line->words.items[*at];
        const char *next = *at + 1 < line->words.count ? line->words.items[*at + 1] : "";
        const rn_option *flag = flag_named(command_named(next), word);

        if (command_named(word) || !looks_like_flag(word))
            return word;
        *at += flag && flag->type != RN_TYPE_BOOL;
    }
    return NULL;
}

static rn_status refuse_flag(const command *command, pool *pool, const char *typed)
{
    name_list names = {0};

    for (const rn_option *flag = flags; flag->name; flag++)
        if (takes_flag(command, flag)) {
            APPEND(pool, names, pool_format(pool, "--%.*s", name_length(flag), flag->name));
            NEED(LAST(names));
        }
    explain("`runner %s` has no option %s", command->name, typed);
    suggest(typed, names.items, names.count);
    return RN_INVALID;
}

static rn_status read_flag(const command *command, command_line *line, size_t *at)
{
    const char *word = line->words.items[*at], *value = strchr(word, '=');
    const char *typed = pool_copy(&line->pool, word, strcspn(word, "="));

    NEED(typed);
    const rn_option *flag = flag_named(command, typed);

    if (!flag || !takes_flag(command, flag))
        return refuse_flag(command, &line->pool, typed);
    void *field = (char *)line + flag->offset;

    if (flag->type == RN_TYPE_BOOL) {
        *(bool *)field = true;
        return value ? refuse("%s takes no value", typed) : RN_OK;
    }
    value = value ? value + 1 : ++*at < line->words.count ? line->words.items[*at] : "";
    if (!*value || flag_named(command, value))
        return refuse("%s needs a value", typed);
    if (flag->type == RN_TYPE_PATHS)
        APPEND(&line->pool, *(name_list *)field, value);
    else if (flag->type == RN_TYPE_TEXT)
        *(const char **)field = value;
    else
        TRY_IN(parse_value(&line->pool, flag, value, ".", field), "%s", typed);
    return RN_OK;
}

static bool is_override(const command *command, const char *word)
{
    const size_t key = strcspn(word, "=/");

    return command->takes_overrides && word[key] == '=' && access(word, F_OK) != 0;
}

rn_status read_arguments(const command *command, command_line *line)
{
    bool seen_command = false, only_operands = false;

    for (size_t at = 1; at < line->words.count; at++) {
        const char *word = line->words.items[at];

        if (!seen_command && same(word, command->name))
            seen_command = true;
        else if (!only_operands && same(word, "--"))
            only_operands = true;
        else if (!only_operands && looks_like_flag(word))
            TRY(read_flag(command, line, &at));
        else if (!only_operands && is_override(command, word))
            APPEND(&line->pool, line->overrides, word);
        else
            APPEND(&line->pool, line->operands, word);
    }
    if (line->operands.count > command->most_operands)
        return refuse("unexpected '%s'; usage: runner %s %s%s",
                      line->operands.items[command->most_operands], command->name,
                      command->operands,
                      command->takes_overrides ? " [section.key=value ...]" : "");
    if (line->operands.count < command->least_operands)
        return refuse("usage: runner %s %s", command->name, command->operands);
    return line->json + line->csv + line->markdown + line->vtt > 1
               ? refuse("choose one output format")
               : RN_OK;
}

rn_status override_path(command_line *line, const char *key, const char *path)
{
    const char *value = format_value(&line->pool, &(rn_option){.type = RN_TYPE_PATH}, &path);

    NEED(value);
    APPEND(&line->pool, line->overrides, pool_format(&line->pool, "%s=%s", key, value));
    NEED(LAST(line->overrides));
    return RN_OK;
}

job job_from(const command_line *line, int32_t kind)
{
    return (job){.kind = kind,
                 .config = {.path = line->operands.count ? line->operands.items[0] : NULL,
                            .overrides = texts_of(line->overrides),
                            .plugin_dirs = texts_of(line->plugin_dirs),
                            .listener = {show_message, NULL}},
                 .resume = line->resume,
                 .resume_from = line->resume_from,
                 .weights = line->weights,
                 .tta = line->tta,
                 .no_views =
                     "--tta has no views: add flip = yes, scales or crops to [hook.tta], or "
                     "pass hook.tta.flip=yes",
                 .columns = terminal_columns()};
}

rn_status job_for_model(command_line *line, int32_t kind, rn_texts defaults, job *job)
{
    name_list overrides = {0};

    EACH(override, defaults)
        APPEND(&line->pool, overrides, *override);
    EACH(override, line->overrides)
        APPEND(&line->pool, overrides, *override);
    *job = job_from(line, kind);
    job->weights = job->config.path;
    job->config.path = NULL;
    job->config.overrides = texts_of(overrides);
    return RN_OK;
}
