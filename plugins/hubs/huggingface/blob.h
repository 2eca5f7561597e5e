/* Brings one file's content into the cache. It grows as CHECKSUM.incomplete, which outlives a
 * failure, and takes the name CHECKSUM only once it has that checksum. */
#ifndef HUGGINGFACE_BLOB_H
#define HUGGINGFACE_BLOB_H

#include "cache.h"
#include "server.h"

#include <runner/private/hub.h>

typedef struct downloader {
    const rn_hub_request *request;
    server *server;
    const cache *cache;
    bool has_announced; /* the user knows what is coming */
    bool has_gained;    /* some file has grown */
    bool has_discarded; /* some file had the wrong checksum */
} downloader;

rn_status download_blob(downloader *, const remote_file *);

#endif
