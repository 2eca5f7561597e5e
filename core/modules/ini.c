/* INI text into a tree. inih splits each line into its key and its value. The headers are read
 * here, because inih passes over an empty section, and over any text that follows the bracket. */
#include "core/modules/ini.h"

#include <ctype.h>
#include <ini.h>

/* Debian's inih takes the size of its buffer from this. Upstream's has 200 bytes. */
#pragma weak ini_max_line
extern int ini_max_line; /* NOLINT(readability-redundant-declaration) */

typedef struct parser {
    pool *pool;
    tree *tree;
    char *rest;
    const char *file;
    int line_number;
    char *line;
    const char *buffer; /* inih's, with as much of the line as fits */
    origin here;
    char *section_name;
    section *section;
    rn_status status;
} parser;

/* A comment starts at ';' or '#' after a blank, unless that is inside a quoted item. */
static char *without_comment(char *text)
{
    bool item_starts = true;

    for (char *c = text; *c; c++) {
        const size_t quoted = item_starts ? quoted_length(c) : 0;

        if (quoted)
            c += quoted - 1;
        else if ((*c == ';' || *c == '#') && (c == text || isspace((uint8_t)c[-1]))) {
            *c = '\0';
            break;
        }
        item_starts = *c == ',' || (item_starts && isspace((uint8_t)*c));
    }
    return trim(text);
}

static rn_status enter_section(parser *self)
{
    char *close = strchr(self->line, ']');

    if (!close || *without_comment(close + 1))
        return refuse("%s: expected [section] alone on its line", self->here.place);
    NEED(self->section_name = pool_copy(self->pool, self->line + 1, close - self->line - 1));
    self->section_name = trim(self->section_name);
    if (!*self->section_name || strlen(self->section_name) > MAX_SECTION_NAME)
        return refuse("%s: a section's name must have 1 to %d characters", self->here.place,
                      MAX_SECTION_NAME);
    fold_names(self->section_name, NULL);
    return open_section(self->pool, self->tree, self->section_name, self->here, &self->section);
}

static rn_status check_line(parser *self)
{
    if (!*self->line || strchr(";#", *self->line))
        return RN_OK;
    NEED(self->here.place = pool_format(self->pool, "%s:%d", self->file, self->line_number));
    if (strlen(self->line) > MAX_LINE_BYTES)
        return refuse("%s: the line is longer than the limit of %d bytes", self->here.place,
                      MAX_LINE_BYTES);
    return *self->line == '[' ? enter_section(self) : RN_OK;
}

static char *feed_line(char *buffer, int room, void *context)
{
    parser *self = context;

    if (self->status != RN_OK || !(self->line = next_line(&self->rest)))
        return NULL;
    self->line_number++;
    self->line = trim(self->line);
    if ((self->status = check_line(self)) != RN_OK)
        return NULL;
    snprintf(buffer, (size_t)room, "%.*s\n", *self->line == '[' ? 0 : room - 2, self->line);
    self->buffer = buffer;
    return buffer;
}

static rn_status add_entry(parser *self, const char *name, const char *value)
{
    char *key = pool_format(self->pool, "%s", name);
    char *text = pool_format(self->pool, "%s", value);

    NEED(key && text);
    key = trim(key);
    if (!self->section)
        return refuse("%s: '%s' comes before any [section]", self->here.place, key);
    if (!*key)
        return refuse("%s: expected a key before the value", self->here.place);
    fold_names(self->section_name, key);
    const entry *twin = find_entry(self->section, key);

    if (twin)
        return refuse("%s: '%s' is already set in [%s] at %s", self->here.place, key,
                      self->section_name, twin->origin.place);
    return put_entry(self->pool, self->section,
                     (entry){key, without_comment(trim(text)), self->here});
}

/* inih ends a value where its buffer does, and at a ';' even inside quotes. So the value is taken
 * from where inih says that it starts to the end of the whole line. */
static int on_pair(void *context, const char *section_name, const char *name, const char *value)
{
    parser *self = context;

    (void)section_name;
    if (value) /* inih can be built to accept a key alone */
        self->status = add_entry(self, name, self->line + (value - self->buffer));
    return value != NULL;
}

rn_status parse_ini(pool *pool, char *text, origin from, tree *tree)
{
    parser self = {.pool = pool, .tree = tree, .rest = text, .file = from.place, .here = from};

    if (&ini_max_line && ini_max_line < MAX_LINE_BYTES + 2)
        ini_max_line = MAX_LINE_BYTES + 2;
    const int bad_line = ini_parse_stream(feed_line, &self, on_pair, &self);

    if (bad_line)
        return refuse("%s:%d: expected 'key = value', a [section] or a comment starting with ';'",
                      self.file, bad_line);
    return self.status;
}
