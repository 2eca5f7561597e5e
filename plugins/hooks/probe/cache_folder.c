/* Where cached features lie, what their file is called, and how much room they may take. */
#include "cache.h"

#include <runner/config.h>

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define SUFFIX ".features"
#define GIB 1073741824.0

enum { USUAL_GIB = 8, SPARED_GIB = 2, NAME_DIGITS = 32 };

/* ---- The name ---- */

static void add_bytes(XXH128_hash_t *hash, const void *bytes, size_t count)
{
    const XXH128_hash_t both[] = {*hash, XXH3_128bits(bytes, count)};

    *hash = XXH3_128bits(both, sizeof both);
}

static void add_text(XXH128_hash_t *hash, const char *text)
{
    add_bytes(hash, text, strlen(text));
}

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* The sections that define the layers, and the back end's own. */
static void add_definition(XXH128_hash_t *hash, const char *config)
{
    for (const char *section = strstr(config, "\n["), *next; section; section = next) {
        next = strstr(section + 1, "\n[");
        if (starts_with(section, "\n[model.") || starts_with(section, "\n[block.") ||
            starts_with(section, "\n[backend."))
            add_bytes(hash, section, next ? (size_t)(next - section) : strlen(section));
    }
}

static bool is_read_by(rn_hook *hook, int64_t last_layer, const char *weight)
{
    for (int64_t i = 0; i <= last_layer; i++) {
        const char *layer = rn_layer_at(hook, i)->name;

        if (starts_with(weight, layer) && strchr(".", weight[strlen(layer)]))
            return true;
    }
    return false;
}

static rn_status add_weights(rn_hook *hook, XXH128_hash_t *hash, int64_t layer)
{
    const rn_weight *weight;

    for (int64_t i = 0; (weight = rn_weight_at(hook, i)); i++) {
        if (!is_read_by(hook, layer, weight->name))
            continue;
        const size_t bytes = (size_t)rn_elements(weight->value) * sizeof(float);
        float *values = malloc(bytes);
        const rn_status status =
            values ? rn_read(hook, weight->value, values) : rn_fail(hook, "out of memory");

        if (status == RN_OK)
            add_bytes(hash, values, bytes);
        free(values);
        RN_TRY(status);
    }
    return RN_OK;
}

static rn_status name_file(rn_hook *hook, int64_t layer, XXH128_hash_t hash, char name[NAME_MAX])
{
    const rn_config *config = rn_config_of(hook);
    const char *dump = config->dump(config);
    const rn_layer_info *info = rn_layer_at(hook, layer);
    const size_t by_channel = (size_t)hook->run->channels * sizeof(double);

    if (!dump)
        return rn_fail(hook, "out of memory");
    add_text(&hash, RN_PLUGIN_VERSION);
    add_text(&hash, config->text(config, "run.backend"));
    add_definition(&hash, dump);
    add_text(&hash, info->name);
    add_bytes(&hash, (int64_t[]){hook->run->frames, hook->run->height, hook->run->width},
              3 * sizeof(int64_t));
    add_bytes(&hash, hook->run->mean, by_channel); /* a batch of bytes does not show these two */
    add_bytes(&hash, hook->run->std, by_channel);
    RN_TRY(add_weights(hook, &hash, layer));
    snprintf(name, NAME_MAX, "%016" PRIx64 "%016" PRIx64 SUFFIX, hash.high64, hash.low64);
    return RN_OK;
}

/* ---- The folder ---- */

static const char *variable(const char *name)
{
    const char *value = getenv(name);

    return value && *value ? value : NULL;
}

/* Features tell much of the pictures, so the folders are private. */
static DIR *open_folder(char path[PATH_MAX])
{
    if (variable("RUNNER_CACHE_DIR"))
        snprintf(path, PATH_MAX, "%s/features/", variable("RUNNER_CACHE_DIR"));
    else if (variable("XDG_CACHE_HOME"))
        snprintf(path, PATH_MAX, "%s/runner/features/", variable("XDG_CACHE_HOME"));
    else
        snprintf(path, PATH_MAX, "%s/.cache/runner/features/",
                 variable("HOME") ? variable("HOME") : ".");
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        (void)mkdir(path, 0700);
        *slash = '/';
    }
    return opendir(path);
}

/* The bytes in all the cache's files, and the one that was used longest ago, other than `own`. */
static double survey(DIR *folder, const char *own, char oldest[NAME_MAX + 1])
{
    time_t earliest = 0;
    double total = 0;
    struct stat status;

    *oldest = '\0';
    rewinddir(folder);
    for (const struct dirent *entry; (entry = readdir(folder));) {
        const char *name = entry->d_name;

        if (strspn(name, "0123456789abcdef") != NAME_DIGITS ||
            strcmp(name + NAME_DIGITS, SUFFIX) != 0 ||
            fstatat(dirfd(folder), name, &status, 0) != 0)
            continue;
        total += (double)status.st_size;
        if (strcmp(name, own) != 0 && (!*oldest || status.st_mtime < earliest)) {
            earliest = status.st_mtime;
            snprintf(oldest, NAME_MAX + 1, "%s", name);
        }
    }
    return total;
}

/* A full disk would cost a run its checkpoints, so some of it is always spared. */
static int64_t make_room(DIR *folder, const char *own, double limit, double wanted)
{
    char oldest[NAME_MAX + 1];
    struct statvfs disk;
    double used;

    while ((used = survey(folder, own, oldest)) + wanted > limit && *oldest &&
           unlinkat(dirfd(folder), oldest, 0) == 0) {
    }
    const double unused = fstatvfs(dirfd(folder), &disk) == 0
                              ? (double)disk.f_bavail * (double)disk.f_frsize
                              : INFINITY;

    return (int64_t)fmax(0, fmin(limit - used, fmax(unused - SPARED_GIB * GIB, unused / 10)));
}

static rn_status read_limit(rn_hook *hook, double *limit)
{
    const char *text = variable("RUNNER_CACHE_GIB");
    char *end = NULL;

    *limit = GIB * (text ? strtod(text, &end) : USUAL_GIB);
    return text && (*end || !(*limit >= 0 && *limit < 0x1p62))
               ? rn_refuse(hook, "RUNNER_CACHE_GIB: expected a number of GiB, not '%s'", text)
               : RN_OK;
}

/* What a hook does to those layers is in no file's name. */
static bool is_hooked(rn_hook *hook, int64_t last_layer)
{
    for (int64_t i = 0; i <= last_layer; i++)
        if (rn_layer_at(hook, i)->is_hooked)
            return true;
    return false;
}

rn_status open_cache_file(rn_hook *hook, int64_t layer, XXH128_hash_t witness, int *file,
                          int64_t *room)
{
    const double samples = (double)(hook->run->samples[RN_TRAIN] + hook->run->samples[RN_VAL]);
    const double all =
        samples * (double)rn_elements(&rn_layer_at(hook, layer)->output) * sizeof(float);
    char path[PATH_MAX], name[NAME_MAX];
    struct stat status;
    double limit;

    *file = -1;
    RN_TRY(read_limit(hook, &limit));
    if (limit == 0 || is_hooked(hook, layer))
        return RN_OK;
    RN_TRY(name_file(hook, layer, witness, name));
    DIR *folder = open_folder(path);

    if (folder)
        *file = openat(dirfd(folder), name, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
    if (*file >= 0 && fstat(*file, &status) == 0) {
        futimens(*file, NULL);
        *room = make_room(folder, name, limit, fmax(0, all - (double)status.st_size)) /
                hook->run->world_size;
        rn_log(hook, RN_DETAIL, "features are cached in %s%s", path, name);
    } else
        rn_log(hook, RN_WARNING,
               "features are not cached, as %s cannot be written: %s; RUNNER_CACHE_DIR names "
               "another folder",
               path, strerror(errno));
    if (folder)
        closedir(folder);
    return RN_OK;
}
