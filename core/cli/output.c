/* Commands gather their results as JSON; this shows them to programs or to people. */
#include "core/cli/cli.h"

#include <stdlib.h>
#include <wchar.h>

enum { MAX_COLUMNS = 64, GUTTER = 2 };

const char *string_at(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));

    return text ? text : "";
}

json_int_t integer_at(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

void print_json(const json_t *value)
{
    json_dumpf(value, stdout, JSON_ENCODE_ANY);
    putchar('\n');
}

static void write_scalar(FILE *out, const json_t *value)
{
    if (json_is_string(value))
        write_printable(out, json_string_value(value));
    else if (json_is_real(value))
        fprintf(out, "%.6g", json_real_value(value));
    else if (json_is_boolean(value))
        fputs(json_is_true(value) ? "yes" : "no", out);
    else if (value && !json_is_null(value))
        json_dumpf(value, out, JSON_ENCODE_ANY | JSON_ENSURE_ASCII);
}

static void write_value(FILE *out, const json_t *value)
{
    if (!json_is_array(value))
        write_scalar(out, value);
    for (size_t i = 0; i < json_array_size(value); i++) {
        fputs(i ? ", " : "", out);
        write_scalar(out, json_array_get(value, i));
    }
}

void print_value(const json_t *value)
{
    write_value(stdout, value);
}

/* To be freed; NULL for lack of memory. */
static char *text_of(const json_t *value)
{
    char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);

    if (out) {
        write_value(out, value);
        fclose(out);
    }
    return text;
}

int width_of(const char *text)
{
    int width = 0, length;

    for (wchar_t character; text && (length = mbtowc(&character, text, MB_CUR_MAX)) > 0;
         text += length)
        width += MAX(0, wcwidth(character));
    return width;
}

typedef struct column {
    const char *name;
    int width;
    bool numeric;
} column;

static int measure_columns(const json_t *rows, column *columns)
{
    const char *name;
    json_t *first;
    int count = 0;

    json_object_foreach(json_array_get(rows, 0), name, first) {
        column column = {name, width_of(name), json_is_number(first)};

        for (size_t row = 0; row < json_array_size(rows); row++) {
            char *text = text_of(json_object_get(json_array_get(rows, row), name));

            column.width = MAX(column.width, width_of(text));
            free(text);
        }
        if (count < MAX_COLUMNS)
            columns[count++] = column;
    }
    return count;
}

/* A NULL row is the heading. Blanks are owed, not written, so that no line ends in them. */
static void print_row(const json_t *row, const column *columns, int count)
{
    int owed = 0;

    for (const column *column = columns; column < columns + count; column++) {
        char *text = row ? text_of(json_object_get(row, column->name)) : printable(column->name);
        const int slack = column->width - width_of(text);

        owed += column->numeric ? slack : 0;
        if (text && *text) {
            printf("%*s%s", owed, "", text);
            owed = 0;
        }
        owed += GUTTER + (column->numeric ? 0 : slack);
        free(text);
    }
    putchar('\n');
}

void print_table(const json_t *rows)
{
    column columns[MAX_COLUMNS];
    const int count = measure_columns(rows, columns);

    if (count)
        print_row(NULL, columns, count);
    for (size_t row = 0; row < json_array_size(rows); row++)
        print_row(json_array_get(rows, row), columns, count);
}

void print_markdown_table(const json_t *rows)
{
    column columns[MAX_COLUMNS];
    const int count = measure_columns(rows, columns);

    for (size_t line = 0; count && line < json_array_size(rows) + 2; line++) {
        for (int i = 0; i < count; i++) {
            fputs("| ", stdout);
            if (line < 2)
                fputs(line ? "---" : columns[i].name, stdout);
            else
                print_value(json_object_get(json_array_get(rows, line - 2), columns[i].name));
            putchar(' ');
        }
        puts("|");
    }
}

void print_fields(const json_t *object)
{
    const char *key;
    json_t *value;
    int widest = 0;

    json_object_foreach((json_t *)object, key, value)
        widest = MAX(widest, width_of(key));
    json_object_foreach((json_t *)object, key, value) {
        write_printable(stdout, key);
        printf("%*s", widest - width_of(key) + GUTTER, "");
        print_value(value);
        putchar('\n');
    }
}
