#include "notice.h"

#include <math.h>

#define CARD "README.md"
#define IN_A_LICENCE "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.+-"

enum { CARD_BYTES = 1 << 18, LONGEST_LICENCE = 100 };

/* The start of the card, with room for a NUL. */
static rn_status take_card(void *card, int64_t position, const char *bytes, size_t count)
{
    const size_t room = CARD_BYTES - (size_t)position;

    memcpy((char *)card + position, bytes, MIN(count, room));
    return count < room ? RN_OK : fail("that is enough of the card");
}

static rn_status go_on(void *unused)
{
    (void)unused;
    return RN_OK;
}

/* A card starts with YAML between two lines of "---". This cuts off all that follows. */
static bool keep_front_matter(char *card)
{
    char *end = after_prefix(card, "---") ? strstr(card, "\n---") : NULL;

    if (end)
        *end = '\0';
    return end;
}

/* A key's value goes on over the lines that are indented, or are items of a list. */
static char *value_of(pool *pool, const char *front_matter, const char *key)
{
    const char *start = strstr(front_matter, key);

    if (!start)
        return NULL;
    start += strlen(key);
    const char *end = start + strcspn(start, "\n#");

    while (after_prefix(end, "\n ") || after_prefix(end, "\n-"))
        end += 1 + strcspn(end + 1, "\n#");
    return pool_copy(pool, start, (size_t)(end - start));
}

/* Its words, as "mit, gpl-3.0"; or NULL. Nothing else that a server sends may be repeated. */
static const char *names_after(const server *server, const char *front_matter, const char *key)
{
    char *rest = value_of(server->pool, front_matter, key);
    const char *names = "", *token = server->settings->token;

    for (const char *word; names && (word = strsep(&rest, " \t\r\n,[]\"'"));) {
        if (word[strspn(word, IN_A_LICENCE)] || strlen(names) + strlen(word) > LONGEST_LICENCE)
            return NULL;
        if (*word && !same(word, "-"))
            names = pool_format(server->pool, "%s%s%s", names, *names ? ", " : "", word);
    }
    return names && *names && !(token && strstr(names, token)) ? names : NULL;
}

static const char *find_licence(server *server, const char *commit)
{
    char *card = NEW(server->pool, CARD_BYTES + 1, char);
    const trouble before = server->trouble;

    if (!card)
        return "unknown";
    const rn_status status = server_send(server, &(remote_file){.name = CARD, .commit = commit}, 0,
                                         &(receiver){take_card, go_on, card});
    const bool may_have_one = status != RN_OK && !server_lacks_file(server);

    server->trouble = before;
    forget_reason();
    if (!keep_front_matter(card))
        return may_have_one ? "unknown, as the card did not arrive" : "not stated";
    const char *licence = names_after(server, card, "\nlicense:");
    const char *own_name = names_after(server, card, "\nlicense_name:");

    return !licence ? "not stated" : own_name && same(licence, "other") ? own_name : licence;
}

void announce_download(server *server, const listener *listener, const remote_file *file)
{
    const char *page = server_page(server);
    char size[32] = "size unknown";

    if (file->size >= 0)
        snprintf(size, sizeof size, "%.1f MiB", ceil((double)file->size * 10 / MIB) / 10);
    tell(listener, RN_INFO, "downloading %s (%s) from %s", file->name, size, page);
    tell(listener, RN_INFO, "licence: %s; see the model card at %s",
         find_licence(server, file->commit), page);
}
