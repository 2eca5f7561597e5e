#include "columns.h"

static int first_called(const row *header, const char *names)
{
    for (int column = 0; header && column < header->count; column++)
        if (is_called(header->cells[column], names))
            return column;
    return NO_COLUMN;
}

static bool holds_splits(const columns *self, const probe *probe, int column)
{
    size_t splits = 0;

    EACH(row, probe->samples)
        splits += split_named(self, cell(row, column)) != NO_SPLIT;
    return splits == probe->samples.count ||
           (splits && is_called(cell(probe->header, column), "set, subset, dataset, partition"));
}

/* The split that a column such as is_valid marks with true; or NO_SPLIT. */
static int32_t split_flagged(const probe *probe, int column, bool is_chosen)
{
    const char *heading = cell(probe->header, column);

    EACH(row, probe->samples)
        if (truth_of(cell(row, column)) < 0)
            return NO_SPLIT;
    return is_chosen || has_word(heading, "is") ? split_mentioned(heading) : NO_SPLIT;
}

/* A headerless list's only other column has the labels, even if its first rows are of trains. */
static bool is_split_column(const columns *self, const probe *probe, int column)
{
    const char *heading = cell(self->header, column);

    if (column == self->path || rank_as_label(heading))
        return false;
    EACH(name, probe->finder.readers->settings->index.target_columns)
        if (column == column_called(self->header, *name))
            return false;
    return is_called(heading, "split, splits") || split_flagged(probe, column, false) != NO_SPLIT ||
           ((self->width > 2 || *heading) && holds_splits(self, probe, column));
}

static rn_status choose_split(columns *self, const location *location, const probe *probe)
{
    const index_settings *keys = &location->readers->settings->index;
    const char *key = keys->split_column;

    if (keys->split_names.count > RN_SPLITS)
        return refuse("data.split_names: expected the words for train, val and test, and no more");
    /* The key is for the training list, and another need not have that column. */
    if (same(key, "none") ||
        (*key && location->split != RN_TRAIN && column_called(self->header, key) == NO_COLUMN))
        return RN_OK;
    if (*key)
        TRY(require_column(probe, "split_column", key, &self->split));
    for (int column = 0; column < self->width && !*key && !location->is_literal; column++) {
        if (!is_split_column(self, probe, column) ||
            column == column_called(self->header, keys->label_column))
            continue;
        if (self->split != NO_COLUMN)
            return fail("columns %d and %d both give splits: set data.split_column",
                        self->split + 1, column + 1);
        self->split = column;
    }
    if (self->split != NO_COLUMN)
        self->flagged = split_flagged(probe, self->split, true);
    return RN_OK;
}

static rn_status choose_times(columns *self, const location *location, const probe *probe)
{
    static const char *const headings[][2] = {
        {"timestart, starttime, start, begin, tstart, starts, startsec, startseconds, "
         "starttimestamp, starttimes",
         "timeend, endtime, end, stop, stoptime, tend, ends, endsec, endseconds, endtimestamp, "
         "stoptimestamp, endtimes"},
        {"startframe, framestart, firstframe", "endframe, frameend, stopframe, lastframe"},
    };
    const data_settings *settings = location->readers->settings;
    const rn_texts keys = settings->index.time_columns;

    if (keys.count == 2) {
        TRY(require_column(probe, "time_columns", keys.items[0], &self->start));
        TRY(require_column(probe, "time_columns", keys.items[1], &self->end));
    }
    for (size_t i = 0; i < COUNT(headings) && settings->frames && !keys.count &&
                       !location->is_literal && self->start == NO_COLUMN;
         i++) {
        self->start = first_called(self->header, headings[i][0]);
        self->end = first_called(self->header, headings[i][1]);
    }
    self->in_frames = has_word(cell(self->header, self->start), "frame");
    if (self->start != NO_COLUMN && self->end == NO_COLUMN)
        return fail("the column '%s' says where a clip starts, and none says where it ends: set "
                    "data.time_columns to the two, or to none",
                    cell(self->header, self->start));
    return RN_OK;
}

static bool has_few_values(const probe *probe, int column)
{
    const char *values[RN_SPLITS + 1];
    size_t count = 0;

    EACH(row, probe->samples) {
        size_t known = 0;

        while (known < count && !same(values[known], cell(row, column)))
            known++;
        if (known == COUNT(values))
            return false;
        values[known] = cell(row, column);
        count = MAX(count, known + 1);
    }
    return true;
}

/* The first rows may all be of one split, in a word that is not known. */
static rn_status watch_for_splits(columns *self, pool *pool, const location *location,
                                  const probe *probe)
{
    if (self->split != NO_COLUMN || location->is_literal ||
        *location->readers->settings->index.split_column)
        return RN_OK;
    NEED(self->may_split = NEW(pool, self->width, bool));
    for (int column = 0; column < self->width; column++) {
        const char *heading = cell(self->header, column);

        self->may_split[column] = column != self->path && column != self->label &&
                                  !rank_as_label(heading) && !is_remark(heading) &&
                                  has_few_values(probe, column);
    }
    EACH(column, self->several)
        self->may_split[*column] = false;
    return RN_OK;
}

rn_status choose_columns(columns *self, pool *pool, location *location, const probe *probe)
{
    const char *group = location->readers->settings->index.group_column;

    *self = (columns){.header = probe->header,
                      .width = probe->header ? probe->header->count : 0,
                      .path = probe->path_column,
                      .label = NO_COLUMN,
                      .split = NO_COLUMN,
                      .group = column_called(probe->header, group),
                      .start = NO_COLUMN,
                      .end = NO_COLUMN,
                      .split_names = location->readers->settings->index.split_names,
                      .flagged = NO_SPLIT};
    /* Without a header, the first row that is more than a path shows how many cells there are. */
    EACH(row, probe->samples)
        if (self->width < 2 && !self->header)
            self->width = row->count;
    if (*group && location->split == RN_TRAIN)
        TRY(require_column(probe, "group_column", group, &self->group));
    TRY(choose_split(self, location, probe));
    TRY(choose_times(self, location, probe));
    const rn_status status = choose_label_column(self, pool, location, probe);

    if (!location->ignores_labels)
        return status == RN_OK ? watch_for_splits(self, pool, location, probe) : status;
    /* A label then only helps to choose among files of one name. */
    forget_reason();
    return RN_OK;
}

static void describe(FILE *out, const columns *self, const char *what, int column)
{
    if (column != NO_COLUMN && *cell(self->header, column))
        fprintf(out, ", %s column '%s'", what, cell(self->header, column));
    else if (column != NO_COLUMN)
        fprintf(out, ", %s column %d", what, column + 1);
}

static void describe_labels(FILE *out, const columns *self)
{
    describe(out, self, "labels from", self->label);
    if (self->labels == IN_CELLS)
        EACH(column, self->several)
            describe(out, self, column == self->several.items ? "labels from" : "and from",
                     *column);
    else if (self->label == NO_COLUMN)
        fputs(self->labels == ONE_HOT      ? ", labels from the columns of 0 and 1"
              : self->labels == BY_PATTERN ? ", labels from data.label_pattern"
                                           : ", labels from the files' folders",
              out);
}

void describe_columns(FILE *out, const columns *self, bool with_labels)
{
    describe(out, self, "paths from", self->path);
    if (with_labels)
        describe_labels(out, self);
    describe(out, self, "starts from", self->start);
    describe(out, self, "ends from", self->start == NO_COLUMN ? NO_COLUMN : self->end);
    describe(out, self, "groups from", self->group);
    describe(out, self, "splits from", self->split);
}
