#include "finder.h"

#include "copies.h"
#include "core/base/files.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>
#include <utf8proc.h>
#include <xxhash.h>

#define SIX_DIGITS "[0-9][0-9][0-9][0-9][0-9][0-9]"

/* Kinetics' downloaders name a clip ID_000010_000020, by its start and end in the video. */
enum { CUT_LENGTH = 14 };

/* A file is listed twice: by its name, and by that with its folder's. */
typedef struct listing {
    uint64_t key;
    const char *path;
} listing;

static bool is_there(const finder *self, const char *path)
{
    struct stat status;

    return stat(path, &status) == 0 &&
           (!S_ISDIR(status.st_mode) || self->readers->settings->frames > 0);
}

static void straighten_slashes(char *path)
{
    while ((path = strchr(path, '\\')))
        *path = '/';
}

/* A Mac and other systems store accents differently. */
static bool is_there_respelt(const finder *self, char path[PATH_MAX], size_t from)
{
    uint8_t *(*const forms[])(const uint8_t *) = {utf8proc_NFC, utf8proc_NFD};
    bool is_found = false, has_accents = false;
    char other[PATH_MAX];

    for (const char *c = path + from; *c; c++)
        has_accents |= !isascii(*c);
    for (size_t i = 0; i < COUNT(forms) && has_accents && !is_found; i++) {
        char *name = (char *)forms[i]((const uint8_t *)path + from);

        snprintf(other, sizeof other, "%.*s%s", (int)from, path, name ? name : "");
        if ((is_found = name && is_there(self, other)))
            memcpy(path, other, sizeof other);
        free(name);
    }
    return is_found;
}

/* Lists made on Windows have backslashes, which elsewhere may be part of a name. */
bool is_at(const finder *self, const char *name, char path[PATH_MAX])
{
    const bool is_absolute = *name == '/';

    snprintf(path, PATH_MAX, "%s%s%s", is_absolute ? "" : self->folder, is_absolute ? "" : "/",
             name);
    if (is_there(self, path))
        return true;
    if (strchr(name, '\\')) {
        straighten_slashes(path);
        if (is_there(self, path))
            return true;
    }
    return is_there_respelt(self, path, is_absolute ? 0 : MIN(strlen(path), strlen(self->folder)));
}

static size_t stem_length(const finder *self, const char *path)
{
    return has_sample_extension(self->readers, path) ? (size_t)(strrchr(path, '.') - path)
                                                     : strlen(path);
}

static size_t without_cut(const char *path, size_t stem)
{
    return stem > CUT_LENGTH && path[stem - CUT_LENGTH] == '_' &&
                   fnmatch("_" SIX_DIGITS "_" SIX_DIGITS "*", path + stem - CUT_LENGTH, 0) == 0
               ? stem - CUT_LENGTH
               : stem;
}

static uint64_t key_of(const char *path, size_t stem, int parts)
{
    const size_t end = without_cut(path, stem);
    size_t start = end;

    while (start > 0 && (path[start - 1] != '/' || --parts > 0))
        start--;
    return XXH3_64bits(path + start, end - start);
}

static int by_key(const void *a, const void *b)
{
    const listing *one = a, *other = b;

    return one->key == other->key ? strcmp(one->path, other->path) : one->key < other->key ? -1 : 1;
}

/* That of the first folder on the way to it that names one. */
static int32_t split_of_file(const finder *self, const char *path)
{
    int32_t split = NO_SPLIT;
    char name[NAME_MAX + 1];

    for (const char *part = path_below(self->folder, path), *end;
         split == NO_SPLIT && (end = strchr(part, '/')); part = end + 1) {
        snprintf(name, sizeof name, "%.*s", (int)(end - part), part);
        split = split_mentioned(name);
    }
    return split;
}

rn_status make_catalogue(finder *self, pool *pool)
{
    dataset files = {.readers = self->readers, .pool = pool};

    TRY(catalogue_files_under(&files, self->folder));
    NEED(self->listings = NEW(pool, 2 * files.records.count, listing));
    EACH(record, files.records) {
        const size_t stem = stem_length(self, record->file);
        const int32_t split = split_of_file(self, record->file);

        for (int parts = 1; parts <= 2; parts++)
            self->listings[self->count++] =
                (listing){key_of(record->file, stem, parts), record->file};
        if (split != NO_SPLIT)
            self->has_split[split] = true;
    }
    qsort(self->listings, self->count, sizeof *self->listings, by_key);
    return RN_OK;
}

typedef struct query {
    char name[PATH_MAX];
    size_t stem;
    bool is_foreign; /* a whole path, perhaps on another machine */
    bool takes_any_cut, takes_any_copy;
    int32_t split; /* files in the folders of other splits are not meant */
} query;

static void ask(query *self, const finder *finder, const char *name)
{
    self->is_foreign = *name == '/' || strchr(name, ':') || after_prefix(name, "..");
    snprintf(self->name, sizeof self->name, "%s", name + strspn(name, "/"));
    straighten_slashes(self->name);
    if (after_prefix(self->name, "./"))
        memmove(self->name, self->name + 2, strlen(self->name + 2) + 1);
    self->stem = stem_length(finder, self->name);
}

static bool ends_with_parts(const char *whole, size_t length, const char *end, size_t end_length)
{
    return length >= end_length && memcmp(whole + length - end_length, end, end_length) == 0 &&
           (length == end_length || whole[length - end_length - 1] == '/');
}

/* Whether its folder says nothing of a file, as in 1.jpg or images/1.jpg. */
static bool is_unsorted(const char *inner)
{
    char folder[NAME_MAX + 1];

    name_folder_of(inner, folder);
    return !*folder || (strchr(inner, '/') == strrchr(inner, '/') && is_container(folder) &&
                        split_mentioned(folder) == NO_SPLIT);
}

static bool fits(const finder *self, const query *query, const char *path, bool by_name_alone)
{
    const char *inner = path_below(self->folder, path), *extension = query->name + query->stem;
    const size_t stem = stem_length(self, inner);

    if (*extension && strcasecmp(extension, inner + stem) != 0)
        return false;
    if (query->split != NO_SPLIT && split_of_file(self, path) != query->split &&
        split_of_file(self, path) != NO_SPLIT)
        return false;
    if (by_name_alone) {
        const char *name = last_component(inner);

        return is_unsorted(inner) &&
               ends_with_parts(query->name, query->stem, name, stem - (size_t)(name - inner));
    }
    return ends_with_parts(inner, stem, query->name, query->stem) ||
           (query->takes_any_cut &&
            ends_with_parts(inner, without_cut(inner, stem), query->name, query->stem)) ||
           (query->is_foreign && ends_with_parts(query->name, query->stem, inner, stem));
}

static int collect(const finder *self, const query *query, bool by_name_alone, const char *found[2])
{
    const uint64_t key = key_of(query->name, query->stem, by_name_alone ? 1 : 2);
    size_t low = 0;
    int count = 0;

    for (size_t high = self->count; low < high;) {
        const size_t middle = (low + high) / 2;

        if (self->listings[middle].key < key)
            low = middle + 1;
        else
            high = middle;
    }
    for (; low < self->count && self->listings[low].key == key && count < 2; low++) {
        const char *path = self->listings[low].path;

        if (fits(self, query, path, by_name_alone) &&
            !(count && query->takes_any_copy && are_copies(self->readers, found[0], path)))
            found[count++] = path;
    }
    return count;
}

/* Up to two of the files that fit; returns how many. */
static int look_up(const finder *self, const query *query, const char *found[2])
{
    const int count = collect(self, query, false, found);

    return count || !query->is_foreign ? count : collect(self, query, true, found);
}

bool names_sample(const finder *self, const char *name)
{
    const readers *readers = self->readers;
    query query = {.takes_any_cut = true, .split = NO_SPLIT};
    const char *found[2];
    struct stat status;

    if (!*name)
        return false;
    if (is_at(self, name, query.name) && stat(query.name, &status) == 0 &&
        (S_ISDIR(status.st_mode)
             ? holds_pictures(readers, query.name) || has_flow_folders(readers, query.name)
             : has_sample_extension(readers, name) ||
                   (S_ISREG(status.st_mode) && has_sample_content(readers, query.name))))
        return true;
    ask(&query, self, name);
    return look_up(self, &query, found);
}

/* Of several files, the one that is meant is in the label's folder, or in the split's. Failing
 * that, any will do if they are all copies. */
static int narrow_down(const finder *self, const wanted *wanted, const char *name,
                       const char *found[2])
{
    const bool has_folder = wanted->split != NO_SPLIT && self->has_split[wanted->split];
    query query = {.split = has_folder && !strpbrk(name, "/\\") ? wanted->split : NO_SPLIT};
    char labelled[PATH_MAX];

    ask(&query, self, name);
    int count = look_up(self, &query, found);

    if (count < 2)
        return count;
    query.split = has_folder ? wanted->split : NO_SPLIT;
    if (look_up(self, &query, (const char *[2]){0}) == 1)
        return look_up(self, &query, found);
    if (snprintf(labelled, sizeof labelled, "%s/%s", wanted->label, name) >= PATH_MAX)
        return count;
    ask(&query, self, labelled);
    if (look_up(self, &query, (const char *[2]){0}) == 1)
        return look_up(self, &query, found);
    ask(&query, self, name);
    query.takes_any_copy = true;
    return look_up(self, &query, (const char *[2]){0}) == 1 ? look_up(self, &query, found) : count;
}

/* Spreadsheets take the id 007 for the number 7. */
static int restore_zeros(const finder *self, wanted *wanted, const char *found[2])
{
    enum { MOST_DIGITS = 16 };
    const size_t length = strlen(wanted->name);
    char digits[MOST_DIGITS + 1];
    int count = 0;

    if (!is_number(wanted->name) || length >= MOST_DIGITS)
        return 0;
    memset(digits, '0', MOST_DIGITS);
    memcpy(digits + MOST_DIGITS - length, wanted->name, length + 1);
    for (size_t skipped = 0; skipped < MOST_DIGITS - length; skipped++) {
        const char *more[2];
        const int added = narrow_down(self, wanted, digits + skipped, more);

        for (int i = 0; i < added && count < 2; i++)
            found[count++] = more[i];
    }
    wanted->has_lost_zeros = count;
    return count;
}

rn_status find_file(const finder *self, wanted *wanted, char path[PATH_MAX], bool *is_found)
{
    const excerpt *part = wanted->excerpt;
    const char *found[2];
    char cut[PATH_MAX];
    int count = 0;

    if ((*is_found = is_at(self, wanted->name, path)) || !self->count)
        return RN_OK;
    if (part && !part->in_frames) {
        snprintf(cut, sizeof cut, "%s_%06.0f_%06.0f", wanted->name, part->start, part->end);
        if ((count = narrow_down(self, wanted, cut, found)))
            wanted->excerpt = NULL;
    }
    if (!count)
        count = narrow_down(self, wanted, wanted->name, found);
    if (!count)
        count = restore_zeros(self, wanted, found);
    if (count > 1)
        return fail("'%s' could be %s or %s: set data.root to the folder that is meant",
                    wanted->name, found[0], found[1]);
    if ((*is_found = count))
        snprintf(path, PATH_MAX, "%s", found[0]);
    return RN_OK;
}
