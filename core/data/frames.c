/* Which files in a folder are a clip's frames, and in what order. */
#include "core/data/clip.h"

#include "core/base/files.h"

#include <ctype.h>
#include <stdlib.h>

static int by_number(const void *a, const void *b)
{
    return strverscmp(*(const char *const *)a, *(const char *const *)b);
}

/* The x or y of flow_x_01.jpg, flowx01.jpg, x_01.jpg or 01x.jpg; NULL if there is none. */
static const char *axis_in(const char *name)
{
    for (size_t i = strlen(name); i-- > 0;)
        if (strchr("xy", name[i]) && !isalpha((unsigned char)name[i + 1]) &&
            (i == 0 || !isalpha((unsigned char)name[i - 1]) ||
             (i >= 4 && after_prefix(name + i - 4, "flow"))))
            return name + i;
    return NULL;
}

static bool are_pair(const char *x, const char *y)
{
    const size_t at = (size_t)(axis_in(x) - x);

    return strncmp(x, y, at) == 0 && y[at] == 'y' && same(x + at + 1, y + at + 1);
}

static rn_status pair_up(pool *pool, name_list xs, name_list ys, name_list *files)
{
    if (!xs.count && !ys.count)
        return fail("data.flow is set, and there are no flow_x and flow_y pictures");
    for (size_t i = 0; i < MAX(xs.count, ys.count); i++) {
        if (i >= xs.count || i >= ys.count)
            return fail("%s has no partner", i < xs.count ? xs.items[i] : ys.items[i]);
        if (!are_pair(xs.items[i], ys.items[i]))
            return fail("%s and %s are no pair: a picture is missing", xs.items[i], ys.items[i]);
        APPEND(pool, *files, xs.items[i]);
        APPEND(pool, *files, ys.items[i]);
    }
    return RN_OK;
}

rn_status list_frames(const readers *readers, pool *pool, const char *folder, name_list *files)
{
    name_list names, all = {0}, plain = {0}, xs = {0}, ys = {0};

    TRY(list_folder(pool, folder, &names));
    if (names.count)
        qsort(names.items, names.count, sizeof *names.items, by_number);
    EACH(name, names)
        if (has_picture_extension(readers, *name)) {
            const char *axis = axis_in(*name);
            name_list *kind = !axis ? &plain : *axis == 'x' ? &xs : &ys;

            APPEND(pool, all, *name);
            APPEND(pool, *kind, *name);
        }
    *files = (name_list){0};
    if (readers->config->data.flow) {
        TRY_IN(pair_up(pool, xs, ys, files), "%s", folder);
        return RN_OK;
    }
    /* The x of 320x240_01.jpg is no axis, as it has no y. */
    *files = xs.count && ys.count ? plain : all;
    return files->count ? RN_OK
                        : fail("%s holds %s", folder,
                               all.count ? "optical flow alone: set data.flow" : "no frames");
}
