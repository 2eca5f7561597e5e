#include "map_file.h"

#include <errno.h>
#include <inttypes.h>
#include <stb/stb_image_write.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

enum { QUALITY = 92, LONGEST_STEM = 100, HASH_SHIFT = 16 };
/* The comment follows the two segments that a JPEG must start with. */
enum { MARK_AT = 20 };

static const char mark[] = "\xff\xfe\x00\x12runner heat map"; /* 0x12 counts itself and the NUL */

static bool is_heat_map(const char *path)
{
    char start[MARK_AT + sizeof mark];
    struct stat status;
    FILE *file = lstat(path, &status) == 0 && S_ISREG(status.st_mode) ? fopen(path, "rbe") : NULL;

    if (!file)
        return false;
    const bool is_marked =
        fread(start, sizeof start, 1, file) == 1 && memcmp(start + MARK_AT, mark, sizeof mark) == 0;

    fclose(file);
    return is_marked;
}

typedef struct output {
    FILE *file;
    int64_t size;
} output;

static void put_bytes(void *context, void *bytes, int size)
{
    output *self = context;

    for (int i = 0; i < size; i++) {
        if (self->size++ == MARK_AT)
            fwrite(mark, sizeof mark, 1, self->file);
        putc_unlocked(((const char *)bytes)[i], self->file);
    }
}

/* Creates a folder and those above it. What goes wrong shows when a file is written there. */
static void make_folders(const char *folder)
{
    char above[PATH_MAX];

    for (size_t end = 0; folder[end];) {
        end += 1 + strcspn(folder + end + 1, "/");
        snprintf(above, sizeof above, "%.*s", (int)end, folder);
        (void)mkdir(above, 0777);
    }
}

/* A sample of a set, such as train.idx#7, keeps its number. */
static int stem_length(const char *name)
{
    const char *dot = strrchr(name, '.');
    size_t length = dot && !strchr(dot, '#') ? (size_t)(dot - name) : strlen(name);

    if (length > LONGEST_STEM)
        for (length = LONGEST_STEM; length > 0 && (name[length] & 0xc0) == 0x80;)
            length--; /* to the start of a character */
    return (int)length;
}

/* Someone else's file of that name leads to other digits. */
static FILE *create_file(const char *folder, const char *sample, char path[PATH_MAX])
{
    const char *slash = strrchr(sample, '/'), *name = slash ? slash + 1 : sample;
    char whole[PATH_MAX];
    const char *identity = realpath(sample, whole) ? whole : sample;

    name += strspn(name, ".");
    for (uint64_t attempt = 0;; attempt++) {
        const uint64_t hash = XXH3_64bits_withSeed(identity, strlen(identity), attempt);

        if (snprintf(path, PATH_MAX, "%s/%.*s-%012" PRIx64 ".jpg", folder, stem_length(name), name,
                     hash >> HASH_SHIFT) >= PATH_MAX) {
            errno = ENAMETOOLONG;
            return NULL;
        }
        if (is_heat_map(path) && unlink(path) != 0)
            return NULL;
        FILE *file = fopen(path, "wbxe");

        if (file || errno != EEXIST)
            return file;
    }
}

rn_status write_heat_map(rn_hook *hook, const char *folder, const char *sample,
                         const rn_pixels *picture, char path[PATH_MAX])
{
    make_folders(folder);
    FILE *file = create_file(folder, sample, path);

    if (!file)
        return rn_fail(hook, "cannot create %s: %s", path, strerror(errno));
    stbi_write_jpg_to_func(put_bytes, &(output){file, 0}, (int)picture->width, (int)picture->height,
                           3, picture->data, QUALITY);
    const bool is_whole = !ferror(file);

    if (fclose(file) == 0 && is_whole)
        return RN_OK;
    const rn_status status = rn_fail(hook, "cannot write %s: %s", path, strerror(errno));

    unlink(path);
    return status;
}
