/* runner new-plugin: copies the pack template, filling in its @MARKS@. */
#include "core/cli/cli.h"

#include "core/base/files.h"
#include "core/base/machine.h"

#include <stdlib.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

static const struct {
    const char *source, *target;
} files[] = {
    {"hook.c", "@NAME@/@NAME@.c"},
    {"pack.mk", "@NAME@/Makefile"},
    {"example.ini", "@NAME@/configs/example.ini"},
    {"test.sh", "@NAME@/test.sh"},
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

rn_status command_new_plugin(command_line *line)
{
    pool *pool = &line->pool;
    const char *name = line->operands.items[0], *home;
    char program[PATH_MAX], *text;
    unsigned identity; /* tells this pack from another of the same name */

    if (!is_plugin_name(name) || *name == '-' || strlen("hook.") + strlen(name) > MAX_SECTION_NAME)
        return refuse("a plugin's name is up to 43 lower-case letters, digits, '_' and '-'");
    if (!realpath("/proc/self/exe", program))
        return fail_errno("find", "this program");
    TRY(find_home(pool, &home));
    const char *bundled = pool_format(pool, "%s/plugins/%s.so", home, name);

    NEED(bundled);
    if (same(name, BUNDLED_PACK) || access(bundled, F_OK) == 0)
        return refuse("'%s' is the name of a part of runner; choose another", name);
    if (getrandom(&identity, sizeof identity, 0) != sizeof identity)
        return fail_errno("draw", "a number for the pack");
    const mark marks[] = {{"@NAME@", name},
                          {"@RUNNER@", program},
                          {"@LIBDIR@", parent_of(pool, home)},
                          {"@ID@", pool_format(pool, "%08x", identity)},
                          {0}};
    const char *configs = fill_in(pool, "@NAME@/configs", marks);

    NEED(marks[2].value && marks[3].value && configs);
    if (mkdir(name, 0777) != 0)
        return errno == EEXIST ? refuse("%s already exists", name) : fail_errno("create", name);
    TRY(make_folders(configs));
    for (size_t i = 0; i < COUNT(files); i++) {
        const char *source = pool_format(pool, "%s/template/%s", home, files[i].source);
        const char *target = fill_in(pool, files[i].target, marks), *filled;

        NEED(source && target);
        TRY(read_text(pool, source, MAX_CONFIG_BYTES, &text));
        NEED(filled = fill_in(pool, text, marks));
        TRY(write_text_atomically(target, filled));
        puts(target);
    }
    fprintf(stderr, "next:\n  make -C %s\n  %s train --plugin-dir %s %s://example.ini\n", name,
            line->words.items[0], name, name);
    return RN_OK;
}
