#include "core/cli/predict/sort.h"

#include "core/base/files.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>
#include <utf8proc.h>
#include <xxhash.h>

/* No class's folder starts with '_'. */
#define UNKNOWN_FOLDER "_unknown"
#define UNSURE_FOLDER "_unsure"
#define UNTAGGED_FOLDER "_untagged"

enum { LONGEST_STEM = 100, LONGEST_EXTENSION = 16, HASH_SHIFT = 16, BLOCK_BYTES = 1 << 15 };

/* ---- Names ---- */

/* At most LONGEST_STEM bytes, and whole characters. */
static int fitting_length(const char *name, size_t length)
{
    if (length > LONGEST_STEM)
        for (length = LONGEST_STEM; length > 0 && (name[length] & 0xc0) == 0x80;)
            length--;
    return (int)length;
}

/* What some file system forbids or drops becomes '-', and what would hide the folder goes. */
static char *safe_name(pool *pool, const char *class)
{
    const int length = fitting_length(class, strlen(class));
    char *name = pool_copy(pool, class, (size_t)length);

    for (int i = 0; name && i < length; i++)
        if ((unsigned char)name[i] < ' ' || strchr("/\\:*?\"<>|~\x7f", name[i]) ||
            (i == length - 1 && strchr(". ", name[i])))
            name[i] = '-';
    return name ? name + strspn(name, "-._ ") : NULL;
}

/* Counts the name among those that a file system may take for the same, and returns the count. */
static json_int_t count_alike(json_t *counts, const char *name, int more)
{
    char *folded = (char *)utf8proc_NFKC_Casefold((const uint8_t *)name);
    const char *key = folded ? folded : name;
    const json_int_t count = integer_at(counts, key) + more;

    json_object_set_new_nocheck(counts, key, json_integer(count));
    free(folded);
    return count;
}

/* A name that had to change, or is like another, ends in '~' and the class's number. */
static rn_status name_folders(sorter *self, rn_texts classes, json_t *alike)
{
    NEED(self->class_folders = NEW(self->pool, classes.count, const char *));
    EACH(class, classes)
        count_alike(alike, *class, 1);
    for (int64_t c = 0; c < classes.count; c++) {
        const char *name = safe_name(self->pool, classes.items[c]);

        NEED(name);
        if (!*name || !same(name, classes.items[c]) || count_alike(alike, name, 0) > 1)
            NEED(name = pool_format(self->pool, "%s~%" PRId64, name, c));
        self->class_folders[c] = name;
    }
    return RN_OK;
}

/* A file that is being sorted. */
typedef struct item {
    pool *scratch;
    const char *path;
    char original[PATH_MAX]; /* with no links in it */
    struct stat status;
    const char *names[2]; /* its own, and one with digits for when another file has that */
    name_list places;     /* its links or copies */
} item;

static rn_status describe_item(item *self)
{
    const char *name = last_component(self->path), *dot = strrchr(name, '.');
    const char *extension = dot && strlen(dot) <= LONGEST_EXTENSION ? dot : "";

    if (!realpath(self->path, self->original) || stat(self->original, &self->status) != 0 ||
        !S_ISREG(self->status.st_mode))
        return refuse("--sort needs each sample to be a file of its own, and %s is not",
                      self->path);
    self->names[0] = name;
    NEED(self->names[1] = pool_format(
             self->scratch, "%.*s-%012" PRIx64 "%s",
             fitting_length(name, strlen(name) - strlen(extension)), name,
             XXH3_64bits(self->original, strlen(self->original)) >> HASH_SHIFT, extension));
    return RN_OK;
}

/* ---- What is there already ---- */

static bool have_same_bytes(const char *path, const char *other)
{
    FILE *files[] = {fopen(path, "rbe"), fopen(other, "rbe")};
    char blocks[2][BLOCK_BYTES];
    bool is_same = files[0] && files[1];

    for (size_t size = BLOCK_BYTES; is_same && size == BLOCK_BYTES;) {
        size = fread(blocks[0], 1, BLOCK_BYTES, files[0]);
        is_same = fread(blocks[1], 1, BLOCK_BYTES, files[1]) == size &&
                  memcmp(blocks[0], blocks[1], size) == 0;
    }
    for (size_t i = 0; i < COUNT(files); i++)
        if (files[i])
            fclose(files[i]);
    return is_same;
}

/* A link does not do for a copy, whose original the user may be about to delete. */
static bool stands_for(const sorter *self, const char *path, const item *item)
{
    const json_t *claim = json_object_get(self->placed, path);
    struct stat status;

    if (claim)
        return same(json_string_value(claim), item->original);
    if (lstat(path, &status) != 0)
        return false;
    if (S_ISLNK(status.st_mode))
        return !self->copies && is_same_file(path, item->original);
    return S_ISREG(status.st_mode) && status.st_size == item->status.st_size &&
           have_same_bytes(path, item->original);
}

static const char *find_in(const sorter *self, const char *folder, const item *item)
{
    char path[PATH_MAX];

    for (size_t i = COUNT(item->names); i-- > 0;)
        if (snprintf(path, sizeof path, "%s/%s/%s", self->dir, folder, item->names[i]) < PATH_MAX &&
            stands_for(self, path, item))
            return pool_format(item->scratch, "%s", path);
    return NULL;
}

static rn_status note_place(sorter *self, const char *folder, item *item, const char *path)
{
    const json_int_t count =
        integer_at(self->counts, folder) + !json_object_get(self->placed, path);

    NEED(json_object_set_new_nocheck(self->counts, folder, json_integer(count)) == 0 &&
         json_object_set_new_nocheck(self->placed, path, json_string_nocheck(item->original)) == 0);
    APPEND(item->scratch, item->places, path);
    return RN_OK;
}

/* A file that the user or another model has put in another folder stays there, unless that is the
 * very folder that is being sorted. */
static rn_status find_elsewhere(sorter *self, item *item)
{
    EACH(other, self->earlier_folders) {
        const char *path = find_in(self, *other, item);

        if (!path || (item->places.count && !self->has_tags))
            continue;
        const char *there = parent_of(item->scratch, path);
        const char *source = parent_of(item->scratch, item->path);

        if (there && source && !is_same_file(there, source))
            TRY(note_place(self, *other, item, path));
    }
    return RN_OK;
}

static rn_status find_sorted(sorter *self, name_list folders, item *item)
{
    EACH(folder, folders) {
        const char *path = find_in(self, *folder, item);

        if (path)
            TRY(note_place(self, *folder, item, path));
    }
    return item->places.count ? RN_OK : find_elsewhere(self, item);
}

/* ---- Sorting ---- */

/* Some file systems keep neither permissions nor times, which is no reason to fail. */
static rn_status copy_item(const item *item, const char *path)
{
    TRY(copy_atomically(path, item->original));
    (void)chmod(path, item->status.st_mode & ACCESSPERMS);
    (void)utimensat(AT_FDCWD, path, (struct timespec[]){item->status.st_atim, item->status.st_mtim},
                    0);
    return RN_OK;
}

static rn_status add_item(const sorter *self, const char *folder, const item *item,
                          const char **path)
{
    NEED(folder = pool_format(item->scratch, "%s/%s", self->dir, folder));
    TRY(make_folders(folder));
    for (size_t i = 0; i < COUNT(item->names); i++) {
        NEED(*path = pool_format(item->scratch, "%s/%s", folder, item->names[i]));
        if (is_taken(*path))
            continue;
        if (self->copies)
            return copy_item(item, *path);
        if (symlink(item->original, *path) == 0)
            return RN_OK;
        return fail("cannot create the link %s: %s%s", *path, strerror(errno),
                    errno == EPERM || errno == ENOTSUP ? "; try --copy" : "");
    }
    return fail("cannot sort %s, since %s is in the way; remove that, or sort into a new folder",
                item->path, *path);
}

static rn_status choose_folders(const sorter *self, pool *scratch, const answer *answer,
                                name_list *folders)
{
    for (int64_t i = 0; i < answer->given && !is_unknown(answer); i++)
        if (answer->top[i].score >= self->min_score)
            APPEND(scratch, *folders, self->class_folders[answer->top[i].index]);
    if (!folders->count)
        APPEND(scratch, *folders,
               is_unknown(answer) ? UNKNOWN_FOLDER
               : answer->given    ? UNSURE_FOLDER
                                  : UNTAGGED_FOLDER);
    return RN_OK;
}

static rn_status add_to_each(sorter *self, name_list folders, item *item)
{
    EACH(folder, folders) {
        const char *path;

        TRY(add_item(self, *folder, item, &path));
        TRY(note_place(self, *folder, item, path));
    }
    return RN_OK;
}

static rn_status sort_item(sorter *self, item *item, const answer *answer)
{
    name_list folders = {0};

    TRY(describe_item(item));
    TRY(choose_folders(self, item->scratch, answer, &folders));
    TRY(find_sorted(self, folders, item));
    if (item->places.count)
        self->found++;
    else
        TRY(add_to_each(self, folders, item));
    json_t *places = json_texts(texts_of(item->places));
    const int error = json_object_set(answer->fields, "sorted_to",
                                      self->has_tags ? places : json_array_get(places, 0));

    json_decref(places);
    return error ? fail("out of memory") : RN_OK;
}

rn_status sort_file(sorter *self, const answer *answer)
{
    pool scratch = {0};
    const rn_status status = sort_item(self, &(item){&scratch, .path = answer->path}, answer);

    pool_free(&scratch);
    return status;
}

static rn_status list_earlier_folders(sorter *self)
{
    name_list names;

    TRY(list_folder(self->pool, self->dir, &names));
    EACH(name, names) {
        const char *path = pool_format(self->pool, "%s/%s", self->dir, *name);

        NEED(path);
        if (is_folder(path))
            APPEND(self->pool, self->earlier_folders, *name);
    }
    return RN_OK;
}

rn_status sorter_open(sorter *self, command_line *line, const rn_run_info *run)
{
    const rn_texts classes = {run->class_names, run->classes};
    char *dir = pool_format(&line->pool, "%s", line->sort_dir);

    NEED(dir);
    for (size_t length = strlen(dir); length > 1 && dir[length - 1] == '/';)
        dir[--length] = '\0';
    *self = (sorter){&line->pool,
                     dir,
                     line->copy,
                     run->task == RN_MULTI_LABEL,
                     line->min_score,
                     .placed = json_object(),
                     .counts = json_object()};
    NEED(self->placed && self->counts);
    if (is_folder(dir))
        TRY(list_earlier_folders(self));
    json_t *alike = json_object();
    const rn_status status = alike ? name_folders(self, classes, alike) : fail("out of memory");

    json_decref(alike);
    return status;
}

void sorter_close(sorter *self)
{
    json_decref(self->placed);
    json_decref(self->counts);
}

static int by_name(const void *one, const void *other)
{
    return strcmp(*(const char *const *)one, *(const char *const *)other);
}

rn_status tell_counts(const sorter *self)
{
    const listener terminal = {show_message, NULL};
    name_list folders = {0};
    const char *name;
    json_t *count;

    json_object_foreach(self->counts, name, count)
        APPEND(self->pool, folders, name);
    if (folders.count)
        qsort(folders.items, folders.count, sizeof *folders.items, by_name);
    EACH(folder, folders)
        tell(&terminal, RN_INFO, "%6" JSON_INTEGER_FORMAT "  %s/%s",
             integer_at(self->counts, *folder), self->dir, *folder);
    if (self->found)
        tell(&terminal, RN_INFO, "already sorted, and left there: %" PRId64, self->found);
    return RN_OK;
}
