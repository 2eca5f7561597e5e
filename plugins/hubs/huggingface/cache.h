/* One repository's part of the cache that Hugging Face's own client keeps:
 *
 *   models--OWNER--NAME/blobs/CHECKSUM             a file's content
 *   models--OWNER--NAME/snapshots/COMMIT/FILE      a link to its blob
 *   models--OWNER--NAME/refs/REVISION              the commit of a branch or a tag
 *   models--OWNER--NAME/.no_exist/COMMIT/FILE      says that the commit has no such file
 *   .locks/models--OWNER--NAME/CHECKSUM.lock       held while the blob is written
 */
#ifndef HUGGINGFACE_CACHE_H
#define HUGGINGFACE_CACHE_H

#include "names.h"
#include "settings.h"

typedef struct cache {
    pool *pool;
    const settings *settings;
    const char *folder, *locks;
} cache;

typedef enum presence { UNKNOWN, PRESENT, ABSENT } presence;

rn_status cache_open(cache *, pool *, const settings *, const repository *);
/* Makes the folders for blobs and locks. */
rn_status cache_prepare(const cache *);

/* The commit that a revision was last seen at, or NULL. */
const char *cached_commit(const cache *, const char *revision);
rn_status record_commit(const cache *, const char *revision, const char *commit);

presence cached_presence(const cache *, const char *commit, const char *file);
rn_status record_absence(const cache *, const char *commit, const char *file);
rn_status add_to_snapshot(const cache *, const char *commit, const char *file,
                          const char *checksum);

#endif
