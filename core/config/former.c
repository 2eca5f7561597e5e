#include "core/config/former.h"

#include "core/base/files.h"
#include "core/modules/value.h"

typedef struct keeper {
    config *config;
    const tree *stored;
    const rn_option *only;
} keeper;

static bool is_among(const rn_option *option, const rn_option *table)
{
    while (table->name && table != option)
        table++;
    return table->name;
}

static rn_status keep_value(const keeper *self, const group *group, const entry *former)
{
    const section *stored = self->stored ? find_section(self->stored, group->name) : NULL;
    setting *setting = find_setting(group, former->key);
    pool *pool = &self->config->pool;

    if ((self->stored && !stored) || !setting ||
        (self->only && !is_among(setting->option, self->only)))
        return RN_OK;
    const entry *was = find_entry(stored, former->key);
    const bool is_users = setting->origin.overlay > 0 && !is_shipped(self->config, setting->origin);

    NEED(setting->former = in_normal_form(pool, setting->option, former->text));
    const char *then = was ? in_normal_form(pool, setting->option, was->text) : setting->former;

    if (!stored || is_users || !then || !same(then, setting->former))
        return RN_OK;
    return parse_value(pool, setting->option, former->text, ".", setting->field);
}

/* A hook's section is listed under the hook's type, whatever the user has named it. */
static bool is_listed_as(const group *group, const char *listed)
{
    const char *hook = after_prefix(listed, "hook.");
    const setting *type = hook ? find_setting(group, "type") : NULL;

    return type ? same(last_component(*(const char *const *)type->field), hook)
                : same(group->name, listed);
}

static rn_status keep_listed(const keeper *self, const char *path)
{
    pool *pool = &self->config->pool;
    tree listed = {0};
    char *text;

    NEED(path);
    TRY(read_text(pool, path, MAX_CONFIG_BYTES, &text));
    TRY(parse_ini(pool, text, (origin){.place = path, .folder = "."}, &listed));
    EACH(section, listed)
        EACH(group, self->config->groups)
            if (is_listed_as(group, section->name))
                EACH(former, section->entries)
                    TRY(keep_value(self, group, former));
    return RN_OK;
}

rn_status keep_former_values(config *config, const tree *stored, const rn_option *only)
{
    const keeper self = {config, stored, only};
    const char *folder = pool_format(&config->pool, "%s/configs/former", config->registry.home);
    name_list names;

    NEED(folder);
    TRY(list_folder(&config->pool, folder, &names));
    EACH(name, names)
        if (has_suffix(*name, ".ini"))
            TRY(keep_listed(&self, absolute_path(&config->pool, folder, *name)));
    return RN_OK;
}

bool is_as_before(const setting *setting)
{
    return setting->former ? has_value(setting, setting->former) : has_default_value(setting);
}
