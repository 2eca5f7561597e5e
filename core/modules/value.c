#include "core/modules/value.h"

#include "core/base/files.h"

#include <runner/private/hub.h>

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

static const struct {
    const char *name;
    size_t size;
    uint32_t item; /* for a list, the type of its items */
} types[] = {
    [RN_TYPE_BOOL] = {"yes/no", sizeof(bool), 0},
    [RN_TYPE_INT] = {"integer", sizeof(int64_t), 0},
    [RN_TYPE_REAL] = {"number", sizeof(double), 0},
    [RN_TYPE_TEXT] = {"text", sizeof(char *), 0},
    [RN_TYPE_PATH] = {"path", sizeof(char *), 0},
    [RN_TYPE_CHOICE] = {"choice", sizeof(int32_t), 0},
    [RN_TYPE_INTS] = {"integers", sizeof(rn_ints), RN_TYPE_INT},
    [RN_TYPE_REALS] = {"numbers", sizeof(rn_reals), RN_TYPE_REAL},
    [RN_TYPE_TEXTS] = {"texts", sizeof(rn_texts), RN_TYPE_TEXT},
    [RN_TYPE_PATHS] = {"paths", sizeof(rn_texts), RN_TYPE_PATH},
    [RN_TYPE_DEPRECATED] = {"deprecated", 0, 0},
    [RN_TYPE_RENAMED] = {"renamed", 0, 0},
};

/* What rn_ints, rn_reals and rn_texts have in common. */
typedef struct any_list {
    char *items;
    int64_t count;
} any_list;

static bool in_range(const char *range, double value)
{
    char *comma;

    if (!range)
        return true;
    const double low = strtod(range + 1, &comma), high = strtod(comma + (*comma == ','), NULL);

    return (range[0] == '(' ? value > low : value >= low) &&
           (has_suffix(range, ")") ? value < high : value <= high);
}

size_t field_size(const rn_option *option)
{
    return option->type < COUNT(types) ? types[option->type].size : 0;
}

const char *type_name(const rn_option *option)
{
    return option->type < COUNT(types) ? types[option->type].name : NULL;
}

static const char *yes_or_no(const char *word)
{
    const int position = position_in("no, yes, false, true, off, on, 0, 1, n, y", word);

    return position < 0 ? word : position % 2 ? "yes" : "no";
}

static rn_status parse_choice(const char *choices, const char *word, int32_t *position)
{
    if ((*position = position_in(choices, word)) < 0 &&
        (*position = position_in(choices, yes_or_no(word))) < 0)
        return refuse("expected one of %s, not '%s'", choices, word);
    return RN_OK;
}

static rn_status parse_number(const rn_option *option, bool whole, const char *text, void *field)
{
    char *end;
    double value;

    errno = 0;
    if (whole)
        value = (double)(*(int64_t *)field = strtoll(text, &end, 10));
    else
        value = *(double *)field = strtod(text, &end);
    if (end == text || *end || isnan(value))
        return refuse("expected %s, not '%s'", whole ? "a whole number" : "a number", text);
    if (isinf(value) || (errno == ERANGE && (whole || value == 0)))
        return refuse("%s is out of range", text);
    if (!in_range(option->range, value))
        return refuse("expected a value in %s, not %s", option->range, text);
    return RN_OK;
}

static rn_status parse_item(pool *pool, const rn_option *option, uint32_t type, char *text,
                            const char *folder, void *field)
{
    int32_t position;

    if ((*text == '"' || *text == '\'') && quoted_length(text) != strlen(text))
        return refuse("expected the closing quote at the end of %s", text);
    unquote(text);
    switch (type) {
    case RN_TYPE_BOOL:
        TRY(parse_choice("no, yes", text, &position));
        *(bool *)field = position;
        return RN_OK;
    case RN_TYPE_CHOICE:
        return parse_choice(option->choices, text, field);
    case RN_TYPE_INT:
    case RN_TYPE_REAL:
        return parse_number(option, type == RN_TYPE_INT, text, field);
    default:
        if (type == RN_TYPE_PATH && *text && !after_prefix(text, RN_HUB_SCHEME))
            NEED(text = absolute_path(pool, folder, text));
        *(const char **)field = text;
        return strpbrk(text, "\r\n") ? refuse("a value cannot hold a line break") : RN_OK;
    }
}

/* A list of reals may have one word among its `choices`, which stands for a single NaN. */
static bool is_word_for_numbers(const rn_option *option, const char *text)
{
    return option->type == RN_TYPE_REALS && option->choices &&
           position_in(option->choices, text) == 0;
}

/* Numbers may also be set apart by blanks, and integers by an x, as in 224x160. */
static rn_status parse_list(pool *pool, const rn_option *option, char *text, const char *folder,
                            any_list *list)
{
    const uint32_t type = types[option->type].item;
    const char *separators = type == RN_TYPE_INT ? ", \txX" : type == RN_TYPE_REAL ? ", \t" : ",";
    const size_t size = types[type].size;
    const bool numeric = type == RN_TYPE_INT || type == RN_TYPE_REAL;
    const size_t length = strlen(numeric ? unquote(text) : text);

    if (length > 1 && ((text[0] == '[' && text[length - 1] == ']') ||
                       (numeric && text[0] == '(' && text[length - 1] == ')')))
        text[0] = text[length - 1] = ' ';
    *list = (any_list){pool_alloc(pool, strlen(text) / 2 + 1, size), 0};
    NEED(list->items);
    if (is_word_for_numbers(option, text)) {
        ((double *)(void *)list->items)[list->count++] = NAN;
        return RN_OK;
    }
    while (*(text += strspn(text, " \t"))) {
        char *item = text, *end = text + quoted_length(text);

        end += strcspn(end, separators);
        text = end + (*end != '\0');
        *end = '\0';
        if (*(item = trim(item)))
            TRY(parse_item(pool, option, type, item, folder, list->items + size * list->count++));
    }
    return RN_OK;
}

static bool may_be_unset(const rn_option *option)
{
    return option->initial && !*option->initial;
}

rn_status parse_value(pool *pool, const rn_option *option, const char *text, const char *folder,
                      void *field)
{
    char *copy = pool_format(pool, "%s", text);

    NEED(copy);
    copy = trim(copy);
    if (types[option->type].item)
        return parse_list(pool, option, copy, folder, field);
    if (!*copy && may_be_unset(option) && option->type == RN_TYPE_REAL)
        *(double *)field = NAN;
    else if (!*copy && may_be_unset(option) && option->type == RN_TYPE_INT)
        *(int64_t *)field = 0;
    else
        return parse_item(pool, option, option->type, copy, folder, field);
    return RN_OK;
}

static void write_real(FILE *out, double value)
{
    char text[32];

    for (int digits = 15; digits <= 17; digits++) {
        snprintf(text, sizeof text, "%.*g", digits, value);
        if (strtod(text, NULL) == value)
            break;
    }
    fputs(text, out);
}

static void write_text(FILE *out, const char *text, bool in_list)
{
    const bool is_plain = !strpbrk(text, in_list ? ";#\"',[" : ";#\"'") && !leading_blanks(text) &&
                          !trailing_blanks(text);

    if (is_plain && (*text || !in_list)) {
        fputs(text, out);
        return;
    }
    fputc('"', out);
    for (; *text; text++)
        fprintf(out, *text == '"' ? "\"%c" : "%c", *text);
    fputc('"', out);
}

static void write_item(FILE *out, const rn_option *option, uint32_t type, const void *field)
{
    const bool in_list = type != option->type;
    int length = 0;

    if (type == RN_TYPE_BOOL)
        fputs(*(const bool *)field ? "yes" : "no", out);
    else if (type == RN_TYPE_CHOICE) {
        const char *word = word_at(option->choices, *(const int32_t *)field, &length);

        fprintf(out, "%.*s", length, word);
    } else if (type == RN_TYPE_INT) {
        /* An unset integer reads as 0, and is known by a range that lacks 0. */
        if (*(const int64_t *)field || in_range(option->range, 0))
            fprintf(out, "%" PRId64, *(const int64_t *)field);
    } else if (type == RN_TYPE_REAL) {
        if (!isnan(*(const double *)field))
            write_real(out, *(const double *)field);
        else if (in_list && option->choices)
            fputs(option->choices, out);
    } else
        write_text(out, *(const char *const *)field, in_list);
}

const char *format_value(pool *pool, const rn_option *option, const void *field)
{
    const uint32_t item = types[option->type].item;
    const any_list *list = field;
    draft draft;
    FILE *out = draft_open(&draft);

    if (!out)
        return NULL;
    if (!item)
        write_item(out, option, option->type, field);
    else
        for (int64_t i = 0; i < list->count; i++) {
            fputs(i ? ", " : "", out);
            write_item(out, option, item, list->items + types[item].size * (size_t)i);
        }
    return draft_close(&draft, pool);
}

const char *in_normal_form(pool *pool, const rn_option *option, const char *text)
{
    rn_texts largest_field = {0};

    return parse_value(pool, option, text, ".", &largest_field) == RN_OK
               ? format_value(pool, option, &largest_field)
               : NULL;
}
