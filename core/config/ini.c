/* INI text into a tree. inih tells which lines hold a key and a value. It is fed line by line, and
 * the text is taken from the whole line, because how it was built decides where it cuts lines,
 * names and comments, and whether it sees empty sections and takes indentation for continuation. */
#include "core/config/tree.h"
#include "core/modules/value.h"

#include <ctype.h>
#include <ini.h>

#define SEPARATORS "=:"

typedef struct parser {
    pool *pool;
    tree *tree;
    char *rest;
    const char *file;
    int line_number;
    char *line;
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

/* What fits in inih's buffer, which is often of 200 bytes, and a separator that lies beyond. */
static void abridge(const char *line, char *buffer, int room)
{
    const int kept = (int)MIN(strlen(line), (size_t)room - sizeof "=\n");

    snprintf(buffer, (size_t)room, "%.*s%s\n", kept, line,
             strpbrk(line + kept, SEPARATORS) ? "=" : "");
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
    abridge(strchr(";#[", *self->line) ? "" : self->line, buffer, room);
    return buffer;
}

static rn_status add_entry(parser *self, const char *separator)
{
    char *key = pool_copy(self->pool, self->line, separator - self->line);
    char *text = pool_format(self->pool, "%s", separator + 1);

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

static int on_pair(void *context, const char *section_name, const char *name, const char *value)
{
    parser *self = context;
    const char *separator = strpbrk(self->line, SEPARATORS);

    (void)section_name, (void)name, (void)value;
    if (separator) /* inih can be built to accept a key alone */
        self->status = add_entry(self, separator);
    return separator != NULL;
}

rn_status parse_ini(pool *pool, char *text, origin from, tree *tree)
{
    parser self = {.pool = pool, .tree = tree, .rest = text, .file = from.place, .here = from};
    const int bad_line = ini_parse_stream(feed_line, &self, on_pair, &self);

    if (bad_line)
        return refuse("%s:%d: expected 'key = value', a [section] or a comment starting with ';'",
                      self.file, bad_line);
    return self.status;
}
