#include "phrase.h"

#include <stdlib.h>

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

enum { MAX_WORDS = 64, MAX_SUBSTITUTED_BYTES = 1024 };

word *find_word(words list, const char *key)
{
    EACH(word, list)
        if (same(word->key, key))
            return word;
    return NULL;
}

bool is_relative(const char *value, double *multiple)
{
    const size_t digits = strspn(value, "0123456789.");
    char *end;

    *multiple = 1;
    if (strcasecmp(value, "in") == 0)
        return true;
    *multiple = strtod(value, &end);
    return digits && end == value + digits && strcasecmp(end, "x") == 0;
}

/* Cuts "key=value" off the front of `*rest`. A value goes on past a blank that follows a comma. */
static rn_status next_pair(char **rest, word *found)
{
    char *key = *rest, *key_end = key + strcspn(key, "= \t");
    char *value = key_end + strspn(key_end, " \t"), *end;

    if (*value != '=')
        return refuse("expected key=value, not '%.*s'", (int)(key_end - key), key);
    value += 1 + strspn(value + 1, " \t");
    for (end = value + strcspn(value, " \t"); *end && end[-1] == ',';) {
        end += strspn(end, " \t");
        end += strcspn(end, " \t");
    }
    *rest = end + strspn(end, " \t");
    *key_end = *end = '\0';
    found->key = lowercase(key);
    found->value = value;
    return RN_OK;
}

static rn_status find_argument(const scope *scope, const char *name, size_t length,
                               const word **found)
{
    EACH(argument, scope->arguments)
        if (strlen(argument->key) == length && strncasecmp(argument->key, name, length) == 0) {
            *found = argument;
            return RN_OK;
        }
    return refuse("the block '%s' takes no '%.*s'; add it to its `takes` line", scope->block,
                  (int)length, name);
}

static rn_status substitute(pool *pool, word *word)
{
    const scope *scope = word->scope;

    for (const char *sign = scope ? strchr(word->value, '$') : NULL; sign;) {
        const size_t before = (size_t)(sign - word->value);
        const size_t length = strspn(sign + 1, NAME_CHARACTERS);
        const struct word *argument;

        TRY(find_argument(scope, sign + 1, length, &argument));
        if (before == 0 && !sign[1 + length]) {
            *word =
                (struct word){word->key, argument->value, argument->scope, argument->width_from};
            break;
        }
        NEED(word->value = pool_format(pool, "%.*s%s%s", (int)before, word->value, argument->value,
                                       sign + 1 + length));
        if (strlen(word->value) > MAX_SUBSTITUTED_BYTES)
            return refuse("a value grows past the limit of %d bytes", MAX_SUBSTITUTED_BYTES);
        sign = strchr(word->value + before + strlen(argument->value), '$');
    }
    return RN_OK;
}

static rn_status add_words(pool *pool, char *rest, word pattern, words *list)
{
    for (rest = trim(rest); *rest;) {
        word next = pattern;

        TRY(next_pair(&rest, &next));
        const bool was_written = *next.value;

        if (find_word(*list, next.key))
            return refuse("'%s' is given twice", next.key);
        if (list->count == MAX_WORDS)
            return refuse("more than the limit of %d options", MAX_WORDS);
        TRY(substitute(pool, &next));
        /* An argument that was left empty leaves the option at its default. */
        if (*next.value || !was_written)
            APPEND(pool, *list, next);
    }
    return RN_OK;
}

rn_status parse_phrase(pool *pool, const char *text, const scope *scope, phrase *phrase)
{
    const size_t type_length = strcspn(text, " \t");
    word type = {.value = pool_copy(pool, text, type_length), .scope = scope};
    char *rest = pool_format(pool, "%s", text + type_length);
    const word pattern = {.scope = scope, .width_from = scope ? scope->input : OWN_INPUT};

    NEED(type.value && rest);
    TRY_IN(substitute(pool, &type), "%s: %s", phrase->origin, phrase->section);
    phrase->type = type.value;
    TRY_IN(add_words(pool, rest, pattern, &phrase->words), "%s: %s", phrase->origin,
           phrase->section);
    return RN_OK;
}
