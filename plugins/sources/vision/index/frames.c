/* Which files in a folder are a clip's frames, and in what order. */
#include "../decode/clip.h"

#include "core/base/files.h"
#include "formats.h"

#include <ctype.h>
#include <stdlib.h>

static const char *const axis_folders[][2] = {{"flow_x", "flow_y"}, {"x", "y"}, {"u", "v"}};
static const char *const colour_folders[] = {"i", "img", "rgb", "images", "frames", "flow_i"};

static int by_number(const void *a, const void *b)
{
    return strverscmp(*(const char *const *)a, *(const char *const *)b);
}

/* The x or y of flow_x_01.jpg, flowx01.jpg, x_01.jpg or 01x.jpg; 0 if there is none. */
static char axis_in(const char *name)
{
    for (size_t i = strlen(name); i-- > 0;)
        if (strchr("xy", name[i]) && !isalpha((unsigned char)name[i + 1]) &&
            (i == 0 || !isalpha((unsigned char)name[i - 1]) ||
             (i >= 4 && after_prefix(name + i - 4, "flow"))))
            return name[i];
    return 0;
}

static bool are_pair(const char *x, const char *y)
{
    while (*x && (*x == *y || (*x == 'x' && *y == 'y') || (*x == 'u' && *y == 'v'))) {
        x++;
        y++;
    }
    return *x == *y;
}

static rn_status list_pictures(const readers *readers, pool *pool, const char *folder,
                               name_list *pictures)
{
    name_list names;

    TRY(list_folder(pool, folder, &names));
    if (names.count)
        qsort(names.items, names.count, sizeof *names.items, by_number);
    EACH(name, names)
        if (has_picture_extension(readers, *name))
            APPEND(pool, *pictures, *name);
    return RN_OK;
}

bool is_axis_folder(const char *name)
{
    return same(name, "flow_x") || same(name, "flow_y");
}

/* Adds the pictures of such a folder, if there is one. */
static rn_status list_inner(const readers *readers, pool *pool, const char *folder,
                            const char *inner, name_list *files)
{
    const char *path = pool_format(pool, "%s/%s", folder, inner);
    name_list names = {0};

    NEED(path);
    if (is_folder(path))
        TRY(list_pictures(readers, pool, path, &names));
    EACH(name, names) {
        APPEND(pool, *files, pool_format(pool, "%s/%s", inner, *name));
        NEED(LAST(*files));
    }
    return RN_OK;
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
    name_list all = {0}, plain = {0}, xs = {0}, ys = {0};

    TRY(list_pictures(readers, pool, folder, &all));
    EACH(name, all) {
        const char axis = axis_in(*name);
        name_list *kind = !axis ? &plain : axis == 'x' ? &xs : &ys;

        APPEND(pool, *kind, *name);
    }
    *files = (name_list){0};
    if (readers->settings->flow) {
        for (size_t i = 0; i < COUNT(axis_folders) && (i == 0 || !xs.count); i++) {
            TRY(list_inner(readers, pool, folder, axis_folders[i][0], &xs));
            TRY(list_inner(readers, pool, folder, axis_folders[i][1], &ys));
        }
        TRY_IN(pair_up(pool, xs, ys, files), "%s", folder);
        return RN_OK;
    }
    /* The x of 320x240_01.jpg is no axis, as it has no y. */
    *files = xs.count && ys.count ? plain : all;
    if (files->count)
        return RN_OK;
    const bool has_flow = all.count || has_flow_folders(readers, folder);

    for (size_t i = 0; i < COUNT(colour_folders) && has_flow && !files->count; i++)
        TRY(list_inner(readers, pool, folder, colour_folders[i], files));
    return files->count ? RN_OK
                        : fail("%s holds %s", folder,
                               has_flow ? "optical flow alone: set data.flow" : "no frames");
}

static bool inner_holds_pictures(const readers *readers, const char *folder, const char *inner)
{
    char path[PATH_MAX];

    snprintf(path, sizeof path, "%s/%s", folder, inner);
    return is_folder(path) && holds_pictures(readers, path);
}

bool has_flow_folders(const readers *readers, const char *folder)
{
    for (size_t i = 0; i < COUNT(axis_folders); i++)
        if (inner_holds_pictures(readers, folder, axis_folders[i][0]) &&
            inner_holds_pictures(readers, folder, axis_folders[i][1]))
            return true;
    return false;
}

bool is_clip_with_flow(const readers *readers, const char *folder)
{
    if (!has_flow_folders(readers, folder))
        return false;
    for (size_t i = 0; i < COUNT(colour_folders); i++)
        if (inner_holds_pictures(readers, folder, colour_folders[i]))
            return true;
    return readers->settings->flow || holds_pictures(readers, folder);
}

bool holds_pictures(const readers *readers, const char *folder)
{
    pool scratch = {0};
    name_list names;
    bool found = false;

    if (list_folder(&scratch, folder, &names) == RN_OK)
        EACH(name, names)
            found |= has_picture_extension(readers, *name) || is_axis_folder(*name);
    pool_free(&scratch);
    return found;
}
