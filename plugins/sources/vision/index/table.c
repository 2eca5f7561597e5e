#include "table.h"

#include "core/base/text.h"

#include <stdlib.h>

#define BLANKS " \t"

typedef struct row_memory {
    char text[MAX_ROW_BYTES + 2];
    const char *cells[MAX_ROW_BYTES + 2];
    size_t used;
    int count, filled;
    bool is_whole, is_literal;
} row_memory;

rn_status table_open(table *self, const list_text *list, char separator, const finder *finder,
                     bool is_literal)
{
    *self = (table){.rest = list->text,
                    .line = -list->lines_added,
                    .separator = separator,
                    .finder = finder,
                    .memory = calloc(1, sizeof(row_memory))};
    NEED(csv_init(&self->parser, 0) == 0 && self->memory);
    csv_set_delim(&self->parser, (unsigned char)separator);
    self->memory->is_literal = is_literal;
    return RN_OK;
}

void table_close(table *self)
{
    csv_free(&self->parser);
    free(self->memory);
}

static void add_cell(row_memory *memory, char *text)
{
    memory->cells[memory->count++] = text;
    memory->filled = *text ? memory->count : memory->filled;
}

/* A cell and its NUL take no more room than it did with its separator. */
static void take_cell(void *bytes, size_t size, void *context)
{
    row_memory *memory = context;
    char *text = memory->text + memory->used;

    if (size)
        memcpy(text, bytes, size);
    text[size] = '\0';
    memory->used += size + 1;
    text = trim(text);
    add_cell(memory, memory->is_literal && *text == '\'' ? trim(unquote(text)) : text);
}

static void end_row(int terminator, void *context)
{
    (void)terminator;
    ((row_memory *)context)->is_whole = true;
}

const char *after_count(const char *text)
{
    const size_t digits = strspn(text, "0123456789");

    return digits && text[digits] == ' ' ? text + digits + leading_blanks(text + digits) : NULL;
}

/* The last blank before which `text` has a sample's extension, or else names a file; or NULL. */
static char *blank_after_path(const finder *finder, char *text, bool by_extension)
{
    char path[PATH_MAX], *end = NULL;

    for (char *blank = text; (blank = strpbrk(blank, BLANKS)); blank++) {
        const char kept = *blank;

        *blank = '\0';
        if (by_extension ? has_sample_extension(finder->readers, text) : is_at(finder, text, path))
            end = blank;
        *blank = kept;
    }
    return end;
}

/* Both the path and the label may have blanks of their own. */
static char *end_of_path(const finder *finder, char *text)
{
    const bool takes_clips = finder->readers->settings->frames > 0;
    char path[PATH_MAX], *end = blank_after_path(finder, text, true), *counted = NULL;

    if (end || (!has_sample_extension(finder->readers, text) &&
                (end = blank_after_path(finder, text, false))))
        return end;
    if (has_sample_extension(finder->readers, text) || is_at(finder, text, path))
        return strchr(text, '\0');
    if (!strpbrk(text, "/\\"))
        return text + strcspn(text, BLANKS);
    for (char *blank = text; (blank = strpbrk(blank, BLANKS)); blank++) {
        end = blank;
        counted = takes_clips && after_count(blank + 1) ? blank : counted;
    }
    return counted ? counted : end ? end : strchr(text, '\0');
}

/* As in a shell, either kind of quote may hold a cell, but only one that ends where the cell does.
 */
static void split_at_blanks(table *self, const char *line, size_t length)
{
    row_memory *memory = self->memory;

    memcpy(memory->text, line, length);
    memory->text[length] = '\0';
    for (char *text = trim(memory->text); *text; text += leading_blanks(text)) {
        char *start = text, *end = text + quoted_length(text);

        if (self->separator == PATH_THEN_LABEL && memory->count)
            end = strchr(text, '\0');
        else if (end == text || !strchr(BLANKS, *end))
            end = self->separator == WORD_BY_WORD ? text + strcspn(text, BLANKS)
                                                  : end_of_path(self->finder, text);
        text = end + (*end != '\0');
        *end = '\0';
        add_cell(memory, trim(unquote(trim(start))));
    }
    if (memory->filled && *memory->cells[0] == '#' &&
        !has_sample_extension(self->finder->readers, memory->cells[0]))
        memory->filled = 0;
    memory->is_whole = true;
}

/* A stray quote is let pass within a line, where it cannot swallow the rows that follow. */
static rn_status split_as_csv(table *self, const char *line, size_t length, bool is_first)
{
    struct csv_parser *parser = &self->parser;

    csv_set_opts(parser, is_first ? 0 : CSV_STRICT);
    if (csv_parse(parser, line, length, take_cell, end_row, self->memory) == length &&
        csv_parse(parser, "\n", 1, take_cell, end_row, self->memory) == 1 &&
        (self->memory->is_whole || *self->rest))
        return RN_OK;
    return csv_error(parser) == CSV_ENOMEM ? fail("out of memory")
                                           : fail("a quote that opens a cell is not closed");
}

static const char *take_line(table *self, size_t *length)
{
    const char *line = self->rest, *end = line + (*length = strcspn(line, "\r\n"));

    self->rest = end + (*end != '\0') + (end[0] == '\r' && end[1] == '\n');
    self->line++;
    return line;
}

static rn_status read_row(table *self)
{
    row_memory *memory = self->memory;
    size_t length;

    for (size_t taken = 0; !memory->is_whole; taken += length + 1) {
        const char *line = take_line(self, &length);

        if (!taken && (strspn(line, " \t,;\"") >= length || after_prefix(line, "# ")))
            return RN_OK;
        if (taken + length > MAX_ROW_BYTES)
            return fail("the line is longer than the limit of %d bytes%s", MAX_ROW_BYTES,
                        taken ? ", or a quote that opens a cell is not closed" : "");
        if (self->separator == PATH_THEN_LABEL || self->separator == WORD_BY_WORD)
            split_at_blanks(self, line, length);
        else
            TRY(split_as_csv(self, line, length, !taken));
    }
    return RN_OK;
}

rn_status table_next(table *self, row *row)
{
    row_memory *memory = self->memory;

    for (*row = (struct row){.cells = memory->cells}; !row->count && *self->rest;) {
        memory->used = 0;
        memory->count = memory->filled = 0;
        memory->is_whole = false;
        row->line = self->line + 1;
        TRY(read_row(self));
        row->count = memory->filled;
    }
    return RN_OK;
}
