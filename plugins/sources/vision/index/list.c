/* A data set that is a text file with a row for each sample. */
#include "list.h"

#include "core/base/files.h"
#include "labels.h"
#include "nesting.h"
#include "targets.h"

#include <inttypes.h>
#include <stdlib.h>
#include <xxhash.h>

/* A competition's test rows have no labels, and are then no split. */
static rn_status count_row(list *self, const row *row)
{
    int32_t split;

    TRY(split_in(&self->columns, row, &split));
    self->counts[split]++;
    if (!self->present[split])
        self->present[split] =
            split == RN_TRAIN || self->location->ignores_labels || has_label(self, row);
    return RN_OK;
}

/* What a single label cannot be, a tag or a number may, and only the whole list can tell. */
static rn_status put_off_refusal(list *self, const row *row)
{
    if (task_of(self->location->readers) != TASK_UNSETTLED)
        return RN_FAILED;
    if (!self->line_of_tags && count_marks(&self->columns, row) > 1)
        self->line_of_tags = row->line;
    if (!self->doubt)
        NEED(self->doubt = pool_format(self->scratch, "%s:%d: %s", self->location->path, row->line,
                                       reason()));
    forget_reason();
    return RN_OK;
}

static rn_status locate(const list *self, wanted *wanted, char path[PATH_MAX])
{
    const location *location = self->location;
    bool is_found;

    TRY(find_file(&self->probe.finder, wanted, path, &is_found));
    if (is_found || location->keeps_missing ||
        location->readers->settings->on_error == ON_ERROR_SKIP)
        return RN_OK;
    return fail("there is no file %s%s; %s, and data.on_error = skip passes over missing files",
                path, self->probe.finder.count ? ", nor one of that name further down" : "",
                is_utf8(wanted->name)
                    ? "data.root names the folder that holds a list's files"
                    : "its name is not UTF-8, so the list may need data.encoding");
}

static rn_status expect_known_cells(const list *self, const row *row)
{
    const location *location = self->location;

    if (!*cell(row, self->columns.path))
        return fail("expected a path and a label, set apart as on the first line of samples");
    if (row->count > self->columns.width && !location->is_literal &&
        !*location->readers->settings->index.label_column && !runs_on(&self->columns, location))
        return has_targets(location->readers)
                   ? fail("'%s' is in a column that the first row lacks",
                          row->cells[row->count - 1])
                   : fail("expected a path and a label, as single-label data has, but '%s' follows "
                          "in a "
                          "column that the first row lacks; data.label_column names the one to "
                          "take, and "
                          "data.task = multi_label takes them all as tags",
                          row->cells[row->count - 1]);
    return RN_OK;
}

static rn_status keep(dataset *data, record sample, const char *path, const excerpt *part)
{
    excerpt *kept = part ? NEW(data->pool, 1, excerpt) : NULL;

    NEED((sample.file = pool_copy(data->pool, path, strlen(path))) && (kept || !part));
    sample.excerpt = part ? memcpy(kept, part, sizeof *part) : NULL;
    return dataset_add(data, sample);
}

static rn_status add_without_label(const list *self, dataset *data, const row *row, wanted wanted)
{
    char path[PATH_MAX];
    excerpt part;

    TRY(excerpt_in(&self->columns, row, &part));
    wanted.excerpt = part.end > 0 ? &part : NULL;
    wanted.label = cell(row, self->columns.label);
    TRY(locate(self, &wanted, path));
    return keep(data, (record){0}, path, wanted.excerpt);
}

static rn_status add_row(list *self, const row *row)
{
    const columns *columns = &self->columns;
    const char *group = cell(row, columns->group);
    wanted wanted = {.name = cell(row, columns->path), .split = self->named_split};
    record sample = {.group = (uint32_t)XXH3_64bits(group, strlen(group))};
    char path[PATH_MAX];
    excerpt part;

    if (columns->split != NO_COLUMN)
        TRY(split_in(columns, row, &wanted.split));
    dataset *data =
        self->routes[columns->split == NO_COLUMN ? self->location->split : wanted.split];

    if (!data)
        return RN_OK;
    if (self->location->ignores_labels)
        return add_without_label(self, data, row, wanted);
    TRY(expect_known_cells(self, row));
    TRY(expect_no_split(columns, row));
    if (take_label(self, data, row, &wanted.label) != RN_OK)
        TRY(put_off_refusal(self, row));
    if (!wanted.label)
        return RN_OK;
    if (columns->group != NO_COLUMN && self->location->split == RN_TRAIN && !*group)
        return fail("expected a group in data.group_column");
    TRY(excerpt_in(columns, row, &part));
    wanted.excerpt = part.end > 0 ? &part : NULL;
    TRY(locate(self, &wanted, path));
    self->has_lost_zeros |= wanted.has_lost_zeros;
    if (columns->labels == BY_FOLDER) {
        name_folder_of(path, self->label);
        wanted.label = self->label;
        if (!*self->label || *self->label == '.')
            return fail("expected a path and a label, but '%s' is in no class's folder",
                        wanted.name);
    }
    TRY(number_label(data, wanted.label, self->location->path, row->line, &sample.label));
    return keep(data, sample, path, wanted.excerpt);
}

static rn_status for_each_row(list *self, rn_status visit(list *, const row *))
{
    table table;
    row row = {.count = 1};
    rn_status status = table_open(&table, &self->text, self->probe.separator, &self->probe.finder,
                                  self->location->is_literal);

    while (status == RN_OK && row.count)
        if ((status = table_next(&table, &row)) == RN_OK && row.count &&
            row.line >= self->probe.samples.items->line)
            status = visit(self, &row);
    table_close(&table);
    TRY_IN(status, "%s:%d", self->location->path, row.line);
    return RN_OK;
}

static rn_status tell_what_was_taken(const list *self, pool *scratch)
{
    const dataset *own = self->location->into[self->location->split];
    const size_t shared = self->probe.finder.count ? shared_folder_length(own) : 0;
    draft line;

    NEED(draft_open(&line));
    if (shared > 1)
        fprintf(line.out, "files in %.*s", (int)shared - 1, own->records.items->file);
    else
        fprintf(line.out, "files in %s", self->probe.finder.folder);
    if (self->has_lost_zeros)
        fputs(" (with leading zeros that the list lacks)", line.out);
    describe_columns(line.out, &self->columns, !self->location->ignores_labels);
    for (int32_t split = 0, written = 0; split < RN_SPLITS; split++)
        if (self->counts[split])
            fprintf(line.out, "%s %" PRId64 " %s%s", written++ ? "," : ":", self->counts[split],
                    split_names[split],
                    !self->present[split] ? " (unlabelled)"
                    : self->routes[split] ? ""
                                          : " (not used)");
    const char *text = draft_close(&line, scratch);

    NEED(text);
    tell(own->readers->listener, RN_INFO, "%s: %s", self->location->path, text);
    return RN_OK;
}

static bool are_two_lists(const char *one, const char *other)
{
    return *one && *other && !is_folder(one) && !is_folder(other) && !is_same_file(one, other);
}

/* With a list for each key, the user has made the splits, and the column may mean anything. */
static rn_status expect_no_rows_lost(const list *self)
{
    const location *location = self->location;
    const data_settings *data = location->readers->settings;
    const int32_t scored = location->split == RN_TEST ? RN_TEST : RN_VAL;
    int splits = 0;

    for (int32_t split = 0; split < RN_SPLITS; split++)
        splits += self->present[split];
    if (splits < 2 || *data->index.split_column || data->index.split_names.count ||
        !are_two_lists(data->train, scored == RN_TEST ? data->test : data->val))
        return RN_OK;
    const char *heading = cell(self->columns.header, self->columns.split);
    char number[16];

    snprintf(number, sizeof number, "%d", self->columns.split + 1);
    return fail("%s: a column seems to give splits, though data.train and data.%s are two lists: "
                "set data.split_column = %s to take one split's rows from each, or "
                "data.split_column = none to take them all",
                location->path, split_names[scored], *heading ? heading : number);
}

static rn_status add_rows(list *self)
{
    for (int32_t split = 0; split < RN_SPLITS; split++) {
        dataset *data = self->routes[split];

        if (!data)
            continue;
        data->is_list = true;
        data->separator = self->probe.separator;
        TRY(take_headings(self, data));
    }
    return for_each_row(self, add_row);
}

/* The rows have been read as single labels. If they are none, they are read again. */
static rn_status choose_task(list *self)
{
    const location *location = self->location;
    int32_t task = RN_MULTI_LABEL;
    const char *why = NULL;

    if (self->line_of_tags)
        NEED(why = pool_format(self->scratch, "line %d has several tags", self->line_of_tags));
    else
        TRY(task_of_labels(location->into[location->split], location->classes, &task, &why));
    if (task == RN_SINGLE_LABEL && self->doubt)
        return fail("%s", self->doubt);
    if (task == RN_SINGLE_LABEL)
        return location->classes.count || self->columns.labels == BY_FOLDER
                   ? RN_OK
                   : doubt_whole_numbers(location->into[location->split], self->scratch,
                                         cell(self->columns.header, self->columns.label));
    take_task(location, task, why);
    for (int32_t split = 0; split < RN_SPLITS; split++)
        if (self->routes[split]) {
            dataset_forget_labels(self->routes[split]);
            self->routes[split]->records.count = self->routes[split]->omitted.count = 0;
        }
    return add_rows(self);
}

static rn_status read_rows(list *self, pool *scratch)
{
    location *location = self->location;

    TRY(read_list(scratch, location, &self->text));
    TRY(probe_list(&self->probe, scratch, location, &self->text));
    if (!self->probe.samples.count)
        return RN_OK;
    TRY_IN(choose_columns(&self->columns, scratch, location, &self->probe), "%s:%d", location->path,
           self->probe.samples.items->line);
    if (self->columns.split == NO_COLUMN)
        self->present[location->split] = true;
    else
        TRY(for_each_row(self, count_row));
    TRY(expect_no_rows_lost(self));
    TRY(route_splits(location, self->present, self->routes,
                     "; data.split_column = none takes all rows alike"));
    if (location->ignores_labels) {
        TRY(for_each_row(self, add_row));
        return tell_what_was_taken(self, scratch);
    }
    if (location->is_verbatim)
        settle_task(location->readers, RN_SINGLE_LABEL);
    TRY(add_rows(self));
    if (task_of(location->readers) == TASK_UNSETTLED)
        TRY(choose_task(self));
    for (int32_t split = 0; split < RN_SPLITS; split++)
        if (self->routes[split] && self->columns.labels == BY_FOLDER && !location->is_literal &&
            !*location->readers->settings->index.label_column)
            TRY(expect_one_folder_each(self->routes[split]));
    return tell_what_was_taken(self, scratch);
}

bool lists_samples(const location *beside, const char *path)
{
    location location = *beside;
    pool scratch = {0};
    list_text text;
    probe probe;
    bool is_found = false;

    location.path = path;
    if (read_list(&scratch, &location, &text) == RN_OK &&
        probe_list(&probe, &scratch, &location, &text) == RN_OK)
        EACH(row, probe.samples) {
            const char *name = cell(row, probe.path_column);
            char folder[NAME_MAX + 1];

            /* A train.txt of paths in train/ gives no labels: it is the list of one class. */
            name_folder_of(name, folder);
            if (row->count == 1 && split_called(folder) != NO_SPLIT)
                continue;
            /* The epochs in a log would lead to 1.png and 2.png. */
            if (!is_number(name) || rank_as_path(cell(probe.header, probe.path_column)))
                is_found |= names_sample(&probe.finder, name);
        }
    pool_free(&scratch);
    forget_reason();
    return is_found;
}

rn_status index_list(location *location)
{
    pool scratch = {0};
    list self = {.location = location,
                 .named_split = split_mentioned(last_component(location->path)),
                 .scratch = &scratch};
    const rn_status status = read_rows(&self, &scratch);

    pool_free(&scratch);
    return status;
}
