/* A disk that misbehaves, for LD_PRELOAD. It counts the calls that change files, from 1, and
 * FAULT=KIND:N[:MICROSECONDS] says what happens at the Nth:
 *
 *   fail   it fails with EIO
 *   full   it and all later ones fail with ENOSPC, if they need room
 *   kill   the process is killed
 *   later  the process is killed that long afterwards, whatever it is doing by then
 *
 * With FAULT=lockless, no call fails but that files cannot be locked. With FAULT_IN=TEXT, only the
 * paths that contain that text are on this disk.
 *
 * A write that is hit gets half way. Each call adds "done|fault CALL NAME" to journal.txt. */
#undef _FORTIFY_SOURCE

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define REAL(function) (__extension__(__typeof__(&(function))) dlsym(RTLD_NEXT, #function))
#define EXPORT __attribute__((visibility("default")))

static const char *kind = "", *place = "";
static long calls, target, delay;
static int journal;

__attribute__((constructor)) static void start(void)
{
    const char *fault = getenv("FAULT");
    char *rest = fault ? strchr(fault, ':') : NULL;

    journal = REAL(open)("journal.txt", O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    kind = fault ? fault : "";
    place = getenv("FAULT_IN") ? getenv("FAULT_IN") : "";
    if (!rest)
        return;
    target = strtol(rest + 1, &rest, 10);
    delay = *rest ? strtol(rest + 1, NULL, 10) : 0;
}

static bool is_kind(const char *name)
{
    return strncmp(kind, name, strlen(name)) == 0;
}

static void kill_later(void)
{
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL};
    const struct itimerspec when = {.it_value = {delay / 1000000, delay % 1000000 * 1000 + 1}};
    timer_t timer;

    if (timer_create(CLOCK_MONOTONIC, &event, &timer) != 0 ||
        timer_settime(timer, 0, &when, NULL) != 0)
        abort();
}

/* Counts a call. */
static bool is_hit(const char *path, bool needs_room)
{
    if (!strstr(path, place))
        return false;
    calls++;
    if (is_kind("later") && calls == target)
        kill_later();
    return is_kind("full") ? needs_room && calls >= target : !is_kind("later") && calls == target;
}

static int record(const char *outcome, const char *call, const char *path, int result)
{
    const int error = errno;

    if (strstr(path, place))
        dprintf(journal, "%s %s %s\n", outcome, call, basename(path));
    errno = error;
    return result;
}

static int strike(const char *call, const char *path)
{
    record("fault", call, path, 0);
    if (is_kind("kill"))
        raise(SIGKILL);
    errno = is_kind("full") ? ENOSPC : EIO;
    return -1;
}

#define ATTEMPT(call, path, needs_room, action) \
    (is_hit(path, needs_room) ? strike(call, path) : record("done", call, path, action))

/* Good until the next call. */
static const char *path_of(int file)
{
    static char path[PATH_MAX];
    char entry[32];

    snprintf(entry, sizeof entry, "/proc/self/fd/%d", file);
    const ssize_t length = readlink(entry, path, sizeof path - 1);

    path[length < 0 ? 0 : length] = '\0';
    return path;
}

/* Likewise. */
static const char *path_at(int folder, const char *name)
{
    static char path[2 * PATH_MAX];

    if (folder == AT_FDCWD || *name == '/')
        return name;
    snprintf(path, sizeof path, "%s/%s", path_of(folder), name);
    return path;
}

static bool is_new(const char *path)
{
    return access(path, F_OK) != 0;
}

EXPORT int open(const char *path, int flags, ...)
{
    va_list arguments;

    if (!(flags & O_CREAT))
        return REAL(open)(path, flags);
    va_start(arguments, flags);
    const mode_t mode = va_arg(arguments, mode_t);

    va_end(arguments);
    return ATTEMPT("open", path, is_new(path), REAL(open)(path, flags, mode));
}

EXPORT int openat(int folder, const char *name, int flags, ...)
{
    va_list arguments;

    if (!(flags & O_CREAT))
        return REAL(openat)(folder, name, flags);
    va_start(arguments, flags);
    const mode_t mode = va_arg(arguments, mode_t);

    va_end(arguments);
    return open(path_at(folder, name), flags, mode);
}

EXPORT int mkdir(const char *path, mode_t mode)
{
    return is_new(path) ? ATTEMPT("mkdir", path, true, REAL(mkdir)(path, mode))
                        : REAL(mkdir)(path, mode);
}

EXPORT int flock(int file, int operation)
{
    if (!is_kind("lockless"))
        return REAL(flock)(file, operation);
    errno = ENOSYS;
    return -1;
}

EXPORT int fsync(int file)
{
    return ATTEMPT("sync", path_of(file), true, REAL(fsync)(file));
}

EXPORT int rename(const char *from, const char *to)
{
    return ATTEMPT("rename", to, is_new(to), REAL(rename)(from, to));
}

EXPORT int unlink(const char *path)
{
    return ATTEMPT("unlink", path, false, REAL(unlink)(path));
}

EXPORT int unlinkat(int folder, const char *name, int flags)
{
    return flags ? REAL(unlinkat)(folder, name, flags) : unlink(path_at(folder, name));
}

EXPORT int link(const char *from, const char *to)
{
    return ATTEMPT("link", to, true, REAL(link)(from, to));
}

EXPORT int symlink(const char *from, const char *to)
{
    return ATTEMPT("symlink", to, true, REAL(symlink)(from, to));
}

/* As on a real disk, the write that fills it is short, and only the next one fails. */
EXPORT ssize_t pwrite(int file, const void *bytes, size_t size, off_t offset)
{
    const char *path = path_of(file);

    if (!is_hit(path, true))
        return record("done", "write", path, (int)REAL(pwrite)(file, bytes, size, offset));
    const ssize_t written = calls == target ? REAL(pwrite)(file, bytes, size / 2, offset) : 0;

    return is_kind("full") && written > 0 ? record("fault", "write", path, (int)written)
                                          : strike("write", path);
}

EXPORT int truncate(const char *path, off_t size)
{
    return ATTEMPT("truncate", path, false, REAL(truncate)(path, size));
}

EXPORT int ftruncate(int file, off_t size)
{
    return ATTEMPT("truncate", path_of(file), false, REAL(ftruncate)(file, size));
}

/* The C library's own calls of write cannot be replaced, so each stream gets these instead. */
typedef struct stream {
    FILE *shown;
    int file;
} stream;

static stream streams[16];
static stream *const streams_end = streams + sizeof streams / sizeof streams[0];

static ssize_t write_stream(void *cookie, const char *bytes, size_t size)
{
    const int file = ((stream *)cookie)->file;

    if (!is_hit(path_of(file), true))
        return record("done", "write", path_of(file), (int)write(file, bytes, size));
    const ssize_t written = calls == target ? write(file, bytes, size / 2) : 0;

    strike("write", path_of(file));
    return written;
}

static int seek_stream(void *cookie, off64_t *offset, int whence)
{
    return (*offset = lseek(((stream *)cookie)->file, *offset, whence)) < 0 ? -1 : 0;
}

static int close_stream(void *cookie)
{
    stream *self = cookie;
    const char *path = path_of(self->file);
    const int result = close(self->file);

    self->shown = NULL;
    return ATTEMPT("close", path, false, result);
}

EXPORT FILE *fdopen(int file, const char *mode)
{
    const cookie_io_functions_t functions = {NULL, write_stream, seek_stream, close_stream};

    if (*mode == 'r')
        return REAL(fdopen)(file, mode);
    for (stream *self = streams; self < streams_end; self++)
        if (!self->shown) {
            self->file = file;
            return self->shown = fopencookie(self, mode, functions);
        }
    abort();
}

EXPORT FILE *fopen(const char *path, const char *mode)
{
    if (*mode == 'r')
        return REAL(fopen)(path, mode);
    const int file = open(path, O_RDWR | O_CREAT | (*mode == 'a' ? O_APPEND : O_TRUNC), 0666);

    return file < 0 ? NULL : fdopen(file, mode);
}

EXPORT int fileno(FILE *file)
{
    for (const stream *self = streams; self < streams_end; self++)
        if (self->shown == file)
            return self->file;
    return REAL(fileno)(file);
}
