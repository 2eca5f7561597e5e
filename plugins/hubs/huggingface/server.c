#include "server.h"

#include <inttypes.h>
#include <stdlib.h>

enum { MAX_REDIRECTS = 10, MAX_HEADER_BYTES = 300 << 10 };

/* As in "https://huggingface.co:443", with no password. NULL if it is no address. */
static const char *origin_of(pool *pool, const char *address)
{
    CURLU *url = curl_url();
    char *scheme = NULL, *host = NULL, *port = NULL, *origin = NULL;

    if (url && curl_url_set(url, CURLUPART_URL, address, 0) == CURLUE_OK &&
        curl_url_get(url, CURLUPART_SCHEME, &scheme, 0) == CURLUE_OK &&
        curl_url_get(url, CURLUPART_HOST, &host, 0) == CURLUE_OK &&
        curl_url_get(url, CURLUPART_PORT, &port, CURLU_DEFAULT_PORT) == CURLUE_OK)
        origin = pool_format(pool, "%s://%s:%s", scheme, host, port);
    curl_free(scheme);
    curl_free(host);
    curl_free(port);
    curl_url_cleanup(url);
    return origin ? lowercase(origin) : NULL;
}

rn_status server_open(server *self, pool *pool, const settings *settings,
                      const repository *repository)
{
    *self = (server){pool, settings, repository, .origin = origin_of(pool, settings->endpoint)};
    if (!self->origin || !after_prefix(self->origin, "http"))
        return refuse("HF_ENDPOINT must be an address such as https://huggingface.co");
    if (!(self->curl = curl_easy_init()))
        return fail("libcurl cannot start");
    NEED(self->headers = json_object());
    if (settings->token) {
        const char *line = pool_format(pool, "Authorization: Bearer %s", settings->token);

        NEED(line && (self->authorization = curl_slist_append(NULL, line)));
    }
    return RN_OK;
}

void server_close(server *self)
{
    curl_easy_cleanup(self->curl);
    curl_slist_free_all(self->authorization);
    json_decref(self->headers);
}

const char *server_page(const server *self)
{
    CURLU *url = curl_url();
    char *address = NULL;
    const char *page = pool_format(self->pool, "%s/%s/%s", self->settings->endpoint,
                                   self->repository->owner, self->repository->name);

    if (url && page && curl_url_set(url, CURLUPART_URL, page, 0) == CURLUE_OK &&
        curl_url_set(url, CURLUPART_USER, NULL, 0) == CURLUE_OK &&
        curl_url_set(url, CURLUPART_PASSWORD, NULL, 0) == CURLUE_OK)
        curl_url_get(url, CURLUPART_URL, &address, 0);
    page = address ? pool_format(self->pool, "%s", address) : NULL;
    curl_free(address);
    curl_url_cleanup(url);
    return page ? page : self->origin;
}

/* A revision's slashes are escaped, and a file's are not. */
static const char *address_of(server *self, const char *revision, const char *name)
{
    char *escaped = curl_easy_escape(self->curl, revision, 0);
    char *steps = pool_format(self->pool, "%s", name);
    const char *address =
        escaped && steps ? pool_format(self->pool, "%s/%s/%s/resolve/%s", self->settings->endpoint,
                                       self->repository->owner, self->repository->name, escaped)
                         : NULL;

    while (address && steps) {
        curl_free(escaped);
        escaped = curl_easy_escape(self->curl, strsep(&steps, "/"), 0);
        address = escaped ? pool_format(self->pool, "%s/%s", address, escaped) : NULL;
    }
    curl_free(escaped);
    return address;
}

/* Keeps the first header of each name. A status line starts another answer. */
static size_t on_header(char *bytes, size_t one, size_t count, void *context)
{
    server *self = context;
    char *value = (self->header_bytes += count) <= MAX_HEADER_BYTES ? strndup(bytes, count) : NULL;

    (void)one;
    if (!value)
        return 0;
    char *name = lowercase(strsep(&value, ":"));
    bool is_kept = true;

    if (after_prefix(name, "http/"))
        json_object_clear(self->headers);
    else if (value && !json_object_get(self->headers, name))
        is_kept =
            json_object_set_new_nocheck(self->headers, name, json_string_nocheck(trim(value))) == 0;
    free(name);
    return is_kept ? count : 0;
}

static void allow_protocols(CURL *curl, bool is_secure)
{
#if CURL_AT_LEAST_VERSION(7, 85, 0)
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, is_secure ? "https" : "http,https");
#else
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS, CURLPROTO_HTTPS | (is_secure ? 0L : CURLPROTO_HTTP));
#endif
}

/* Forgets the last request, but keeps its connections. */
static void begin_request(server *self, long timeout)
{
    const settings *settings = self->settings;
    CURL *curl = self->curl;

    curl_easy_reset(curl);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "runner/" RN_PLUGIN_VERSION);
    allow_protocols(curl, after_prefix(self->origin, "https:"));
    curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, on_header);
    curl_easy_setopt(curl, CURLOPT_HEADERDATA, self);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, timeout);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, timeout);
    if (settings->authorities_file || settings->authorities_folder) {
        curl_easy_setopt(curl, CURLOPT_CAINFO, settings->authorities_file);
        curl_easy_setopt(curl, CURLOPT_CAPATH, settings->authorities_folder);
    }
}

static long status_code(const server *self)
{
    long code = 0;

    curl_easy_getinfo(self->curl, CURLINFO_RESPONSE_CODE, &code);
    return code;
}

/* Of the last answer, or NULL. */
static char *header(const server *self, const char *name)
{
    char key[32];

    snprintf(key, sizeof key, "%s", name);
    const char *value = json_string_value(json_object_get(self->headers, lowercase(key)));

    return value ? pool_format(self->pool, "%s", value) : NULL;
}

static bool header_is(const server *self, const char *name, const char *value)
{
    const char *found = header(self, name);

    return found && same(found, value);
}

/* The one place that sends the token. Redirects are followed by hand, so that each comes here. */
static CURLcode perform(server *self, const char *address)
{
    const char *origin = origin_of(self->pool, address);
    const bool is_endpoint = origin && same(origin, self->origin);
    const bool is_plain = origin && after_prefix(origin, "http:");

    self->header_bytes = 0;
    curl_easy_setopt(self->curl, CURLOPT_URL, address);
    curl_easy_setopt(self->curl, CURLOPT_HTTPHEADER, is_endpoint ? self->authorization : NULL);
    curl_easy_setopt(self->curl, CURLOPT_PROXY, is_plain ? self->settings->http_proxy : NULL);
    return curl_easy_perform(self->curl);
}

/* Follows redirects to the end, or to an answer that has the header `enough`. */
static CURLcode follow(server *self, const char *address, const char *enough)
{
    for (int redirects = 0; address; redirects++) {
        if (redirects > MAX_REDIRECTS)
            return CURLE_TOO_MANY_REDIRECTS;
        const CURLcode result = perform(self, address);
        const char *next = NULL;

        curl_easy_getinfo(self->curl, CURLINFO_REDIRECT_URL, &next);
        if (result != CURLE_OK || !next || (enough && header(self, enough)))
            return result;
        address = pool_format(self->pool, "%s", next);
    }
    return CURLE_OUT_OF_MEMORY;
}

static rn_status explain_connection(server *self, CURLcode result)
{
    switch (result) {
    case CURLE_OPERATION_TIMEDOUT:
    case CURLE_PARTIAL_FILE:
    case CURLE_GOT_NOTHING:
    case CURLE_SEND_ERROR:
    case CURLE_RECV_ERROR:
    case CURLE_HTTP2:
    case CURLE_HTTP2_STREAM:
        self->trouble = PASSING;
        return fail("the connection to %s broke off (%s)", self->origin,
                    curl_easy_strerror(result));
    case CURLE_PEER_FAILED_VERIFICATION:
    case CURLE_SSL_CACERT_BADFILE:
        self->trouble = UNREACHABLE;
        return fail("cannot trust %s (%s); SSL_CERT_FILE names the authorities to trust",
                    self->origin, curl_easy_strerror(result));
    default:
        self->trouble = UNREACHABLE;
        return fail("cannot reach %s (%s)", self->origin, curl_easy_strerror(result));
    }
}

static rn_status explain_denial(server *self)
{
    const char *advice = self->settings->token ? "use a token that may read it"
                                               : "set HF_TOKEN to a token that may read it";

    self->trouble = DENIED;
    if (header_is(self, "X-Error-Code", "GatedRepo"))
        return refuse("the repository is gated: ask for access on its page at %s, and %s",
                      self->origin, advice);
    if (header_is(self, "X-Error-Message", "Invalid credentials in Authorization header"))
        return refuse("%s does not accept the token in HF_TOKEN or in the token file",
                      self->origin);
    if (status_code(self) == 403)
        return refuse("%s forbids access to it; if it is private, %s", self->origin, advice);
    return refuse("%s has no such repository; if it is private, %s", self->origin, advice);
}

static rn_status explain_answer(server *self)
{
    const long code = status_code(self);

    if (header_is(self, "X-Error-Code", "RevisionNotFound"))
        return refuse("the repository has no branch, tag or commit named '%s'",
                      self->repository->revision);
    if (code == 401 || code == 403 || header_is(self, "X-Error-Code", "RepoNotFound"))
        return explain_denial(self);
    self->trouble = code == 408 || code == 429 || code >= 500 ? PASSING : UNREACHABLE;
    return fail("%s answers with HTTP status %ld%s", self->origin, code,
                code == 429 ? ", for too many requests" : "");
}

/* A large file is kept elsewhere, and the redirect that leads there describes it. */
static rn_status read_description(server *self, remote_file *file)
{
    const bool is_linked = header(self, "X-Linked-Etag");
    char *tag = header(self, is_linked ? "X-Linked-Etag" : "ETag");
    const char *size = header(self, "X-Linked-Size");

    if (!size && status_code(self) == 200)
        size = header(self, "Content-Length");
    file->exists = true;
    file->size = size ? MAX(-1, strtoll(size, NULL, 10)) : -1;
    file->checksum = tag ? unquote(tag + strspn(tag, "W/")) : NULL;
    if (file->commit && is_checksum(file->checksum))
        return RN_OK;
    self->trouble = UNREACHABLE;
    return fail("%s gives no valid %s for %s, as a hub would; check HF_ENDPOINT and any proxy",
                self->origin, file->commit ? "checksum" : "commit", file->name);
}

rn_status server_describe(server *self, const char *revision, const char *name, remote_file *file)
{
    begin_request(self, self->settings->answer_timeout);
    curl_easy_setopt(self->curl, CURLOPT_NOBODY, 1L);
    const CURLcode result = follow(self, address_of(self, revision, name), "X-Linked-Etag");

    if (result != CURLE_OK)
        return explain_connection(self, result);
    const char *commit = header(self, "X-Repo-Commit");

    *file = (remote_file){.name = name, .commit = is_commit(commit) ? commit : NULL};
    if (file->commit && is_commit(revision) && !same(commit, revision))
        return fail("%s offers %s from another commit than %s", self->origin, name, revision);
    if (header_is(self, "X-Error-Code", "EntryNotFound") ||
        (status_code(self) == 404 && !header(self, "X-Error-Code")))
        return RN_OK;
    return status_code(self) < 400 ? read_description(self, file) : explain_answer(self);
}

typedef struct transfer {
    const server *server;
    const receiver *receiver;
    int64_t start, received;
    rn_status status;
} transfer;

static bool brings_the_file(const server *self)
{
    return status_code(self) == 200 || status_code(self) == 206;
}

static size_t on_bytes(char *bytes, size_t one, size_t count, void *context)
{
    transfer *self = context;
    const int64_t start = status_code(self->server) == 206 ? self->start : 0;

    (void)one;
    if (!brings_the_file(self->server))
        return count;
    self->status =
        self->receiver->take(self->receiver->context, start + self->received, bytes, count);
    self->received += (int64_t)count;
    return self->status == RN_OK ? count : 0;
}

static int on_tick(void *context, curl_off_t due, curl_off_t received, curl_off_t to_send,
                   curl_off_t sent)
{
    transfer *self = context;

    (void)due, (void)received, (void)to_send, (void)sent;
    if (self->status == RN_OK)
        self->status = self->receiver->go_on(self->receiver->context);
    return self->status != RN_OK;
}

rn_status server_send(server *self, const remote_file *file, int64_t start,
                      const receiver *receiver)
{
    transfer transfer = {self, receiver, .start = start};
    char range[32];

    snprintf(range, sizeof range, "%" PRId64 "-", start);
    begin_request(self, self->settings->stall_timeout);
    curl_easy_setopt(self->curl, CURLOPT_RANGE, start ? range : NULL);
    curl_easy_setopt(self->curl, CURLOPT_WRITEFUNCTION, on_bytes);
    curl_easy_setopt(self->curl, CURLOPT_WRITEDATA, &transfer);
    curl_easy_setopt(self->curl, CURLOPT_XFERINFOFUNCTION, on_tick);
    curl_easy_setopt(self->curl, CURLOPT_XFERINFODATA, &transfer);
    curl_easy_setopt(self->curl, CURLOPT_NOPROGRESS, 0L);
    const CURLcode result = follow(self, address_of(self, file->commit, file->name), NULL);

    TRY(transfer.status);
    if (result != CURLE_OK)
        return explain_connection(self, result);
    return brings_the_file(self) ? RN_OK : explain_answer(self);
}

bool server_lacks_file(const server *self)
{
    return status_code(self) == 404;
}
