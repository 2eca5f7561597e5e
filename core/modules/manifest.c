/* A pack's pack.ini, and what a pack or a config needs. */
#include "core/modules/registry.h"

#include "core/base/files.h"
#include "core/modules/ini.h"
#include "core/modules/value.h"

#include <stdlib.h>
#include <sys/stat.h>

static bool is_version(const char *text)
{
    size_t digits;

    while ((digits = strspn(text, "0123456789")) && text[digits] == '.')
        text += digits + 1;
    return digits && !text[digits];
}

/* Number by number, so 1.10 is later than 1.9, and 1.0 is 1.0.0. */
static bool is_at_least(const char *version, const char *least)
{
    for (char *ours, *theirs; *least; version = ours + (*ours == '.'), least = theirs + !!*theirs) {
        const uint64_t have = strtoull(version, &ours, 10), want = strtoull(least, &theirs, 10);

        if (have != want)
            return have > want;
    }
    return true;
}

static rn_status take_entry(pool *pool, const entry *entry, manifest *self)
{
    const char *text;

    if (same(entry->key, "needs")) {
        self->place = entry->origin.place;
        return parse_value(pool, &(rn_option){.type = RN_TYPE_TEXTS}, entry->text, ".",
                           &self->needs);
    }
    TRY(parse_value(pool, &(rn_option){.type = RN_TYPE_TEXT}, entry->text, ".", &text));
    if (same(entry->key, "summary"))
        self->summary = text;
    else if (same(entry->key, "version") && is_version(text))
        self->version = text;
    else if (same(entry->key, "version"))
        return refuse("expected a version such as 1.2 or 0.3.1, not '%s'", text);
    else if (!same(entry->key, "name"))
        return refuse("unknown key '%s'; [pack] has name, version, summary and needs", entry->key);
    else if (is_plugin_name(text) && position_in(BUNDLED_PACK ", abi", text) < 0)
        self->name = text;
    else
        return refuse("a pack's name is made of lower-case letters, digits, '_' and '-', and is "
                      "neither runner nor abi");
    return RN_OK;
}

/* It takes what it can from before a fault, so that the pack is still found by its name. */
static rn_status parse_manifest(pool *pool, const char *path, manifest *self)
{
    struct stat status;
    tree file = {0};
    char *text;

    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return refuse("%s is not a regular file", path);
    TRY(read_text(pool, path, MAX_CONFIG_BYTES, &text));
    const rn_status parsed = parse_ini(pool, text, (origin){.place = path}, &file);

    EACH(section, file) {
        if (!same(section->name, "pack"))
            return refuse("%s: expected [pack], not [%s]", section->origin.place, section->name);
        EACH(entry, section->entries)
            TRY_IN(take_entry(pool, entry, self), "%s", entry->origin.place);
    }
    return parsed;
}

rn_status read_manifest(pool *pool, module_folder *folder)
{
    const char *path = pool_format(pool, "%s/" MANIFEST_FILE, folder->path);

    NEED(path);
    if (!is_taken(path))
        return RN_OK;
    folder->is_pack = true;
    if (parse_manifest(pool, path, &folder->manifest) != RN_OK)
        NEED(folder->manifest.fault = pool_format(pool, "%s", reason()));
    folder->name = folder->manifest.name;
    return RN_OK;
}

static rn_status check_installed(registry *self, const char *name, const char *least)
{
    const module_folder *pack;
    char abi[32];

    snprintf(abi, sizeof abi, "%u.%u", RN_ABI_MAJOR, RN_ABI_MINOR);
    if (same(name, "abi"))
        return is_at_least(abi, least) ? RN_OK : refuse("this runner has ABI %s", abi);
    TRY(find_pack(self, name, &pack));
    const char *version = pack->manifest.version;

    if (pack->manifest.fault)
        return refuse("%s", pack->manifest.fault);
    if (*least && !version)
        return refuse("%s, in %s, has no " MANIFEST_FILE " that gives its version", name,
                      pack->path);
    return !*least || is_at_least(version, least)
               ? RN_OK
               : refuse("%s %s is installed, in %s", name, version, pack->path);
}

rn_status check_need(registry *self, const char *need)
{
    char *name = pool_format(self->pool, "%s", need);

    NEED(name);
    char *sign = strstr(name, ">=");
    const char *least = sign ? trim(sign + 2) : "";

    if (sign)
        *sign = '\0';
    if (strpbrk(name = trim(name), "<=>") || !*name || (sign && !is_version(least)))
        return refuse("expected NAME or NAME >= VERSION, such as zeta >= 1.2");
    return check_installed(self, name, least);
}

rn_status check_pack(registry *self, const module_folder *pack)
{
    if (pack->manifest.fault)
        return refuse("the pack %s cannot be used: %s", pack->name, pack->manifest.fault);
    EACH(need, pack->manifest.needs)
        TRY_IN(check_need(self, *need), "%s: the pack %s needs %s", pack->manifest.place,
               pack->name, *need);
    return RN_OK;
}
