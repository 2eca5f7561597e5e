#include "labels.h"

#include "targets.h"

#include <ctype.h>
#include <stdlib.h>
#include <utf8proc.h>

/* So that the names fit in a checkpoint's header. */
enum { MAX_NAMES_MIB = 32 };

static bool is_plain(const char *name)
{
    while (isascii(*name) && isgraph(*name))
        name++;
    return !*name;
}

static size_t blank_at(const char *text)
{
    utf8proc_int32_t character;
    const utf8proc_ssize_t length = utf8proc_iterate((const uint8_t *)text, -1, &character);

    if (length > 0 && (utf8proc_category(character) == UTF8PROC_CATEGORY_ZS ||
                       (isascii(character) && isspace(character))))
        return (size_t)length;
    return 0;
}

/* East Asian keyboards type digits at full width. */
static void narrow_digits(char *text)
{
    size_t count = 0;

    while (after_prefix(text + 3 * count, "\xef\xbc") && (uint8_t)text[3 * count + 2] - 0x90U < 10)
        count++;
    if (text[3 * count])
        return;
    for (size_t i = 0; i < count; i++)
        text[i] = (char)('0' + (uint8_t)text[3 * i + 2] - 0x90);
    text[count] = '\0';
}

static void tidy_blanks(char *text)
{
    char *to = text;
    bool after_blank = false;

    for (const char *from = text; *from;) {
        const size_t blank = blank_at(from);

        if (!blank && after_blank && to > text)
            *to++ = ' ';
        if (!blank)
            *to++ = *from;
        from += MAX(1, blank);
        after_blank = blank;
    }
    *to = '\0';
}

const char *normal_name(pool *pool, const char *name)
{
    if (is_plain(name) || !is_utf8(name))
        return name;
    char *composed = (char *)utf8proc_NFC((const uint8_t *)name);
    char *normal = composed ? pool_copy(pool, composed, strlen(composed)) : NULL;

    free(composed);
    if (normal) {
        tidy_blanks(normal);
        narrow_digits(normal);
    }
    return normal && !*normal ? name : normal;
}

rn_status add_label(dataset *self, label label)
{
    /* Cells that are yet to be read as tags or numbers may all differ. */
    const bool is_class = self->task != RN_SINGLE_LABEL || !has_targets(self->readers);

    if (is_class && self->labels.count == MAX_CLASSES)
        return fail("there are more than the limit of %d classes", MAX_CLASSES);
    if (is_class && (self->name_bytes += strlen(label.name)) > MAX_NAMES_MIB << 20)
        return fail("the names of the classes are past the limit of %d MiB in all", MAX_NAMES_MIB);
    APPEND(self->pool, self->labels, label);
    return RN_OK;
}

const label *find_label(const dataset *self, const char *name)
{
    const json_t *known = json_object_get(self->label_numbers, name);

    return known ? &self->labels.items[json_integer_value(known)] : NULL;
}

static bool remember(dataset *self, const char *name, int32_t number)
{
    return (self->label_numbers || (self->label_numbers = json_object())) &&
           json_object_set_new_nocheck(self->label_numbers, name, json_integer(number)) == 0;
}

rn_status number_label(dataset *self, const char *name, const char *file, int line, int32_t *number)
{
    const label *known = find_label(self, name);

    if (known) {
        *number = (int32_t)(known - self->labels.items);
        return RN_OK;
    }
    if (line && !is_utf8(name))
        return fail("the label '%s' is not UTF-8: set data.encoding to that of the list's "
                    "language, such as windows-1252 (Western European), windows-1251 (Cyrillic), "
                    "cp932 (Japanese), gbk (Chinese) or cp949 (Korean)",
                    name);
    const char *normal = pool_copy(self->pool, name, strlen(name));

    NEED(normal && (self->is_verbatim || (normal = normal_name(self->pool, normal))));
    known = find_label(self, normal);
    *number = (int32_t)(known ? (size_t)(known - self->labels.items) : self->labels.count);
    if (!known) {
        const char *place = pool_format(self->pool, line ? "%s:%d" : "%s", file, line);

        NEED(place);
        TRY(add_label(self, (label){.name = normal, .place = place}));
    }
    NEED(remember(self, normal, *number) && (same(name, normal) || remember(self, name, *number)));
    return RN_OK;
}

bool is_error_value(const char *cell)
{
    return *cell == '#' &&
           (strchr("!?", cell[strlen(cell) - 1]) || position_in("#N/A, #NV, #N/D", cell) >= 0);
}

bool means_missing(const char *cell)
{
    /* In these cases only: "na" is a syllable, and "none" is often a class. */
    static const char *const words[] = {"NA", "<NA>", "None", "-1", "-", "?", "\\N"};

    for (size_t i = 0; i < COUNT(words); i++)
        if (same(cell, words[i]))
            return true;
    return is_error_value(cell) ||
           position_in("n/a, nan, inf, null, unlabeled, unlabelled", cell) >= 0;
}
