/* Small string tools. They expect the thread's locale to be C with UTF-8 characters. */
#ifndef RUNNER_TEXT_H
#define RUNNER_TEXT_H

#include "core/base/pool.h"

#include <jansson.h>
#include <stdio.h>

static inline bool same(const char *a, const char *b)
{
    return strcmp(a, b) == 0;
}

/* What follows `prefix` in `text`, or NULL if it starts otherwise. */
const char *after_prefix(const char *text, const char *prefix);
bool has_suffix(const char *text, const char *suffix);

/* In bytes. */
size_t leading_blanks(const char *text);
size_t trailing_blanks(const char *text);

/* These two work in place. */
char *trim(char *text);
char *lowercase(char *text);

/* The length of the quoted string that `text` starts with, quotes included; or 0.
 * Inside, a quote is written twice. */
size_t quoted_length(const char *text);
/* Removes the quotes, in place, from text that is one quoted string. */
char *unquote(char *text);

/* Cuts the next line off `*rest`, whether it ends in LF, CRLF or CR. NULL at the end. */
char *next_line(char **rest);

/* The position of `word` in a list such as "epoch, iter", ignoring case; or -1. */
int position_in(const char *list, const char *word);
/* Entry `position` of such a list, or NULL. */
const char *word_at(const char *list, int position, int *length);

bool is_utf8(const char *text);

/* Text that is written through a stream, and ends up in a pool. It must not move while open. */
typedef struct draft {
    FILE *out;
    char *text;
    size_t size;
} draft;

/* Both yield NULL for lack of memory. */
FILE *draft_open(draft *);
char *draft_close(draft *, pool *);

/* Writes `text` with control characters and bytes that are not UTF-8 as \xNN. */
void write_printable(FILE *, const char *text);
/* The same, as a string to free; NULL for lack of memory. */
char *printable(const char *text);
/* A JSON string of any bytes: those that are not UTF-8 become \xNN. */
json_t *json_text(const char *text);
json_t *json_texts(rn_texts);
json_t *json_reals(const double *, int64_t count); /* NULL for NULL */
/* Whether an array of strings, which may be NULL, has this one. */
bool json_lists(const json_t *texts, const char *text);
/* An integer if it is whole, and null if it is not finite. */
json_t *json_value(double value);

/* Where messages go. */
typedef struct listener {
    void (*hear)(void *context, int32_t level, const char *text);
    void *context;
} listener;

void tell(const listener *, int32_t level, const char *format, ...) RN_PRINTF(3);

#endif
