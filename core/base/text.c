#include "core/base/text.h"

#include <ctype.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <wchar.h>
#include <wctype.h>

const char *after_prefix(const char *text, const char *prefix)
{
    const size_t length = strlen(prefix);

    return strncmp(text, prefix, length) == 0 ? text + length : NULL;
}

bool has_suffix(const char *text, const char *suffix)
{
    const size_t length = strlen(text), wanted = strlen(suffix);

    return length >= wanted && same(text + length - wanted, suffix);
}

/* Text pasted from a page or a document brings no-break spaces with it. */
static size_t blank_length(const char *text)
{
    return after_prefix(text, "\xc2\xa0") ? 2 : isspace((uint8_t)*text) != 0;
}

size_t trailing_blanks(const char *text)
{
    const size_t size = strlen(text);

    for (size_t end = size;;)
        if (end >= 1 && blank_length(text + end - 1) == 1)
            end -= 1;
        else if (end >= 2 && blank_length(text + end - 2) == 2)
            end -= 2;
        else
            return size - end;
}

size_t leading_blanks(const char *text)
{
    size_t count = 0;

    while (blank_length(text + count))
        count += blank_length(text + count);
    return count;
}

char *trim(char *text)
{
    text[strlen(text) - trailing_blanks(text)] = '\0';
    return text + leading_blanks(text);
}

char *lowercase(char *text)
{
    for (char *c = text; *c; c++)
        *c = (char)tolower((uint8_t)*c);
    return text;
}

size_t quoted_length(const char *text)
{
    if (*text != '"' && *text != '\'')
        return 0;
    for (const char *c = text + 1; (c = strchr(c, *text)); c += 2)
        if (c[1] != *text)
            return (size_t)(c + 1 - text);
    return 0;
}

char *unquote(char *text)
{
    const char quote = *text;
    const size_t length = quoted_length(text);
    char *to = text;

    if (length == 0 || text[length])
        return text;
    for (size_t from = 1; from < length - 1; from += 1 + (text[from] == quote))
        *to++ = text[from];
    *to = '\0';
    return text;
}

char *next_line(char **rest)
{
    char *line = *rest, *end = line + strcspn(line, "\r\n");

    if (!*line)
        return NULL;
    *rest = end + (*end != '\0') + (end[0] == '\r' && end[1] == '\n');
    *end = '\0';
    return line;
}

const char *word_at(const char *list, int position, int *length)
{
    for (; *(list += strspn(list, ", ")); list += *length) {
        *length = (int)strcspn(list, ", ");
        if (position-- == 0)
            return list;
    }
    return NULL;
}

int position_in(const char *list, const char *word)
{
    const char *entry;
    int length;

    for (int position = 0; (entry = word_at(list, position, &length)); position++)
        if (strncasecmp(entry, word, (size_t)length) == 0 && !word[length])
            return position;
    return -1;
}

bool is_utf8(const char *text)
{
    json_t *valid = json_string(text);

    json_decref(valid);
    return valid;
}

FILE *draft_open(draft *self)
{
    *self = (draft){0};
    return self->out = open_memstream(&self->text, &self->size);
}

char *draft_close(draft *self, pool *pool)
{
    char *text = fclose(self->out) == 0 ? pool_copy(pool, self->text, self->size) : NULL;

    free(self->text);
    return text;
}

static void write_escaped(FILE *out, const char *text, bool keep_controls)
{
    while (*text) {
        mbstate_t state = {0};
        wchar_t character = 0;
        const size_t length = mbrtowc(&character, text, strnlen(text, 4), &state);

        if (length > 4 || character > 0x10ffff || (iswcntrl((wint_t)character) && !keep_controls))
            fprintf(out, "\\x%02x", (uint8_t)*text++);
        else {
            fwrite(text, 1, length, out);
            text += length;
        }
    }
}

static char *escaped(const char *text, bool keep_controls)
{
    char *result = NULL;
    size_t size;
    FILE *out = open_memstream(&result, &size);

    if (!out)
        return NULL;
    write_escaped(out, text, keep_controls);
    fclose(out);
    return result;
}

void write_printable(FILE *out, const char *text)
{
    write_escaped(out, text, false);
}

char *printable(const char *text)
{
    return escaped(text, false);
}

json_t *json_text(const char *text)
{
    char *valid = escaped(text, true);
    json_t *string = json_string(valid);

    free(valid);
    return string;
}

json_t *json_reals(const double *values, int64_t count)
{
    json_t *list = values ? json_array() : NULL;

    for (int64_t i = 0; list && i < count; i++)
        json_array_append_new(list, json_value(values[i]));
    return list;
}

json_t *json_texts(rn_texts texts)
{
    json_t *array = json_array();

    EACH(text, texts)
        json_array_append_new(array, json_text(*text));
    return array;
}

bool json_lists(const json_t *texts, const char *text)
{
    const char *listed;

    for (size_t i = 0; (listed = json_string_value(json_array_get(texts, i))); i++)
        if (same(listed, text))
            return true;
    return false;
}

void tell(const listener *listener, int32_t level, const char *format, ...)
{
    char text[REASON_SIZE];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    if (listener->hear)
        listener->hear(listener->context, level, text);
}

json_t *json_value(double value)
{
    if (!isfinite(value))
        return json_null();
    return value == rint(value) && fabs(value) < 0x1p53 ? json_integer((json_int_t)value)
                                                        : json_real(value);
}
