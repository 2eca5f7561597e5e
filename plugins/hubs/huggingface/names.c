#include "names.h"

#include <runner/private/hub.h>

#include <ctype.h>

enum { LONGEST_WORD = 96 };

static bool is_hex(const char *text, size_t digits)
{
    return text && strspn(text, "0123456789abcdef") == digits && !text[digits];
}

bool is_commit(const char *text)
{
    return is_hex(text, SHA1_DIGITS);
}

bool is_checksum(const char *text)
{
    return is_hex(text, SHA1_DIGITS) || is_hex(text, SHA256_DIGITS);
}

/* An owner or a name. The cache joins the two with "--", so neither may hold that. */
static bool is_word(const char *word)
{
    const size_t length = strlen(word);

    for (const char *c = word; *c; c++)
        if (!isascii(*c) || !(isalnum(*c) || strchr("_-.", *c)))
            return false;
    return length && length <= LONGEST_WORD && !strchr("-.", word[0]) &&
           !strchr("-.", word[length - 1]) && !strstr(word, "--") && !strstr(word, "..");
}

/* Whether no step of the path is empty, "." or "..". */
static bool leads_down(const char *path)
{
    for (const char *step = path;; step++) {
        const size_t length = strcspn(step, "/");

        if (length <= 2 && strspn(step, ".") == length)
            return false;
        if (!*(step += length))
            return true;
    }
}

rn_status parse_repository(pool *pool, const char *model, repository *self)
{
    const char *past_scheme = after_prefix(model, RN_HUB_SCHEME);
    char *revision = pool_format(pool, "%s", past_scheme ? past_scheme : "");

    NEED(revision);
    char *name = strsep(&revision, "@");
    const char *owner = strsep(&name, "/");

    *self = (repository){owner, name, revision ? revision : "main"};
    if (!name || !is_word(owner) || !is_word(name) || !leads_down(self->revision))
        return refuse("expected hf://OWNER/NAME or hf://OWNER/NAME@REVISION, such as "
                      "hf://timm/resnet18.a1_in1k");
    return RN_OK;
}

rn_status parse_file_names(pool *pool, const char *list, name_list *names)
{
    const char *word;
    int length;

    *names = (name_list){0};
    while ((word = word_at(list, (int)names->count, &length))) {
        APPEND(pool, *names, pool_copy(pool, word, (size_t)length));
        NEED(LAST(*names));
        if (!leads_down(LAST(*names)))
            return refuse("'%s' is not the name of a file in a repository", LAST(*names));
    }
    return RN_OK;
}
