/* runner new-plugin: copies the pack template, filling in its @MARKS@. */
#include "core/cli/cli.h"

#include "core/base/files.h"
#include "core/base/machine.h"
#include "core/modules/bundled.h"

#include <stdlib.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

static const struct {
    const char *source, *target;
} files[] = {
    {"@KIND@/plugin.c", "@NAME@/@NAME@.c"}, {"pack.mk", "@NAME@/Makefile"},
    {"pack.ini", "@NAME@/pack.ini"},        {"@KIND@/example.ini", "@NAME@/configs/example.ini"},
    {"@KIND@/test.sh", "@NAME@/test.sh"},
};

typedef struct mark {
    const char *mark, *value;
} mark;

static const char *fill_in(pool *pool, const char *text, const mark *marks)
{
    for (; marks->mark; marks++)
        for (const char *at, *from = text; text && (at = strstr(from, marks->mark));) {
            const int before = (int)(at - text);

            text =
                pool_format(pool, "%.*s%s%s", before, text, marks->value, at + strlen(marks->mark));
            from = text ? text + before + strlen(marks->value) : NULL;
        }
    return text;
}

static rn_status check_kind(const char *kind)
{
    const char *names[RN_KIND_DATASET];

    for (uint32_t i = 0; i < COUNT(names); i++)
        if (same(names[i] = kind_name(RN_KIND_HOOK + i), kind))
            return RN_OK;
    explain("--kind: there is no template for '%s'", kind);
    suggest(kind, names, COUNT(names));
    return RN_INVALID;
}

static rn_status check_name(pool *pool, const char *kind, const char *name)
{
    const int longest = MAX_SECTION_NAME - (int)strlen(kind) - 1; /* for [KIND.NAME] */
    bool is_reserved = position_in(BUNDLED_PACK ", abi", name) >= 0;
    const rn_model_descriptor *engine;
    const char *built_in, *summary;
    const rn_option *options;
    registry registry = {0};

    if (!is_plugin_name(name) || *name == '-' || strlen(name) > (size_t)longest)
        return refuse("a plugin's name is up to %d lower-case letters, digits, '_' and '-'",
                      longest);
    TRY(registry_open(&registry, pool, "/", (rn_texts){0}));
    TRY(list_modules(&registry));
    EACH(file, registry.files)
        is_reserved |= same(file->name, name) && after_prefix(file->type, BUNDLED_PACK "/");
    if (same(kind, kind_name(RN_KIND_LAYER))) {
        TRY(load_bundled(RN_KIND_MODEL, model_options[0].initial, (const void **)&engine));
        for (int64_t i = 0; (built_in = engine->layer_type(i, &summary, &options)); i++)
            is_reserved |= same(built_in, name);
    }
    return is_reserved ? refuse("'%s' is the name of a part of runner; choose another", name)
                       : RN_OK;
}

rn_status command_new_plugin(command_line *line)
{
    pool *pool = &line->pool;
    const char *name = line->operands.items[0], *kind = line->kind ? line->kind : "hook", *home;
    char program[PATH_MAX], *text;
    unsigned identity; /* tells this pack from another of the same name */

    TRY(check_kind(kind));
    TRY(check_name(pool, kind, name));
    if (!realpath("/proc/self/exe", program))
        return fail_errno("find", "this program");
    TRY(find_home(pool, &home));
    if (getrandom(&identity, sizeof identity, 0) != sizeof identity)
        return fail_errno("draw", "a number for the pack");
    const mark marks[] = {{"@NAME@", name},
                          {"@RUNNER@", program},
                          {"@LIBDIR@", parent_of(pool, home)},
                          {"@ID@", pool_format(pool, "%08x", identity)},
                          {"@KIND@", kind},
                          {"THE_NAME", name}, /* where C wants a bare word */
                          {0}};
    const char *configs = fill_in(pool, "@NAME@/configs", marks);

    NEED(marks[2].value && marks[3].value && configs);
    if (mkdir(name, 0777) != 0)
        return errno == EEXIST ? refuse("%s already exists", name) : fail_errno("create", name);
    TRY(make_folders(configs));
    for (size_t i = 0; i < COUNT(files); i++) {
        const char *inside = fill_in(pool, files[i].source, marks);
        const char *source = inside ? pool_format(pool, "%s/template/%s", home, inside) : NULL;
        const char *target = fill_in(pool, files[i].target, marks), *filled;

        NEED(source && target);
        TRY(read_text(pool, source, MAX_CONFIG_BYTES, &text));
        NEED(filled = fill_in(pool, text, marks));
        TRY(write_text_atomically(target, filled));
        puts(target);
    }
    fprintf(stderr, "next:\n  make -C %s check\n  %s train --plugin-dir %s %s://example.ini%s\n",
            name, line->words.items[0], name, name,
            position_in("reader, dataset", kind) >= 0 ? " data.train=PATH" : "");
    return RN_OK;
}
