/* Asks the hub about a repository's files, and for their bytes. Nothing that a server says is
 * repeated in a message, since it could hold the token. */
#ifndef HUGGINGFACE_SERVER_H
#define HUGGINGFACE_SERVER_H

#include "names.h"
#include "settings.h"

#include <curl/curl.h>

/* What kind of failure the last one was. */
typedef enum trouble {
    FINAL,       /* nothing else is worth trying */
    PASSING,     /* it may work in a moment */
    UNREACHABLE, /* there is no network, or no hub at the endpoint */
    DENIED,      /* the hub does not show the repository */
} trouble;

typedef struct server {
    pool *pool;
    const settings *settings;
    const repository *repository;
    const char *origin; /* the endpoint's scheme, host and port */
    CURL *curl;
    struct curl_slist *authorization;
    json_t *headers; /* of the last answer, by their names in lower case */
    size_t header_bytes;
    trouble trouble;
} server;

typedef struct remote_file {
    const char *name;
    bool exists;
    const char *commit; /* NULL if a mirror answers "not found" and no more */
    const char *checksum;
    int64_t size; /* or -1 */
} remote_file;

/* Where the bytes of a file go. A call that fails has explained why, and ends the transfer. */
typedef struct receiver {
    rn_status (*take)(void *context, int64_t position, const char *bytes, size_t count);
    rn_status (*go_on)(void *context); /* at least once a second, even if nothing arrives */
    void *context;
} receiver;

/* Close it even if this fails. */
rn_status server_open(server *, pool *, const settings *, const repository *);
void server_close(server *);

/* The address of the repository's page, with no password. */
const char *server_page(const server *);

rn_status server_describe(server *, const char *revision, const char *name, remote_file *);
/* Asks for the bytes from `start` on. A server may send them all instead. */
rn_status server_send(server *, const remote_file *, int64_t start, const receiver *);
/* Whether the last answer was "not found". */
bool server_lacks_file(const server *);

#endif
