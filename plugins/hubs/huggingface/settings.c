#include "settings.h"

#include "core/base/files.h"

#include <ctype.h>
#include <pwd.h>
#include <stdlib.h>
#include <unistd.h>

enum { USUAL_TIMEOUT = 10, LONGEST_TIMEOUT = 24 * 60 * 60, MAX_TOKEN_FILE_BYTES = 1 << 16 };

/* An empty variable counts as unset. */
static const char *variable(const char *name, const char *otherwise)
{
    const char *value = getenv(name);

    return value && *value ? value : otherwise;
}

static bool is_true(const char *value)
{
    return value && position_in("1, on, yes, true", value) >= 0;
}

/* The value of the $NAME or ${NAME} that `*text` starts with, which it then passes; or NULL. */
static const char *take_variable(const char **text)
{
    if (**text != '$')
        return NULL;
    const bool is_braced = (*text)[1] == '{';
    const char *start = *text + 1 + is_braced, *end = start;
    char name[NAME_MAX];

    while (isalnum((uint8_t)*end) || *end == '_')
        end++;
    snprintf(name, sizeof name, "%.*s", (int)(end - start), start);
    const char *value = is_braced && *end != '}' ? NULL : getenv(name);

    if (value)
        *text = end + is_braced;
    return value;
}

static const char *user_home(void)
{
    const char *home = variable("HOME", NULL);
    const struct passwd *user = home ? NULL : getpwuid(getuid());

    return user ? user->pw_dir : home;
}

/* Expands a leading ~ and the variables that are set, as no shell may have done so. */
static char *expand(pool *pool, const char *path)
{
    draft draft;
    FILE *out = path ? draft_open(&draft) : NULL;

    if (!out)
        return NULL;
    if ((same(path, "~") || after_prefix(path, "~/")) && user_home()) {
        fputs(user_home(), out);
        path++;
    }
    while (*path) {
        const char *value = take_variable(&path);

        if (value)
            fputs(value, out);
        else
            fputc(*path++, out);
    }
    return draft_close(&draft, pool);
}

static rn_status find_cache(pool *pool, const char *home, const char **cache)
{
    const char *usual = pool_format(pool, "%s/hub", home);
    char working_folder[PATH_MAX] = "";

    NEED(*cache = expand(pool, variable("HF_HUB_CACHE", variable("HUGGINGFACE_HUB_CACHE", usual))));
    if (**cache != '/' && !getcwd(working_folder, sizeof working_folder))
        return fail_errno("find", "the working directory");
    NEED(*cache = absolute_path(pool, working_folder, *cache));
    return RN_OK;
}

/* A line break in a token would end the header that carries it. */
static const char *clean_token(char *token)
{
    char *to = token;

    for (const char *from = token; *from; from++)
        if (*from != '\r' && *from != '\n')
            *to++ = *from;
    *to = '\0';
    token = trim(token);
    return *token ? token : NULL;
}

static rn_status find_token(pool *pool, const char *home, const char **token)
{
    char *text =
        pool_format(pool, "%s", variable("HF_TOKEN", variable("HUGGING_FACE_HUB_TOKEN", "")));
    const char *file = expand(pool, variable("HF_TOKEN_PATH", pool_format(pool, "%s/token", home)));

    NEED(text && file);
    if (!(*token = clean_token(text)) && access(file, F_OK) == 0) {
        TRY(read_text(pool, file, MAX_TOKEN_FILE_BYTES, &text));
        *token = clean_token(text);
    }
    return RN_OK;
}

static rn_status read_timeout(const char *name, long *seconds)
{
    char *end;

    *seconds = strtol(variable(name, "0"), &end, 10);
    if (*end || *seconds < 0)
        return refuse("%s must be a whole number of seconds", name);
    *seconds = *seconds ? MIN(*seconds, LONGEST_TIMEOUT) : USUAL_TIMEOUT;
    return RN_OK;
}

static rn_status read_network_settings(pool *pool, settings *self)
{
    const char *endpoint = variable("HF_ENDPOINT", "https://huggingface.co");
    size_t length = strlen(endpoint);

    while (length && endpoint[length - 1] == '/')
        length--;
    NEED(self->endpoint = pool_copy(pool, endpoint, length));
    self->authorities_file = variable("SSL_CERT_FILE", NULL);
    self->authorities_folder = self->authorities_file ? NULL : variable("SSL_CERT_DIR", NULL);
    if (!self->authorities_file && !self->authorities_folder) /* as before the client's version 1 */
        self->authorities_file = variable("REQUESTS_CA_BUNDLE", variable("CURL_CA_BUNDLE", NULL));
    self->http_proxy = getenv("http_proxy") ? NULL : variable("HTTP_PROXY", NULL);
    TRY(read_timeout("HF_HUB_ETAG_TIMEOUT", &self->answer_timeout));
    return read_timeout("HF_HUB_DOWNLOAD_TIMEOUT", &self->stall_timeout);
}

rn_status read_settings(pool *pool, settings *self)
{
    const char *usual = pool_format(pool, "%s/huggingface", variable("XDG_CACHE_HOME", "~/.cache"));
    const char *home = expand(pool, variable("HF_HOME", usual));

    NEED(home);
    TRY(find_cache(pool, home, &self->cache));
    self->avoids_links = is_true(getenv("HF_HUB_DISABLE_SYMLINKS"));
    self->is_offline = is_true(variable("HF_HUB_OFFLINE", getenv("TRANSFORMERS_OFFLINE")));
    if (self->is_offline)
        return RN_OK;
    if (!is_true(getenv("HF_HUB_DISABLE_IMPLICIT_TOKEN")))
        TRY(find_token(pool, home, &self->token));
    return read_network_settings(pool, self);
}
