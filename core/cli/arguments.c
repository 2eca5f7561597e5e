/* A command's flags, operands and overrides, in any order. */
#include "core/cli/cli.h"

#include "core/config/value.h"

#include <unistd.h>

#define FLAG(its_name, its_type, field, ...) \
    { \
        .name = (its_name), .type = (its_type), .offset = offsetof(command_line, field), \
        .help = __VA_ARGS__ \
    }

static const rn_option flags[] = {
    FLAG("resume", RN_TYPE_BOOL, resume,
         "Continue the run in run.dir, or start it if there is none."),
    FLAG("resume-from", RN_TYPE_TEXT, resume_from,
         "Continue from this checkpoint, in a new folder."),
    FLAG("weights", RN_TYPE_TEXT, weights, "A checkpoint, or a safetensors file of weights."),
    FLAG("tta", RN_TYPE_BOOL, tta, "Merge the views that [hook.tta] gives."),
    FLAG("top", RN_TYPE_INT, top, "Give the N likeliest classes.", .range = "[1, inf)"),
    FLAG("steps", RN_TYPE_INT, steps, "Time N steps, rather than three seconds' worth.",
         .range = "[1, 1e6]"),
    FLAG("inference", RN_TYPE_BOOL, inference, "Time the forward pass in evaluation mode."),
    FLAG("world-size", RN_TYPE_INT, world_size, "Apply automatic scaling for N ranks.",
         .range = "[1, 1e6]"),
    FLAG("explain", RN_TYPE_BOOL, explain, "Say where each value came from."),
    FLAG("key-chains", RN_TYPE_BOOL, key_chains, "Print hooks under their key-chain names."),
    FLAG("json", RN_TYPE_BOOL, json, "Print JSON."),
    FLAG("csv", RN_TYPE_BOOL, csv, "Print CSV."),
    FLAG("markdown", RN_TYPE_BOOL, markdown, "Print the reference of every option, as Markdown."),
    FLAG("plugin-dir", RN_TYPE_PATHS, plugin_dirs, "Seek plugins here first; may be repeated."),
};

static bool takes(const command *command, const rn_option *flag)
{
    return position_in(command->flags, flag->name) >= 0;
}

static rn_status find_flag(const command *command, command_line *line, const char *word,
                           const rn_option **found)
{
    name_list names = {0};
    const char *typed = pool_copy(&line->pool, word, strcspn(word, "="));

    NEED(typed);
    for (*found = flags; *found < flags + COUNT(flags); ++*found)
        if (takes(command, *found)) {
            APPEND(&line->pool, names, pool_format(&line->pool, "--%s", (*found)->name));
            NEED(LAST(names));
            if (same(LAST(names), typed))
                return RN_OK;
        }
    explain("`runner %s` has no option %s", command->name, typed);
    suggest(typed, names.items, names.count);
    return RN_INVALID;
}

static rn_status parse_flag(const command *command, command_line *line, size_t *at)
{
    const char *word = line->words.items[*at], *value = strchr(word, '=');
    const rn_option *flag;

    TRY(find_flag(command, line, word, &flag));
    void *field = (char *)line + flag->offset;

    if (value)
        value++;
    else if (flag->type == RN_TYPE_BOOL)
        value = "yes";
    else if (++*at < line->words.count)
        value = line->words.items[*at];
    else
        return refuse("%s needs a value", word);
    if (flag->type == RN_TYPE_PATHS)
        APPEND(&line->pool, *(name_list *)field, value);
    else if (flag->type == RN_TYPE_TEXT)
        *(const char **)field = value;
    else
        TRY_IN(parse_value(&line->pool, flag, value, ".", field), "--%s", flag->name);
    return RN_OK;
}

static bool is_override(const command *command, const char *word)
{
    const size_t key = strcspn(word, "=/");

    return command->takes_overrides && word[key] == '=' && access(word, F_OK) != 0;
}

rn_status parse_arguments(const command *command, command_line *line)
{
    bool seen_command = false, only_operands = false;

    for (size_t at = 1; at < line->words.count; at++) {
        const char *word = line->words.items[at];

        if (!seen_command && same(word, command->name))
            seen_command = true;
        else if (!only_operands && same(word, "--"))
            only_operands = true;
        else if (!only_operands && word[0] == '-' && word[1])
            TRY(parse_flag(command, line, &at));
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
    return line->json + line->csv + line->markdown > 1 ? refuse("choose one output format") : RN_OK;
}

void print_command_help(const command *command)
{
    printf("%s\n\nUsage: runner %s %s%s%s\n", command->summary, command->name, command->operands,
           *command->flags ? " [options]" : "",
           command->takes_overrides ? " [section.key=value ...]" : "");
    if (*command->flags)
        putchar('\n');
    for (const rn_option *flag = flags; flag < flags + COUNT(flags); flag++)
        if (takes(command, flag)) {
            const int width = printf("  --%s %s", flag->name,
                                     flag->type == RN_TYPE_BOOL    ? ""
                                     : flag->type == RN_TYPE_INT   ? "N"
                                     : flag->type == RN_TYPE_PATHS ? "DIR"
                                                                   : "FILE");

            printf("%*s%s\n", 22 - width, "", flag->help);
        }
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
                 .tta_section = line->tta ? "hook.tta" : NULL,
                 .columns = terminal_columns()};
}
