#include "core/config/schema.h"

#include "core/modules/value.h"

static const origin by_default = {.place = "default", .folder = "."};

static const rn_option *find_option(const schema *schemas, const char *key)
{
    for (; schemas->state; schemas++)
        for (const rn_option *option = schemas->options; option && option->name; option++)
            if (same(option->name, key))
                return option;
    return NULL;
}

static rn_status refuse_unknown(pool *pool, const section *section, const schema *schemas,
                                const entry *entry)
{
    name_list names = {0};

    for (; schemas->state; schemas++)
        for (const rn_option *option = schemas->options; option && option->name; option++)
            if (field_size(option))
                APPEND(pool, names, option->name);
    explain("%s: unknown key '%s' in [%s]", entry->origin.place, entry->key, section->name);
    suggest(entry->key, names.items, names.count);
    return RN_INVALID;
}

static rn_status check_keys(pool *pool, const listener *listener, const section *section,
                            const schema *schemas)
{
    EACH(entry, section->entries) {
        const rn_option *option = find_option(schemas, entry->key);

        if (!option)
            return refuse_unknown(pool, section, schemas, entry);
        if (option->type == RN_TYPE_RENAMED)
            return refuse("%s: %s.%s has been renamed to %s", entry->origin.place, section->name,
                          entry->key, option->help);
        if (option->type == RN_TYPE_DEPRECATED)
            tell(listener, RN_WARNING, "%s: %s.%s is deprecated and ignored: %s",
                 entry->origin.place, section->name, entry->key, option->help);
    }
    return RN_OK;
}

static rn_status bind_option(pool *pool, const section *section, setting *setting)
{
    const rn_option *option = setting->option;
    const entry *entry = find_entry(section, option->name);

    if (!entry && !option->initial)
        return refuse("%s: [%s] needs the key '%s' (%s)", section->origin.place, section->name,
                      option->name, option->help);
    setting->origin = entry ? entry->origin : by_default;
    TRY_IN(parse_value(pool, option, entry ? entry->text : option->initial, setting->origin.folder,
                       setting->field),
           "%s: %s.%s", setting->origin.place, section->name, option->name);
    return RN_OK;
}

rn_status bind_section(pool *pool, const listener *listener, const section *section,
                       const schema *schemas, group *group)
{
    TRY(check_keys(pool, listener, section, schemas));
    *group = (struct group){.name = section->name};
    for (; schemas->state; schemas++)
        for (const rn_option *option = schemas->options; option && option->name; option++)
            if (field_size(option)) {
                setting bound = {.option = option,
                                 .field = (char *)schemas->state + option->offset};

                TRY(bind_option(pool, section, &bound));
                APPEND(pool, group->settings, bound);
            }
    return RN_OK;
}

setting *find_setting(const group *group, const char *key)
{
    if (group)
        EACH(setting, group->settings)
            if (same(setting->option->name, key))
                return setting;
    return NULL;
}

bool has_value(const setting *setting, const char *text)
{
    pool scratch = {0};
    const char *wanted = text ? in_normal_form(&scratch, setting->option, text) : NULL;
    const char *now = wanted ? format_value(&scratch, setting->option, setting->field) : NULL;
    const bool has = now && same(now, wanted);

    pool_free(&scratch);
    return has;
}

bool has_default_value(const setting *setting)
{
    return has_value(setting, setting->option->initial);
}

rn_status restore_default(pool *pool, setting *setting)
{
    setting->origin = by_default;
    return parse_value(pool, setting->option, setting->option->initial, ".", setting->field);
}
