#include "core/config/tree.h"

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

rn_status open_section(pool *pool, tree *tree, const char *name, origin origin, section **opened)
{
    if ((*opened = find_section(tree, name)))
        return RN_OK;
    if (tree->count == MAX_SECTIONS)
        return refuse("%s: more than the limit of %d sections", origin.place, MAX_SECTIONS);
    APPEND(pool, *tree, (section){.name = name, .origin = origin});
    *opened = &LAST(*tree);
    return RN_OK;
}

rn_status put_entry(pool *pool, section *section, entry fresh)
{
    entry *old = find_entry(section, fresh.key);

    if (old)
        *old = fresh;
    else if (section->entries.count == MAX_SECTION_KEYS)
        return refuse("%s: more than the limit of %d keys in [%s]", fresh.origin.place,
                      MAX_SECTION_KEYS, section->name);
    else
        APPEND(pool, section->entries, fresh);
    return RN_OK;
}

void fold_names(char *section_name, char *key)
{
    static const char model[] = "model.";

    if (strncasecmp(section_name, model, strlen(model)) == 0)
        memcpy(section_name, model, sizeof model - 1);
    else {
        lowercase(section_name);
        if (key)
            lowercase(key);
    }
}
