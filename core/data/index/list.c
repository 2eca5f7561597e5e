/* A data set that is a text file with a path and a label on each line. */
#include "core/data/index/dataset.h"

#include "core/base/files.h"
#include "core/config/value.h"

#include <sys/stat.h>

enum { MAX_LIST_BYTES = 1 << 30, MAX_ROW_BYTES = 8192, MAX_COLUMNS = 64, MAX_PREAMBLE = 8 };

typedef struct row {
    char text[MAX_ROW_BYTES + 1];
    char *fields[MAX_COLUMNS];
    int count; /* up to the last field that is not empty */
} row;

typedef struct list {
    dataset *data;
    const char *folder;
    json_t *label_numbers; /* by name */
    int line;
    struct {
        const char *text;
        int line;
    } preamble[MAX_PREAMBLE]; /* the lines before the layout was known: a title, a header */
    int preamble_count;
    char separator; /* 0 until the first sample has shown it */
    int path_column, label_column, columns;
} list;

static bool takes_clips(const list *self)
{
    return self->data->readers->config->data.frames > 0;
}

static const char *sample_kind(const list *self)
{
    return takes_clips(self) ? "video or a folder of frames (from the list's own folder)"
                             : "picture";
}

static bool is_there(const list *self, const char *path)
{
    struct stat status;

    return stat(path, &status) == 0 &&
           (S_ISREG(status.st_mode) || (S_ISDIR(status.st_mode) && takes_clips(self)));
}

/* Lists made on Windows have backslashes, which elsewhere may be part of a name. */
static bool locate(const list *self, const char *field, char path[PATH_MAX])
{
    snprintf(path, PATH_MAX, "%s%s%s", *field == '/' ? "" : self->folder, *field == '/' ? "" : "/",
             field);
    if (is_there(self, path))
        return true;
    for (char *slash = path; (slash = strchr(slash, '\\'));)
        *slash = '/';
    return is_there(self, path);
}

/* What follows the first word of `text` if that is a number, as in "120 jump"; or NULL. */
static char *after_count(char *text)
{
    const size_t digits = strspn(text, "0123456789");

    return digits && text[digits] == ' ' ? text + digits : NULL;
}

static char *content_of(char *field)
{
    return trim(unquote(trim(field)));
}

/* Either side may have blanks of its own, so the path runs to the last sample's extension, or as
 * far as it names a folder of frames. */
static char *end_of_path(const list *self, char *text)
{
    const readers *readers = self->data->readers;
    char *last_blank = NULL, *before_count = NULL, *end = NULL;
    char path[PATH_MAX];

    for (char *blank = text; (blank = strchr(blank, ' ')); blank++) {
        *blank = '\0';
        if (has_sample_extension(readers, text) || (takes_clips(self) && locate(self, text, path)))
            end = blank;
        *(last_blank = blank) = ' ';
        before_count = takes_clips(self) && after_count(blank + 1) ? blank : before_count;
    }
    if (!end && !has_sample_extension(readers, text))
        end = before_count ? before_count : last_blank;
    return end ? end : text + strlen(text);
}

static void split(const list *self, const char *line, char separator, row *row)
{
    char *rest = memcpy(row->text, line, strlen(line) + 1);

    row->count = 0;
    for (int column = 0; column < MAX_COLUMNS && rest; column++) {
        char *field = rest + strspn(rest, " ");
        const size_t quoted = quoted_length(field);
        char *end = strchrnul(field + quoted, separator);

        if (separator == ' ' && !quoted)
            end = column == 0 ? end_of_path(self, field) : field + strlen(field);
        rest = *end ? end + 1 : NULL;
        *end = '\0';
        row->fields[column] = content_of(field);
        row->count = *row->fields[column] ? column + 1 : row->count;
    }
}

static bool names_sample(const list *self, const char *field)
{
    const readers *readers = self->data->readers;
    char path[PATH_MAX];

    return has_sample_extension(readers, field) ||
           (*field && locate(self, field, path) &&
            (is_folder(path) ? holds_pictures(readers, path) : has_sample_content(readers, path)));
}

/* A line that lacks its label, or whose file is missing and of an unknown kind, must not pass for
 * a title. */
static bool looks_like_sample(const list *self, const char *line)
{
    row row;

    split(self, line, self->separator, &row);
    if (row.count <= self->path_column)
        return false;
    if (row.count == 1)
        return names_sample(self, row.fields[0]);
    return strpbrk(row.fields[self->path_column], "./\\") ||
           (takes_clips(self) && after_count(row.fields[1]));
}

/* MMAction2 gives a folder's frame count before its label. The folder itself knows better. */
static bool is_frame_count(const list *self, const row *row, int column)
{
    return takes_clips(self) && row->count == 3 && self->path_column == 0 && column == 1 &&
           !row->fields[1][strspn(row->fields[1], "0123456789")] &&
           !has_sample_extension(self->data->readers, row->fields[0]);
}

static rn_status choose_label_column(list *self, const row *first)
{
    int others = 0;
    row header;

    split(self, self->preamble_count ? self->preamble[self->preamble_count - 1].text : "",
          self->separator, &header);
    self->columns = MAX(header.count, first->count);
    for (int column = 0; column < header.count; column++)
        if (column != self->path_column &&
            position_in("label, labels, class, category, target", header.fields[column]) >= 0) {
            self->label_column = column;
            return RN_OK;
        }
    for (int column = 0; column < first->count; column++)
        if (column != self->path_column && *first->fields[column] &&
            !is_frame_count(self, first, column)) {
            self->label_column = column;
            others++;
        }
    return others == 1 ? RN_OK
                       : fail("expected a path and one label, or a header with a 'label' column");
}

/* The first line with a sample's name and something else in it shows how the file is laid out. */
static rn_status learn_layout(list *self, const char *line)
{
    row row;

    for (const char *separator = "\t;, "; *separator; separator++) {
        split(self, line, *separator, &row);
        for (int column = 0; column < row.count && (row.count > 1 || *separator == ' '); column++)
            if (names_sample(self, row.fields[column])) {
                self->separator = *separator;
                self->path_column = column;
                return choose_label_column(self, &row);
            }
    }
    if (self->preamble_count == MAX_PREAMBLE)
        return fail("expected the path of a %s, and a label", sample_kind(self));
    self->preamble[self->preamble_count].text = line;
    self->preamble[self->preamble_count++].line = self->line;
    return RN_OK;
}

static rn_status number_of(list *self, const char *name, int32_t *number)
{
    const json_t *known = json_object_get(self->label_numbers, name);
    dataset *data = self->data;

    *number = (int32_t)(known ? (size_t)json_integer_value(known) : data->labels.count);
    if (known)
        return RN_OK;
    const label fresh = {pool_format(data->pool, "%s", name),
                         pool_format(data->pool, "%s:%d", data->path, self->line)};

    NEED(fresh.name && fresh.place &&
         json_object_set_new_nocheck(self->label_numbers, name, json_integer(*number)) == 0);
    return add_label(data, fresh);
}

/* Empty unless the row has both a path and a label, and no more columns than the first. */
static const char *label_in(const list *self, row *row)
{
    if (row->count <= MAX(self->path_column, self->label_column) || row->count > self->columns ||
        !*row->fields[self->path_column])
        return "";
    char *label = row->fields[self->label_column];

    if (self->separator == ' ' && takes_clips(self) && after_count(label) &&
        !has_sample_extension(self->data->readers, row->fields[self->path_column]))
        return content_of(after_count(label));
    return label;
}

static rn_status add_sample(list *self, const char *line)
{
    char path[PATH_MAX];
    int32_t label;
    row row;

    split(self, line, self->separator, &row);
    const char *name = label_in(self, &row);

    if (!*name)
        return fail("expected a path and a label, set apart as on the first line of samples");
    if (self->separator == ' ' && strchr(name, ' ') && !name[strspn(name, "0123456789 ")])
        return fail("expected one label after the path, not the numbers '%s'", name);
    if (!locate(self, row.fields[self->path_column], path) &&
        self->data->readers->config->data.on_error == ON_ERROR_STOP)
        return fail("there is no file %s", path);
    const char *file = pool_format(self->data->pool, "%s", path);

    NEED(file);
    TRY(number_of(self, name, &label));
    return add_record(self->data, file, label);
}

/* On a failure, `self->line` is the line at fault. */
static rn_status add_line(list *self, const char *line)
{
    const int number = self->line;

    if (strlen(line) > MAX_ROW_BYTES)
        return fail("the line is longer than the limit of %d bytes", MAX_ROW_BYTES);
    if (self->separator)
        return add_sample(self, line);
    TRY(learn_layout(self, line));
    for (int i = 0; self->separator && i < self->preamble_count; i++)
        if (looks_like_sample(self, self->preamble[i].text)) {
            self->line = self->preamble[i].line;
            TRY(add_sample(self, self->preamble[i].text));
        }
    self->line = number;
    return self->separator ? add_sample(self, line) : RN_OK;
}

static rn_status add_lines(list *self, pool *scratch)
{
    char *text;

    NEED(self->label_numbers && (self->folder = parent_of(scratch, self->data->path)));
    TRY(read_text(scratch, self->data->path, MAX_LIST_BYTES, &text));
    for (char *line; (line = next_line(&text));) {
        self->line++;
        if (line[strspn(line, " \t,;\"")] && !after_prefix(line, "# "))
            TRY_IN(add_line(self, line), "%s:%d", self->data->path, self->line);
    }
    if (self->preamble_count && !self->separator)
        return fail("%s: expected the path of a %s and a label on each line", self->data->path,
                    sample_kind(self));
    return RN_OK;
}

rn_status index_list(dataset *data)
{
    list self = {.data = data, .label_numbers = json_object()};
    pool scratch = {0};
    const rn_status status = add_lines(&self, &scratch);

    json_decref(self.label_numbers);
    pool_free(&scratch);
    return status;
}
