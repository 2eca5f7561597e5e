#include "family.h"

#include "core/base/files.h"

#include <stdlib.h>

#define HEAD_SECTION "model.cls_head"

/* ---- Finding ---- */

static rn_status read_sections(call *call, const char *name, json_t **sections)
{
    tree config;

    TRY(call->host->read_config(call->host, name, &config));
    NEED(*sections = keep(call, json_object()));
    EACH(section, config)
        EACH(line, section->entries)
            NEED(json_object_update_recursive(
                     *sections,
                     keep(call, json_pack("{s{ss}}", section->name, line->key, line->text))) == 0);
    return RN_OK;
}

static rn_status list_families(call *call, name_list *files)
{
    pool *pool = &call->memory;
    const char *pack, *folder;

    for (size_t i = 0;; i++) {
        name_list names = {0};

        TRY(call->host->pack(call->host, i, &pack, &folder));
        if (!pack)
            return RN_OK;
        NEED(folder = absolute_path(pool, folder, "families"));
        if (is_folder(folder))
            TRY(list_folder(pool, folder, &names));
        EACH(name, names)
            if (has_suffix(*name, ".ini")) {
                APPEND(pool, *files, pool_format(pool, "%s://families/%s", pack, *name));
                NEED(LAST(*files));
            }
    }
}

/* `entry` is the name of a config, and then any NAME=VALUE that hold for this architecture. */
static rn_status lay_over_config(call *call, family *self, const char *entry)
{
    char *rest = pool_format(&call->memory, "%s", entry);
    json_t *config;

    NEED(rest && (self->facts = keep(call, json_object())));
    TRY(read_sections(call, strsep(&rest, " "), &config));
    for (char *value; (value = strsep(&rest, " "));) {
        const char *name = strsep(&value, "=");

        if (*name && !value)
            return refuse("expected NAME=VALUE after the config, not '%s'", name);
        if (*name)
            NEED(json_object_set(self->facts, name, parse_setting(call, value)) == 0);
    }
    json_object_del(config, "data"); /* the repository has the last word on that */
    NEED(json_object_update_recursive(config, self->sections) == 0);
    self->sections = config;
    return RN_OK;
}

rn_status find_family(call *call, const char *library, const char *architecture, family *self)
{
    name_list files = {0}, known = {0};

    TRY(list_families(call, &files));
    EACH(file, files) {
        const char *name;
        json_t *entry;

        *self = (family){.file = *file, .architecture = architecture};
        TRY(read_sections(call, *file, &self->sections));
        if (!same(family_key(self, "library"), library))
            continue;
        json_object_foreach(section_of(self, "architectures"), name, entry) {
            if (strcasecmp(name, architecture) == 0) {
                TRY_IN(lay_over_config(call, self, json_string_value(entry)), "%s: %s", *file,
                       name);
                return RN_OK;
            }
            APPEND(&call->memory, known, name);
        }
    }
    explain("runner lacks the architecture '%.100s'. Of those in %s, it has", architecture,
            library);
    EACH(name, known)
        explain_further("%s %s", name == known.items ? "" : ",", *name);
    return RN_INVALID;
}

/* ---- Checking a config ---- */

static bool is_among(call *call, const char *choices, const char *value)
{
    char *rest = pool_format(&call->memory, "%s", choices);

    for (char *choice; (choice = strsep(&rest, "|"));)
        if (same(trim(choice), value))
            return true;
    return false;
}

rn_status check_config(call *call, const family *self, const json_t *config, json_t *kept)
{
    const char *key;
    json_t *value, *defaults;

    json_object_foreach(section_of(self, "required"), key, value) {
        const char *choices = json_string_value(value);
        const char *given = as_setting(call, json_object_get(config, key));

        NEED(given);
        if (!*given)
            continue;
        if (!is_among(call, choices, given))
            return refuse("runner lacks the variant of '%s' with %s = %.200s. It has the one %s%s",
                          self->architecture, key, given, *choices ? "with " : "without it",
                          choices);
        NEED(json_object_set(kept, key, json_object_get(config, key)) == 0);
    }
    TRY(values_of(call, self, "defaults", &defaults));
    json_object_foreach(defaults, key, value) {
        json_t *given = json_object_get(config, key);

        NEED(json_object_set(kept, key, given ? given : value) == 0);
    }
    return RN_OK;
}

/* ---- Filling in ---- */

/* A repository's text must not be able to add options or lines to a config. */
static bool is_plain(const json_t *value)
{
    const char *word = json_string_value(value);

    return word ? *word && !word[strspn(word, "abcdefghijklmnopqrstuvwxyz0123456789_")]
                : json_is_number(value) || json_is_boolean(value);
}

/* `name` is a key, or KEY.N for an item of a list. */
static rn_status look_up(call *call, const family *self, char *name, const char **text)
{
    const char *key = strsep(&name, ".");
    const json_t *value = json_object_get(self->facts, key);

    if (!value)
        return refuse("%s: {%s} is not in [defaults]", self->file, key);
    if (name)
        value = json_array_get(value, strtoul(name, NULL, 10));
    if (!is_plain(value))
        return refuse("expected a number or a word for %s%s%s in " RN_REPOSITORY_CONFIG, key,
                      name ? "." : "", name ? name : "");
    NEED(*text = as_setting(call, value));
    return RN_OK;
}

static rn_status fill_in(call *call, const family *self, const json_t *pattern, const char **text)
{
    char *rest = pool_format(&call->memory, "%s", json_string_value(pattern));

    NEED(rest);
    for (*text = strsep(&rest, "{"); rest;) {
        char *name = strsep(&rest, "}");
        const char *value;

        if (!rest)
            return refuse("%s: '%s' lacks a }", self->file, json_string_value(pattern));
        TRY(look_up(call, self, name, &value));
        NEED(*text = pool_format(&call->memory, "%s%s%s", *text, value, strsep(&rest, "{")));
    }
    return RN_OK;
}

rn_status values_of(call *call, const family *self, const char *section, json_t **values)
{
    const char *key, *text;
    json_t *pattern;

    NEED(*values = keep(call, json_object()));
    json_object_foreach(section_of(self, section), key, pattern) {
        TRY(fill_in(call, self, pattern, &text));
        NEED(json_object_set(*values, key, parse_setting(call, text)) == 0);
    }
    return RN_OK;
}

rn_status layers_of(call *call, const family *self, bool has_head, json_t **layers)
{
    const char *head = has_head ? "head" : "headless", *name;
    json_t *section, *lines;

    NEED(*layers = keep(call, json_object()));
    json_object_foreach(self->sections, name, section)
        if (holds_layers(name)) {
            const bool is_replaced = same(name, HEAD_SECTION) && section_of(self, head);

            TRY(values_of(call, self, is_replaced ? head : name, &lines));
            NEED(json_object_set(*layers, name, lines) == 0);
        }
    return RN_OK;
}
