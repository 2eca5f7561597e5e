/* The labels in a list's rows, and what becomes of a row that has none. */
#include "list.h"

#include "labels.h"
#include "targets.h"

#include <math.h>

static bool is_missing(const list *self, const char *label)
{
    if (task_of(self->location->readers) == RN_REGRESSION)
        return !*label || (means_missing(label) && isnan(amount_in(label)));
    return !*label || (!self->location->is_verbatim && means_missing(label) &&
                       !is_known_class(self->location, label));
}

static rn_status read_label(list *self, const row *row, const char **label)
{
    return label_in(&self->columns, row, self->location, &self->probe, self->label, label);
}

bool has_label(list *self, const row *row)
{
    const char *label;

    return self->columns.labels == BY_FOLDER || read_label(self, row, &label) != RN_OK ||
           !is_missing(self, label);
}

static rn_status omit_row(const list *self, dataset *data, const row *row)
{
    char place[PATH_MAX + 16];

    snprintf(place, sizeof place, "%s:%d", self->location->path, row->line);
    return dataset_omit(data, place, "the row has no label");
}

static rn_status pass_unlabelled(const list *self, dataset *data, const row *row, const char *label)
{
    const bool may_be_class = *label && !is_error_value(label);

    if (data->readers->settings->on_error == ON_ERROR_SKIP &&
        (!may_be_class || self->location->classes.count))
        return omit_row(self, data, row);
    explain("expected a path and a label, but '%s' has no label", cell(row, self->columns.path));
    if (*label)
        explain_further(", only '%s'", label);
    if (may_be_class)
        explain_further("; if that is a class, name it in data.classes or set data.verbatim_labels "
                        "= yes; if not, name the others in data.classes, and");
    explain_further("%s data.on_error = skip passes over such rows", may_be_class ? "" : ";");
    if (!*label && !has_targets(data->readers))
        explain_further(", and with data.task = multi_label a sample may have no tag");
    return RN_FAILED;
}

/* The first of a row's numbers that nobody gave, or NULL. */
static const char *missing_number(const list *self, const row *row, const char *label)
{
    EACH(column, self->columns.several)
        if (is_missing(self, cell(row, *column)))
            return cell(row, *column);
    return is_missing(self, label) ? label : NULL;
}

rn_status take_label(list *self, dataset *data, const row *row, const char **label)
{
    const int32_t task = task_of(data->readers);
    const char *text, *missing;

    *label = NULL;
    TRY(read_label(self, row, &text));
    if (task == RN_REGRESSION && self->columns.labels != BY_FOLDER &&
        (missing = missing_number(self, row, text)))
        return data->readers->settings->on_error == ON_ERROR_SKIP
                   ? omit_row(self, data, row)
                   : fail("expected a finite number for '%s', not '%s'; data.on_error = skip "
                          "passes over such rows",
                          cell(row, self->columns.path), missing);
    if (self->columns.labels != BY_FOLDER && is_missing(self, text) &&
        (*text || task != RN_MULTI_LABEL))
        return pass_unlabelled(self, data, row, text);
    *label = text;
    if (!has_targets(data->readers) && self->probe.separator == PATH_THEN_LABEL &&
        self->columns.labels != BY_PATTERN && are_whole_numbers(text))
        return fail("expected one label after the path, as single-label data has, not the numbers "
                    "'%s'; data.label_column picks one by its column's number, and data.task = "
                    "multi_label or regression takes them all",
                    text);
    return RN_OK;
}

/* Each column of 0 and 1 is a tag, even one that no sample has, and a list must have them all. */
static rn_status add_tag_columns(list *self, dataset *data)
{
    const int line = self->probe.samples.items->line;
    name_list headings = {0};
    int32_t unused;

    EACH(column, self->columns.several) {
        APPEND(self->scratch, headings,
               normal_name(self->scratch, cell(self->columns.header, *column)));
        NEED(LAST(headings));
    }
    EACH(name, self->location->classes) {
        const char *tag = normal_name(self->scratch, *name);
        bool has_column = !self->columns.header || is_number(*name);

        NEED(tag);
        EACH(heading, headings)
            has_column |= same(*heading, tag);
        if (!has_column)
            return fail("%s has no column of 0 and 1 for the tag '%s'", data->path, tag);
    }
    join_headings(&self->columns, NULL, self->label);
    return number_label(data, self->label, self->location->path, MAX(1, line - 1), &unused);
}

/* One cell that holds several numbers does not name them. */
static rn_status name_number_columns(const list *self, dataset *data)
{
    const columns *columns = &self->columns;
    const candidates own = {(int[]){columns->label}, columns->label != NO_COLUMN};
    name_list names = {0};

    EACH(column, columns->several.count ? columns->several : own) {
        const char *heading = cell(columns->header, *column);

        if (!*heading || is_bracketed(cell(self->probe.samples.items, *column)))
            return RN_OK;
        APPEND(data->pool, names, pool_copy(data->pool, heading, strlen(heading)));
        NEED(LAST(names));
    }
    data->columns = texts_of(names);
    return RN_OK;
}

rn_status take_headings(list *self, dataset *data)
{
    if (task_of(data->readers) == RN_REGRESSION)
        return name_number_columns(self, data);
    return task_of(data->readers) == RN_MULTI_LABEL && self->columns.labels == ONE_HOT
               ? add_tag_columns(self, data)
               : RN_OK;
}
