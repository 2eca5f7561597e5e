#include "phrase.h"

#include <stdlib.h>

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

enum { MAX_SUBSTITUTED_BYTES = 1024 };

void set_scope(word *word, const scope *scope)
{
    for (int item = 0; item < MAX_INPUTS; item++)
        word->scopes[item] = scope;
}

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

static bool starts_pair(const char *text)
{
    text += strspn(text, " \t");
    const size_t key_length = strspn(text, NAME_CHARACTERS);

    return key_length && text[key_length + strspn(text + key_length, " \t")] == '=';
}

/* A value goes on past a blank that follows a comma, unless that comma stands between two pairs. */
static char *end_of_value(char *value)
{
    char *end = value + strcspn(value, ", \t");

    while (*end == ',' && !starts_pair(end + 1)) {
        end += 1 + strspn(end + 1, " \t");
        end += strcspn(end, ", \t");
    }
    return end;
}

/* Cuts "key=value" off the front of `*rest`. */
static rn_status next_pair(char **rest, word *found)
{
    char *key = *rest, *key_end = key + strcspn(key, "= \t");
    char *value = key_end + strspn(key_end, " \t");

    if (*value != '=')
        return refuse("expected key=value, not '%.*s'", (int)(key_end - key), key);
    value += 1 + strspn(value + 1, " \t");
    char *end = end_of_value(value);

    *rest = end + (*end == ',');
    *rest += strspn(*rest, " \t");
    *key_end = *end = '\0';
    found->key = lowercase(key);
    found->value = value;
    return RN_OK;
}

static rn_status find_argument(const scope *scope, const char *name, size_t length,
                               const word **found)
{
    if (!length)
        return refuse("expected a parameter's name after '$', as in $out");
    EACH(argument, scope->arguments)
        if (strncasecmp(argument->key, name, length) == 0 && !argument->key[length]) {
            *found = argument;
            return RN_OK;
        }
    return refuse("the block '%s' takes no '%.*s'; add it to its `takes` line", scope->block,
                  (int)length, name);
}

/* The text so far of a value whose parameters are being replaced. */
typedef struct rewriting {
    word *word;
    char text[MAX_SUBSTITUTED_BYTES];
    size_t length;
    int item;
} rewriting;

/* Items that come from an argument keep its scopes. */
static rn_status append(rewriting *self, const char *text, size_t length, const word *argument)
{
    if (length > sizeof self->text - self->length)
        return refuse("a value grows past the limit of %d bytes", MAX_SUBSTITUTED_BYTES);
    for (size_t i = 0, its_item = 0; i < length; i++) {
        self->item += text[i] == ',';
        its_item += text[i] == ',';
        if (argument && self->item < MAX_INPUTS)
            self->word->scopes[self->item] = argument->scopes[its_item];
        self->text[self->length++] = text[i];
    }
    return RN_OK;
}

static rn_status substitute(pool *pool, const scope *scope, word *word)
{
    const char *rest = word->value;

    if (!scope || !strchr(rest, '$'))
        return RN_OK;
    rewriting self = {.word = word};

    for (const char *sign; (sign = strchr(rest, '$'));) {
        const size_t length = strspn(sign + 1, NAME_CHARACTERS);
        const struct word *argument;

        TRY(find_argument(scope, sign + 1, length, &argument));
        TRY(append(&self, rest, (size_t)(sign - rest), NULL));
        TRY(append(&self, argument->value, strlen(argument->value), argument));
        rest = sign + 1 + length;
        if (sign == word->value && !*rest) {
            word->width_from = argument->width_from;
            word->is_from_ramp = argument->is_from_ramp;
        }
    }
    TRY(append(&self, rest, strlen(rest), NULL));
    NEED(word->value = pool_copy(pool, self.text, self.length));
    return RN_OK;
}

static rn_status add_words(pool *pool, char *rest, const scope *scope, words *list)
{
    for (rest = trim(rest); *rest;) {
        word next = {.width_from = scope ? scope->input : OWN_INPUT};

        set_scope(&next, scope);
        TRY(next_pair(&rest, &next));
        const bool was_written = *next.value;

        if (find_word(*list, next.key))
            return refuse("'%s' is given twice", next.key);
        if (list->count == MAX_WORDS)
            return refuse("more than the limit of %d options", MAX_WORDS);
        TRY(substitute(pool, scope, &next));
        /* An argument that was left empty leaves the option at its default. */
        if (*next.value || !was_written)
            APPEND(pool, *list, next);
    }
    return RN_OK;
}

rn_status parse_phrase(pool *pool, const char *text, const scope *scope, phrase *phrase)
{
    const size_t type_length = strcspn(text, " \t");
    word type = {.value = pool_copy(pool, text, type_length)};
    char *rest = pool_format(pool, "%s", text + type_length);

    NEED(type.value && rest);
    TRY_IN(substitute(pool, scope, &type), "%s: %s", phrase->origin, phrase->section);
    phrase->type = type.value;
    TRY_IN(add_words(pool, rest, scope, &phrase->words), "%s: %s", phrase->origin, phrase->section);
    return RN_OK;
}
