/* Samples in a plain tar file, or in a folder of them. KEY.jpg has its label in KEY.cls, as in
 * WebDataset. In an archive without such files, the label is the name of the sample's folder. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <runner/dataset.h>

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define WANTED "[!.]*.@(cls|jpg|jpeg|png|webp|bmp|tif|tiff|gif|avif|heic|mp4|mov|webm|mkv|avi)"

enum { BLOCK = 512 };

typedef struct {
    char name[100], owner[24], size[12], time[12], checksum[8], type, link[100], magic[8];
    char others[80], folder[155], unused[12];
} header;

typedef struct {
    char *archive, *name;
    long at, size;
} member;

typedef struct {
    member *items;
    size_t count;
} members;

static bool append(members *list, member one)
{
    const bool is_full = (list->count & (list->count - 1)) == 0;
    member *items =
        is_full ? reallocarray(list->items, 2 * list->count + 1, sizeof one) : list->items;

    if (!items)
        return false;
    list->items = items;
    items[list->count++] = one = (member){strdup(one.archive), strdup(one.name), one.at, one.size};
    return one.archive && one.name;
}

static void empty(members *list)
{
    for (size_t i = 0; i < list->count; i++) {
        free(list->items[i].archive);
        free(list->items[i].name);
    }
    free(list->items);
}

static bool read_at(FILE *file, long at, long size, void *into)
{
    return fseek(file, at, SEEK_SET) == 0 && fread(into, 1, (size_t)size, file) == (size_t)size;
}

static bool has_only_zeros_left(FILE *file)
{
    while (getc(file) == 0) {
    }
    return feof(file);
}

static long octal(const char *field, size_t size)
{
    char digits[16] = "";

    return strtol(memcpy(digits, field, size), NULL, 8);
}

static bool is_sound(header head)
{
    long sum = -octal(head.checksum, sizeof head.checksum);

    memset(head.checksum, ' ', sizeof head.checksum);
    for (size_t i = 0; i < BLOCK; i++)
        sum += ((const uint8_t *)&head)[i];
    return sum == 0 && octal(head.size, sizeof head.size) >= 0;
}

/* A name too long for its header is in the member before: plain in GNU's format, keyed in pax. */
static void read_long_name(FILE *file, char type, long at, long size, char name[PATH_MAX])
{
    char text[PATH_MAX] = "";
    const bool is_read = size < PATH_MAX && read_at(file, at, size, text);
    const char *keyed = strstr(text, " path=");

    if (is_read && (type == 'L' || keyed))
        sscanf(type == 'L' ? text : keyed + strlen(" path="), "%4095[^\n]", name);
}

static rn_status list_members(rn_instance *tar, FILE *file, char *archive, members *found)
{
    char name[PATH_MAX] = "";
    header head;

    for (long at = BLOCK, size; read_at(file, at - BLOCK, BLOCK, &head);
         at += BLOCK + (size + BLOCK - 1) / BLOCK * BLOCK) {
        if (memcmp(&head, &(header){0}, BLOCK) == 0 && has_only_zeros_left(file))
            return RN_OK;
        if (!is_sound(head))
            return rn_fail(tar, "%s is damaged at byte %ld, or is no uncompressed tar file",
                           archive, at - BLOCK);
        size = octal(head.size, sizeof head.size);
        if (head.type == 'L' || head.type == 'x') {
            read_long_name(file, head.type, at, size, name);
            continue;
        }
        if (!*name)
            snprintf(name, sizeof name, "%.*s%s%.100s", head.magic[5] ? 0 : 155, head.folder,
                     !head.magic[5] && *head.folder ? "/" : "", head.name);
        const char *slash = strrchr(name, '/');
        const bool is_wanted =
            !fnmatch(WANTED, slash ? slash + 1 : name, FNM_EXTMATCH | FNM_CASEFOLD);

        if (is_wanted && head.type && head.type != '0')
            return rn_fail(tar, "%s holds %s as a link; pack it with tar -h --hard-dereference",
                           archive, name);
        if (is_wanted &&
            !append(found, (member){archive, name + 2 * !strncmp(name, "./", 2), at, size}))
            return rn_fail(tar, "out of memory");
        *name = '\0';
    }
    return rn_fail(tar, "%s is cut short", archive);
}

static int by_name(const void *one, const void *other)
{
    return strcmp(((const member *)one)->name, ((const member *)other)->name);
}

static bool is_label(const member *one)
{
    return fnmatch("*.cls", one->name, FNM_CASEFOLD) == 0;
}

/* `text` is room for it. NULL if there is none. */
static const char *label_of(FILE *file, const members *found, const member *one, bool by_folder,
                            char text[PATH_MAX])
{
    snprintf(text, PATH_MAX, "%.*s.cls", (int)(strrchr(one->name, '.') - one->name), one->name);
    if (by_folder)
        return strchr(text, '/') ? basename(dirname(text)) : NULL;
    const member *cls =
        bsearch(&(member){.name = text}, found->items, found->count, sizeof *one, by_name);

    if (!cls || cls->size >= PATH_MAX || !read_at(file, cls->at, cls->size, text))
        return NULL;
    text[cls->size] = '\0';
    text[strcspn(text, "\r\n")] = '\0';
    return text;
}

static rn_status add_samples(rn_instance *tar, rn_dataset *set, FILE *file, const members *found)
{
    char name[2 * PATH_MAX], label[PATH_MAX];
    bool by_folder = true;

    if (found->count)
        qsort(found->items, found->count, sizeof(member), by_name);
    for (size_t i = 0; i < found->count; i++)
        by_folder &= !is_label(&found->items[i]);
    for (size_t i = 0; i < found->count; i++) {
        const member *one = &found->items[i];
        const char *shard = one->archive + strlen(set->path); /* "/NAME.tar", or "" */

        if (is_label(one))
            continue;
        snprintf(name, sizeof name, "%s/%s", shard, one->name);
        RN_TRY(rn_add_sample(set, name + 1, label_of(file, found, one, by_folder, label)));
        if (!append(set->handle, *one))
            return rn_fail(tar, "out of memory");
    }
    return RN_OK;
}

static rn_status add_archive(rn_instance *tar, rn_dataset *set, const char *shard)
{
    char archive[PATH_MAX];
    members found = {0};

    snprintf(archive, sizeof archive, "%s%s%s", set->path, *shard ? "/" : "", shard);
    FILE *file = fopen(archive, "rbe");

    if (!file)
        return rn_fail(tar, "cannot open %s: %s", archive, strerror(errno));
    rn_status status = list_members(tar, file, archive, &found);

    if (status == RN_OK)
        status = add_samples(tar, set, file, &found);
    empty(&found);
    fclose(file);
    return status;
}

static int is_shard(const struct dirent *entry)
{
    return fnmatch("[!.]*.tar", entry->d_name, 0) == 0;
}

static rn_status open_set(rn_instance *tar, rn_dataset *set)
{
    struct dirent **shards = NULL;

    if (!(set->handle = calloc(1, sizeof(members))))
        return rn_fail(tar, "out of memory");
    const int count = scandir(set->path, &shards, is_shard, versionsort);
    rn_status status = count < 0 ? add_archive(tar, set, "")
                       : count   ? RN_OK
                                 : rn_fail(tar, "%s holds no .tar files", set->path);

    for (int i = 0; i < count; i++) {
        status = status == RN_OK ? add_archive(tar, set, shards[i]->d_name) : status;
        free(shards[i]);
    }
    free(shards);
    return status;
}

/* To keep every archive open could take more files than a process may have. */
static rn_status read_sample(rn_instance *tar, const rn_dataset *set, int64_t sample,
                             rn_dataset_bytes *bytes)
{
    const member *one = &((const members *)set->handle)->items[sample];
    uint8_t *room;

    RN_TRY(bytes->make(bytes, (uint64_t)one->size, &room));
    FILE *file = fopen(one->archive, "rbe");
    const bool is_read = file && read_at(file, one->at, one->size, room);

    if (file)
        fclose(file);
    return is_read ? RN_OK : rn_fail(tar, "%s has shrunk or cannot be read", one->archive);
}

static void close_set(rn_instance *tar, rn_dataset *set)
{
    (void)tar;
    if (set->handle)
        empty(set->handle);
    free(set->handle);
}

RN_DATASET(tar, 0, .summary = "Samples in tar archives, as WebDataset or in class folders.",
           .open = open_set, .read = read_sample, .close = close_set);
