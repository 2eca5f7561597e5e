#include "blob.h"

#include "core/base/files.h"
#include "notice.h"

#include <fcntl.h>
#include <inttypes.h>
#include <nettle/base16.h>
#include <nettle/nettle-meta.h>
#include <nettle/sha1.h>
#include <nettle/sha2.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LOCK_POLL_MICROSECONDS = 100 * 1000 };

typedef struct blob {
    downloader *downloader;
    const remote_file *remote;
    const char *path, *partial_path, *lock_path;
    int lock, partial;
    int64_t held; /* the bytes that the partial file has */
} blob;

static int64_t size_of(const char *path)
{
    struct stat status;

    return stat(path, &status) == 0 ? status.st_size : 0;
}

/* A large file goes by its SHA-256. A small one goes by git's SHA-1, which starts with its size. */
static bool has_checksum(int file, const char *checksum)
{
    const bool is_gits = strlen(checksum) == SHA1_DIGITS;
    const struct nettle_hash *hash = is_gits ? &nettle_sha1 : &nettle_sha256;
    union {
        struct sha1_ctx sha1;
        struct sha256_ctx sha256;
    } state;
    uint8_t block[1 << 16];
    char digits[SHA256_DIGITS + 1] = "";
    ssize_t count;

    hash->init(&state);
    if (is_gits) {
        count = sprintf((char *)block, "blob %" PRId64, (int64_t)lseek(file, 0, SEEK_END));
        hash->update(&state, (size_t)count + 1, block);
    }
    for (off_t at = 0; (count = pread(file, block, sizeof block, at)) > 0; at += count)
        hash->update(&state, (size_t)count, block);
    hash->digest(&state, hash->digest_size, block);
    base16_encode_update(digits, hash->digest_size, block);
    return same(digits, checksum);
}

/* Hugging Face's client does not verify what it downloads. A blob that is wrong is removed. */
static bool is_in_cache(const blob *self)
{
    const int file = open(self->path, O_RDONLY | O_CLOEXEC);

    if (file < 0)
        return false;
    const bool is_right = has_checksum(file, self->remote->checksum);

    close(file);
    if (!is_right)
        unlink(self->path);
    return is_right;
}

static rn_status report(const blob *self, int64_t done, int64_t total)
{
    const rn_hub_request *request = self->downloader->request;

    if (request->progress && !request->progress(request->context, self->remote->name, done, total))
        return fail("the download of %s was stopped", self->remote->name);
    return RN_OK;
}

/* The last byte is reported when the file has been verified. */
static rn_status report_growth(void *context)
{
    const blob *self = context;
    const int64_t total = self->remote->size > 0 ? self->remote->size : self->held + 1;

    return report(self, MIN(self->held, total - 1), total);
}

/* A file system without locks is no obstacle. Several processes then fill one partial file, but all
 * put the same bytes in the same places, and the checksum decides. */
static rn_status wait_for_lock(blob *self)
{
    const rn_hub_request *request = self->downloader->request;
    const listener listener = {request->hear, request->context};

    if ((self->lock = open(self->lock_path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0664)) < 0)
        return fail_errno("create", self->lock_path);
    (void)fchmod(self->lock, 0664); /* for a cache that a group shares */
    for (bool is_first = true; flock(self->lock, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
         is_first = false) {
        if (is_first)
            tell(&listener, RN_INFO, "waiting for another process that is downloading %s",
                 self->remote->name);
        self->held = size_of(self->partial_path);
        TRY(report_growth(self));
        usleep(LOCK_POLL_MICROSECONDS);
    }
    return RN_OK;
}

static rn_status take_bytes(void *context, int64_t position, const char *bytes, size_t count)
{
    blob *self = context;
    const int64_t size = self->remote->size, end = position + (int64_t)count;

    if (size >= 0 && end > size)
        return fail("the hub sends more of %s than it announced", self->remote->name);
    while (position < end) {
        const ssize_t written = pwrite(self->partial, bytes, (size_t)(end - position), position);

        if (written < 0)
            return fail_errno("write", self->partial_path);
        bytes += written;
        position += written;
    }
    self->downloader->has_gained |= end > self->held;
    self->held = MAX(self->held, end);
    return RN_OK;
}

/* Without a size, there is no telling whether anything is left to ask for. */
static rn_status complete(blob *self)
{
    const receiver receiver = {take_bytes, report_growth, self};
    const int64_t size = self->remote->size;
    server *server = self->downloader->server;

    self->held = lseek(self->partial, 0, SEEK_END);
    if (size < 0 || self->held < size)
        TRY(server_send(server, self->remote, size < 0 ? 0 : self->held, &receiver));
    if (self->held >= size)
        return RN_OK;
    server->trouble = PASSING;
    return fail("the hub sends less of %s than it announced", self->remote->name);
}

/* What an earlier download left may be at fault, so the file gets one fresh start. */
static rn_status discard(blob *self)
{
    downloader *downloader = self->downloader;

    unlink(self->partial_path);
    downloader->server->trouble = downloader->has_discarded ? FINAL : PASSING;
    downloader->has_discarded = true;
    return fail("%s arrives damaged: it lacks the checksum %s", self->remote->name,
                self->remote->checksum);
}

/* Where there are no locks, another process may have finished first, and a third may have begun a
 * new partial file since. A link, unlike a rename, cannot put that in the finished one's place. */
static rn_status publish(const blob *self)
{
    if (fsync(self->partial) != 0) {
        const rn_status status = fail_errno("write", self->partial_path);

        unlink(self->partial_path); /* what the disk lacks may still be read back from memory */
        return status;
    }
    if (link(self->partial_path, self->path) == 0 || is_taken(self->path))
        unlink(self->partial_path);
    else if (rename(self->partial_path, self->path) != 0) /* some file systems have no links */
        return fail_errno("write", self->path);
    return RN_OK;
}

/* The small files that describe a model come first, and it may yet be refused for what they say. */
static void announce_once(const blob *self)
{
    downloader *downloader = self->downloader;
    const rn_hub_request *request = downloader->request;

    if (downloader->has_announced || has_suffix(self->remote->name, ".json"))
        return;
    downloader->has_announced = true;
    announce_download(downloader->server, &(listener){request->hear, request->context},
                      self->remote);
}

static rn_status download(blob *self)
{
    announce_once(self);
    self->partial = open(self->partial_path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
    if (self->partial < 0)
        return fail_errno("create", self->partial_path);
    TRY(complete(self));
    if (!has_checksum(self->partial, self->remote->checksum))
        return discard(self);
    return publish(self);
}

static rn_status obtain(blob *self)
{
    TRY(cache_prepare(self->downloader->cache));
    TRY(wait_for_lock(self));
    if (is_in_cache(self))
        unlink(self->partial_path); /* a kill may have left it beside the finished file */
    else
        TRY(download(self));
    const int64_t size = size_of(self->path);

    return report(self, size, size);
}

rn_status download_blob(downloader *downloader, const remote_file *remote)
{
    const cache *cache = downloader->cache;
    const char *checksum = remote->checksum;
    blob self = {.downloader = downloader,
                 .remote = remote,
                 .path = pool_format(cache->pool, "%s/blobs/%s", cache->folder, checksum),
                 .partial_path =
                     pool_format(cache->pool, "%s/blobs/%s.incomplete", cache->folder, checksum),
                 .lock_path = pool_format(cache->pool, "%s/%s.lock", cache->locks, checksum),
                 .lock = -1,
                 .partial = -1};

    NEED(self.path && self.partial_path && self.lock_path);
    const rn_status status = obtain(&self);

    if (self.partial >= 0)
        close(self.partial);
    if (self.lock >= 0)
        close(self.lock);
    return status;
}
