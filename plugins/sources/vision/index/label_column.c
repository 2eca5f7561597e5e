/* Where a list has its labels: in a column, in several of 0 and 1, or in the paths. */
#include "columns.h"

#include <stdlib.h>

enum { LEAST_COUNTED_ROWS = 16 };

/* MMAction2 gives a folder's frame count before its label. The folder itself knows better. */
static bool is_frame_count(const columns *self, const probe *probe, int column)
{
    const readers *readers = probe->finder.readers;
    const row *first = probe->samples.items;

    return readers->settings->frames && self->width == 3 && self->path == 0 && column == 1 &&
           is_number(cell(first, 1)) && !has_sample_extension(readers, cell(first, 0));
}

static bool counts_rows(const probe *probe, int column)
{
    const char *heading = cell(probe->header, column);
    unsigned long long expected = strtoull(cell(probe->samples.items, column), NULL, 10);

    if (probe->header)
        return is_called(heading, "id, index, idx, unnamed, row") || (column == 0 && !*heading);
    EACH(row, probe->samples)
        if (!is_number(cell(row, column)) || strtoull(cell(row, column), NULL, 10) != expected++)
            return false;
    return column == 0 && probe->samples.count >= LEAST_COUNTED_ROWS;
}

static bool may_hold_labels(const columns *self, const probe *probe, int column)
{
    bool is_used = *cell(self->header, column);

    EACH(row, probe->samples)
        is_used |= *cell(row, column) != '\0';
    return is_used && column != self->path && column != self->split && column != self->group &&
           column != self->start && column != self->end && !is_frame_count(self, probe, column);
}

/* A class that is called "label" must not hide the others, so then each row must have one 1. */
static bool are_one_hot(const probe *probe, candidates others, bool has_label_heading)
{
    EACH(row, probe->samples) {
        int ones = 0;

        EACH(column, others) {
            if (truth_of(cell(row, *column)) < 0 && *cell(row, *column))
                return false;
            ones += truth_of(cell(row, *column)) > 0;
        }
        if (has_label_heading && ones != 1)
            return false;
    }
    return probe->header && others.count > 1;
}

/* As in Tiny ImageNet's val_annotations.txt. */
static bool are_label_and_box(const probe *probe, candidates others)
{
    EACH(row, probe->samples)
        for (size_t i = 0; i < others.count; i++)
            if (is_number(cell(row, others.items[i])) != (i > 0))
                return false;
    return !probe->header && others.count == 1 + BOX_NUMBERS;
}

static bool paths_have_classes(const columns *self, const probe *probe)
{
    char name[NAME_MAX + 1];

    EACH(row, probe->samples) {
        const char *path = cell(row, self->path);

        name_folder_of(path, name);
        if (strchr(path, '\\') ||
            (*name && *name != '.' && !is_container(name) && split_called(name) != RN_TEST))
            return true;
    }
    return false;
}

static void keep_highest_ranked(const columns *self, candidates *others)
{
    const candidates all = *others;
    int highest = 0;

    EACH(column, all)
        highest = MAX(highest, rank_as_label(cell(self->header, *column)));
    others->count = 0;
    EACH(column, all)
        if (rank_as_label(cell(self->header, *column)) == highest)
            others->items[others->count++] = *column;
}

static rn_status choose_among(columns *self, location *location, const probe *probe,
                              candidates others)
{
    const candidates all = others;
    bool has_label_heading = false;

    others.count = 0;
    EACH(column, all) {
        has_label_heading |= rank_as_label(cell(self->header, *column)) > 0;
        if (!counts_rows(probe, *column))
            others.items[others.count++] = *column;
    }
    if (are_one_hot(probe, others, has_label_heading)) {
        self->labels = ONE_HOT;
        self->several = others;
        return RN_OK;
    }
    const candidates uncounted = others;

    others.count = 0;
    EACH(column, uncounted)
        if (!is_remark(cell(self->header, *column)))
            others.items[others.count++] = *column;
    keep_highest_ranked(self, &others);
    if (others.count == 1 || are_label_and_box(probe, others)) {
        self->label = others.items[0];
        return RN_OK;
    }
    if (others.count && take_rivals(self, location, probe, others))
        return RN_OK;
    self->labels = BY_FOLDER;
    if (!others.count && paths_have_classes(self, probe))
        return RN_OK;
    location->is_unlabelled = !has_label_heading;
    if (!others.count)
        return fail("expected a path and a label; to label files by their folders, set "
                    "data.label_column = folder" OR_BY_NAME);
    return refuse_rivals(location, probe, others);
}

/* The first heading that will do, or else the one cell that the first row has to offer. */
static int choose_literally(const columns *self, const probe *probe, candidates others)
{
    int chosen = NO_COLUMN, filled = 0;

    EACH(column, others) {
        if (position_in("label, labels, class, category, target", cell(self->header, *column)) >= 0)
            return *column;
        if (*cell(probe->samples.items, *column) && !filled++)
            chosen = *column;
    }
    return filled == 1 ? chosen : NO_COLUMN;
}

/* Something-Something's `label` is a sentence that fills in the blanks of its class. */
static rn_status expect_no_captions(const columns *self, const probe *probe)
{
    const int template = column_called(probe->header, "template");

    if (self->label == NO_COLUMN || template == NO_COLUMN || template == self->label)
        return RN_OK;
    return fail("'%s' and 'template' could both be labels: set data.label_column",
                cell(self->header, self->label));
}

rn_status choose_label_column(columns *self, pool *pool, location *location, const probe *probe)
{
    const char *key = location->readers->settings->index.label_column;
    candidates others = {.items = NEW(pool, self->width, int)};

    NEED(others.items);
    for (int column = 0; column < self->width; column++)
        if (may_hold_labels(self, probe, column))
            others.items[others.count++] = column;
    if (location->label_pattern)
        self->labels = BY_PATTERN;
    else if (same(key, "folder") && column_called(self->header, key) == NO_COLUMN)
        self->labels = BY_FOLDER;
    else if (*key)
        TRY(require_column(probe, "label_column", key, &self->label));
    else {
        TRY(choose_target_columns(self, pool, location, probe, others));
        if (self->label == NO_COLUMN && !self->several.count &&
            (!location->is_literal || (self->label = choose_literally(self, probe, others)) < 0))
            TRY(choose_among(self, location, probe, others));
    }
    if (self->labels == ONE_HOT)
        TRY(expect_plain_ticks(probe, self->several));
    if (!*key && !location->is_literal)
        TRY(expect_no_captions(self, probe));
    if (is_called(cell(self->header, self->label), "predictionstring") && !location->is_literal)
        self->labels = IN_BOXES;
    return RN_OK;
}
