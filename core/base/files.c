#include "core/base/files.h"

#include "core/base/text.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

/* The temporary files of atomic writes. Each writer takes the first free number, and holds a lock
 * on its file for as long as it has that name; the kernel drops the lock if the writer dies. */
#define TEMPORARY_PATH "%s/.runner-partial-%d"
enum { MAX_WRITERS = 64, TEMPORARY_SIZE = PATH_MAX + 32 };

char *absolute_path(pool *pool, const char *base, const char *path)
{
    const char *home = getenv("HOME");

    if (home && path[0] == '~' && (path[1] == '/' || !path[1]))
        return pool_format(pool, "%s%s", home, path + 1);
    if (path[0] == '/')
        return pool_format(pool, "%s", path);
    while (after_prefix(path, "./"))
        path += 1 + strspn(path + 1, "/");
    return pool_format(pool, "%s%s%s", base, has_suffix(base, "/") ? "" : "/", path);
}

char *parent_of(pool *pool, const char *path)
{
    const char *slash = strrchr(path, '/');

    return slash ? pool_copy(pool, path, (size_t)MAX(1, slash - path)) : pool_format(pool, ".");
}

const char *last_component(const char *path)
{
    const char *slash = strrchr(path, '/');

    return slash ? slash + 1 : path;
}

bool is_folder(const char *path)
{
    struct stat status;

    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

bool is_taken(const char *path)
{
    struct stat status;

    return lstat(path, &status) == 0;
}

bool is_same_file(const char *path, const char *other)
{
    char one[PATH_MAX], two[PATH_MAX];

    return realpath(path, one) && realpath(other, two) && same(one, two);
}

rn_status make_folders(const char *path)
{
    char prefix[PATH_MAX];

    for (size_t end = 0; path[end];) {
        end += 1 + strcspn(path + end + 1, "/");
        snprintf(prefix, sizeof prefix, "%.*s", (int)end, path);
        if (mkdir(prefix, 0777) != 0 && errno != EEXIST)
            return fail_errno("create the folder", prefix);
    }
    return is_folder(path) ? RN_OK : fail("%s is not a folder", path);
}

static rn_status read_names(pool *pool, DIR *folder, name_list *names)
{
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (entry->d_name[0] != '.') {
            APPEND(pool, *names, pool_format(pool, "%s", entry->d_name));
            NEED(LAST(*names));
        }
    return RN_OK;
}

static int by_bytes(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

rn_status list_folder(pool *pool, const char *path, name_list *names)
{
    DIR *folder = opendir(path);

    *names = (name_list){0};
    if (!folder)
        return fail_errno("list", path);
    const rn_status status = read_names(pool, folder, names);

    closedir(folder);
    if (status == RN_OK && names->count)
        qsort(names->items, names->count, sizeof *names->items, by_bytes);
    return status;
}

/* Reads to the end, since a pipe has no size to ask for. */
static rn_status read_stream(pool *pool, FILE *file, const char *path, size_t limit, char **content,
                             size_t *size)
{
    struct stat status;
    size_t room = fstat(fileno(file), &status) == 0 ? (size_t)status.st_size + 1 : 1;

    for (*size = 0; room - 1 <= limit && *size <= limit; room = MIN(2 * room + 4096, limit + 1)) {
        char *larger = NEW(pool, room + 1, char);

        NEED(larger);
        *content = *size ? memcpy(larger, *content, *size) : larger;
        *size += fread(*content + *size, 1, room - *size, file);
        if (ferror(file))
            return fail_errno("read", path);
        if (*size < room)
            return RN_OK;
    }
    return fail("%s is larger than the limit of %g MiB", path, (double)limit / MIB);
}

rn_status read_file(pool *pool, const char *path, size_t limit, char **content, size_t *size)
{
    FILE *file = fopen(path, "rbe");

    if (!file)
        return fail_errno("open", path);
    const rn_status status = read_stream(pool, file, path, limit, content, size);

    fclose(file);
    return status;
}

rn_status read_text(pool *pool, const char *path, size_t limit, char **text)
{
    size_t size;

    TRY(read_file(pool, path, limit, text, &size));
    if (strlen(*text) < size)
        return fail("%s is not UTF-8 text: it has NUL bytes, as UTF-16 and binary files do", path);
    if (after_prefix(*text, "\xef\xbb\xbf"))
        *text += 3;
    return RN_OK;
}

/* Whether the open file is now ours alone, and still has this name. */
static bool take(int file, const char *path)
{
    struct stat held, named;

    return (flock(file, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) &&
           fstat(file, &held) == 0 && lstat(path, &named) == 0 && held.st_ino == named.st_ino;
}

static void remove_leftovers(const char *folder)
{
    char path[TEMPORARY_SIZE];

    for (int number = 0; number < MAX_WRITERS; number++) {
        snprintf(path, sizeof path, TEMPORARY_PATH, folder, number);
        const int file = open(path, O_WRONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);

        if (file < 0)
            continue;
        if (take(file, path))
            unlink(path);
        close(file);
    }
}

static rn_status create_temporary(const char *folder, mode_t mode, char *path, FILE **stream)
{
    for (int number = 0; number < MAX_WRITERS; number++) {
        snprintf(path, TEMPORARY_SIZE, TEMPORARY_PATH, folder, number);
        const int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);

        if (file < 0 && errno != EEXIST)
            return fail("%s", strerror(errno));
        if (file < 0)
            continue;
        if (take(file, path) && (*stream = fdopen(file, "wb")))
            return RN_OK;
        close(file);
    }
    return fail("%d other files are being written to its folder", MAX_WRITERS);
}

/* Where the group cannot be kept, its rights must not pass to ours. Some file systems have no
 * permissions, which is no reason to fail. */
static void take_permissions(int file, const struct stat *old)
{
    const bool keeps_group =
        fchown(file, old->st_uid, old->st_gid) == 0 || fchown(file, (uid_t)-1, old->st_gid) == 0;

    (void)fchmod(file, old->st_mode & (S_IRWXU | S_IRWXO | (keeps_group ? S_IRWXG : 0)));
}

static rn_status replace(const char *folder, const char *path, file_writer *write,
                         const void *context)
{
    char temporary[TEMPORARY_SIZE];
    struct stat old;
    const bool replaces = stat(path, &old) == 0 && S_ISREG(old.st_mode);
    FILE *file;

    TRY(create_temporary(folder, replaces ? 0600 : 0666, temporary, &file));
    if (replaces)
        take_permissions(fileno(file), &old);
    rn_status status = write(file, context);

    if (status == RN_OK && (ferror(file) || fflush(file) != 0 || fsync(fileno(file)) != 0 ||
                            rename(temporary, path) != 0))
        status = fail("%s", strerror(errno));
    if (status != RN_OK)
        unlink(temporary);
    if (fclose(file) != 0 && status == RN_OK)
        status = fail("%s", strerror(errno));
    return status;
}

/* A rename survives a power cut only once its folder is synced. */
static rn_status sync_folder(const char *path)
{
    const int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    const bool synced = folder >= 0 && (fsync(folder) == 0 || errno == EINVAL);
    const rn_status status = synced ? RN_OK : fail("%s", strerror(errno));

    if (folder >= 0)
        close(folder);
    return status;
}

rn_status write_atomically(const char *path, file_writer *write, const void *context)
{
    char folder[PATH_MAX];

    snprintf(folder, sizeof folder, "%.*s.", (int)(last_component(path) - path), path);
    remove_leftovers(folder);
    TRY_IN(replace(folder, path, write, context), "cannot write %s", path);
    TRY_IN(sync_folder(folder), "cannot write %s", path);
    return RN_OK;
}

static rn_status write_text(FILE *file, const void *text)
{
    return fputs(text, file) >= 0 ? RN_OK : fail("%s", strerror(errno));
}

rn_status write_text_atomically(const char *path, const char *text)
{
    return write_atomically(path, write_text, text);
}

static rn_status write_copy(FILE *file, const void *original_path)
{
    FILE *original = fopen(original_path, "rbe");
    char block[1 << 16];

    if (!original)
        return fail_errno("open", (const char *)original_path);
    while (!feof(original) && !ferror(original) && !ferror(file))
        fwrite(block, 1, fread(block, 1, sizeof block, original), file);
    const rn_status status = ferror(original) || ferror(file) ? fail("%s", strerror(errno)) : RN_OK;

    fclose(original);
    return status;
}

rn_status copy_atomically(const char *path, const char *original)
{
    return write_atomically(path, write_copy, original);
}
