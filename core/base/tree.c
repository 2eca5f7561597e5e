#include "core/base/tree.h"

#include <ctype.h>

section *find_section(const tree *tree, const char *name)
{
    EACH(section, *tree)
        if (same(section->name, name))
            return section;
    return NULL;
}

entry *find_entry(const section *section, const char *key)
{
    if (section)
        EACH(entry, section->entries)
            if (same(entry->key, key))
                return entry;
    return NULL;
}

/* Only a model's names keep their case. One meant to replace another must not be added instead. */
static rn_status check_case(const char *name, origin here, const char *known, origin there)
{
    return same(name, known) ? RN_OK
                             : refuse("%s: '%s' differs only in case from '%s' at %s", here.place,
                                      name, known, there.place);
}

rn_status open_section(pool *pool, tree *tree, const char *name, origin origin, section **opened)
{
    EACH(known, *tree)
        if (strcasecmp(known->name, name) == 0) {
            *opened = known;
            return check_case(name, origin, known->name, known->origin);
        }
    if (tree->count == MAX_SECTIONS)
        return refuse("%s: more than the limit of %d sections", origin.place, MAX_SECTIONS);
    APPEND(pool, *tree, (section){.name = name, .origin = origin});
    *opened = &LAST(*tree);
    return RN_OK;
}

rn_status put_entry(pool *pool, section *section, entry fresh)
{
    EACH(old, section->entries)
        if (strcasecmp(old->key, fresh.key) == 0) {
            TRY(check_case(fresh.key, fresh.origin, old->key, old->origin));
            *old = fresh;
            return RN_OK;
        }
    if (section->entries.count == MAX_SECTION_KEYS)
        return refuse("%s: more than the limit of %d keys in [%s]", fresh.origin.place,
                      MAX_SECTION_KEYS, section->name);
    APPEND(pool, section->entries, fresh);
    return RN_OK;
}

bool holds_layers(const char *section_name)
{
    return strncasecmp(section_name, "model.", LAYER_PREFIX_LENGTH) == 0 ||
           strncasecmp(section_name, "block.", LAYER_PREFIX_LENGTH) == 0;
}

void fold_names(char *section_name, char *key)
{
    if (holds_layers(section_name)) {
        for (int i = 0; i < LAYER_PREFIX_LENGTH; i++)
            section_name[i] = (char)tolower((uint8_t)section_name[i]);
        return;
    }
    lowercase(section_name);
    if (key)
        lowercase(key);
}
