/* [hook.NAME]: the keys that every hook takes, then those of the plugin that `type` names. */
#include "core/config/config.h"

#include "core/config/choices.h"
#include "core/config/former.h"
#include "core/modules/value.h"

#include <stdlib.h>

enum { ENABLED_NO, ENABLED_YES, ENABLED_AUTO };
enum { TYPE, ENABLED, PRIORITY };

static const rn_option common_options[] = {
    [TYPE] = RN_TEXT(hook_settings, type, NULL, "The plugin."),
    [ENABLED] = RN_CHOICE(hook_settings, enabled, "yes", "Auto is yes if there is validation data.",
                          .choices = "no, yes, auto"),
    [PRIORITY] = RN_TEXT(hook_settings, priority, "normal", "Lower runs first."),
    RN_OPTIONS_END,
};

rn_status parse_priority(const char *text, int *priority)
{
    static const char names[] =
        "highest, very_high, high, above_normal, normal, below_normal, low, very_low, lowest";
    static const int values[] = {0, 10, 30, 40, 50, 60, 70, 90, 100};
    const int position = position_in(names, text);
    char *end;
    const long number = strtol(text, &end, 10);

    if (position < 0 && (end == text || *end || number < 0 || number > 100))
        return refuse("expected a priority from 0 to 100 or one of %s, not '%s'", names, text);
    *priority = position < 0 ? (int)number : values[position];
    return RN_OK;
}

/* Reads one of the common keys ahead of the rest. */
static rn_status peek(config *config, const section *section, const rn_option *option,
                      hook_settings *hook, origin *from)
{
    const entry *entry = find_entry(section, option->name);

    *from = entry ? entry->origin : section->origin;
    TRY_IN(parse_value(&config->pool, option, entry ? entry->text : option->initial, ".",
                       (char *)hook + option->offset),
           "%s: %s.%s", from->place, section->name, option->name);
    return RN_OK;
}

/* Leaving out a hook that was given options would ignore what the user asked for. */
static rn_status check_untouched(config *config, const group *group)
{
    for (size_t i = PRIORITY + 1; i < group->settings.count; i++) {
        const setting *setting = &group->settings.items[i];

        if (has_default_value(setting))
            continue;
        TRY(keep_former_values(config, NULL, setting->option));
        if (!is_as_before(setting))
            return refuse("%s: %s.%s needs validation data: set data.val, or %s.enabled=no",
                          setting->origin.place, group->name, setting->option->name, group->name);
    }
    return RN_OK;
}

rn_status drop_validation_hooks(config *config, bool has_training_data)
{
    size_t kept = 0;

    EACH(hook, config->hooks)
        if (!(*hook)->needs_validation)
            config->hooks.items[kept++] = *hook;
        else if (has_training_data)
            TRY(check_untouched(config, find_group(config, (*hook)->section)));
    config->hooks.count = kept;
    return RN_OK;
}

static rn_status bind_hook(config *config, const section *section, rn_option *common,
                           hook_settings *hook, const char **recorded_type)
{
    const char *type = hook->type;
    group bound;

    if (hook->module->hook.priority)
        common[PRIORITY].initial = hook->module->hook.priority;
    NEED(hook->state = pool_alloc(&config->pool, 1, hook->module->about.state_size));
    TRY(bind_section(&config->pool, &config->listener, section,
                     (schema[]){{common, hook}, {hook->module->about.options, hook->state}, {0}},
                     &bound));
    hook->type = type;
    find_setting(&bound, "type")->field = (void *)recorded_type;
    TRY_IN(parse_priority(hook->priority, &hook->priority_number), "%s: %s.priority",
           find_setting(&bound, "priority")->origin.place, section->name);
    APPEND(&config->pool, config->groups, bound);
    hook->needs_validation = hook->enabled == ENABLED_AUTO;
    if (hook->enabled != ENABLED_NO)
        APPEND(&config->pool, config->hooks, hook);
    return RN_OK;
}

static bool is_missing_from_model(config *config, const char *type, origin typed)
{
    const module_file *file;

    return typed.overlay && typed.overlay == config->model_overlay &&
           find_module(&config->registry, RN_KIND_HOOK, type, NULL, &file) == RN_OK && !file;
}

rn_status resolve_hook(config *config, const section *section)
{
    hook_settings *hook = NEW(&config->pool, 1, hook_settings);
    rn_option *common = NEW(&config->pool, COUNT(common_options), rn_option);
    const char **recorded_type = NEW(&config->pool, 1, const char *);
    origin typed, switched;

    NEED(hook && common && recorded_type);
    memcpy(common, common_options, sizeof common_options);
    hook->section = section->name;
    common[TYPE].initial = hook->name = after_prefix(section->name, "hook.");
    if (!is_plugin_name(hook->name))
        return refuse("%s: a hook's name is made of letters, digits, '_' and '-', unlike '%s'",
                      section->origin.place, hook->name);
    TRY(peek(config, section, &common[TYPE], hook, &typed));
    TRY(peek(config, section, &common[ENABLED], hook, &switched));
    const size_t choices_before = config->registry.chosen.count;
    const rn_status chosen = choose_hook(config, section, typed, &hook->type, recorded_type);
    const rn_status loaded =
        chosen == RN_OK ? require_module(&config->registry, RN_KIND_HOOK, hook->type, &hook->module)
                        : chosen;
    const bool replaces_default =
        section->origin.overlay == 0 && (typed.overlay > 0 || chosen != RN_OK);
    /* Switching off a base's hook must work where its plugin does not. It is then left out of the
     * dump, which would bring a replaced default back. Nor does a hook that is only ever switched
     * off need its required options. */
    const bool can_be_left_out =
        loaded == RN_OK ? section->entries.count == 1 && section->origin.overlay > 0
                        : switched.overlay > section->origin.overlay && !replaces_default;

    if (hook->enabled == ENABLED_NO && can_be_left_out) {
        config->registry.chosen.count = choices_before;
        return RN_OK;
    }
    if (chosen == RN_OK && loaded != RN_OK && is_missing_from_model(config, hook->type, typed))
        explain_further(". The hook is part of the model: install it, give its folder to "
                        "--plugin-dir, or name it by hook.NAME.type");
    TRY_IN(loaded, "%s", typed.place);
    return bind_hook(config, section, common, hook, recorded_type);
}
