/* Which of a list's columns hold tags or numbers. */
#include "columns.h"

#include "labels.h"
#include "targets.h"

#include <math.h>

enum { LEAST_COUNTED_ROWS = 16 };

typedef bool column_test(const probe *, int column);

/* A bad cell or two must be refused, and not make their column drop out. */
static bool holds_mostly(const probe *probe, int column, bool fits(const char *))
{
    size_t fitting = 0, others = 0;

    EACH(row, probe->samples) {
        const char *text = cell(row, column);

        if (*text && fits(text))
            fitting++;
        else
            others += *text && !means_missing(text);
    }
    return fitting ? fitting > 2 * others : !others && !is_remark(cell(probe->header, column));
}

static bool is_mark(const char *text)
{
    return mark_of_tag(text) >= 0;
}

/* Such as 1,23.4, which is then refused. */
static bool is_like_number(const char *text)
{
    return !isnan(amount_in(text)) || !text[strspn(text, "0123456789.,' ")];
}

/* Either alone is a tick. */
static bool holds_x_and_y(const probe *probe, int column)
{
    bool has_x = false, has_y = false;

    EACH(row, probe->samples) {
        has_x |= is_cross(cell(row, column));
        has_y |= position_in("y", cell(row, column)) == 0;
    }
    return has_x && has_y;
}

static bool holds_marks(const probe *probe, int column)
{
    return holds_mostly(probe, column, is_mark) && !holds_x_and_y(probe, column);
}

static bool holds_only_marks(const probe *probe, int column)
{
    EACH(row, probe->samples)
        if (*cell(row, column) && !is_mark(cell(row, column)) && !means_missing(cell(row, column)))
            return false;
    return !holds_x_and_y(probe, column);
}

static bool holds_numbers(const probe *probe, int column)
{
    return holds_mostly(probe, column, is_like_number);
}

static bool holds_fractions(const probe *probe, int column)
{
    EACH(row, probe->samples)
        if (fmod(fabs(amount_in(cell(row, column))), 1) > 0)
            return holds_numbers(probe, column);
    return false;
}

static bool holds_no_ids(const probe *probe, int column)
{
    const row *first = probe->samples.items;

    if (probe->header)
        return !has_word(cell(probe->header, column), "id, ids, uid, uuid, idx, unnamed") &&
               !is_called(cell(probe->header, column), "index, row, no, nr, number, fold, kfold") &&
               *cell(probe->header, column);
    EACH(row, probe->samples)
        if (amount_in(cell(row, column)) != amount_in(cell(first, column)) + (double)(row - first))
            return true;
    return probe->samples.count < LEAST_COUNTED_ROWS || first->count == 2;
}

static bool is_called_label(const probe *probe, int column)
{
    return rank_as_label(cell(probe->header, column));
}

static size_t count_passing(const probe *probe, candidates columns, column_test *test)
{
    size_t count = 0;

    EACH(column, columns)
        count += test(probe, *column);
    return count;
}

static void keep_passing(const probe *probe, candidates *columns, column_test *test)
{
    const candidates all = *columns;

    columns->count = 0;
    EACH(column, all)
        if (test(probe, *column))
            columns->items[columns->count++] = *column;
}

static void take(columns *self, int32_t task, candidates chosen)
{
    self->labels = task == RN_REGRESSION ? IN_CELLS : ONE_HOT;
    self->several = chosen;
}

static rn_status take_named(columns *self, pool *pool, const location *location, const probe *probe)
{
    const rn_texts names = location->readers->settings->index.target_columns;
    candidates named = {NEW(pool, names.count, int), (size_t)names.count};

    NEED(named.items);
    for (int64_t i = 0; i < names.count; i++) {
        TRY(require_column(probe, "target_columns", names.items[i], &named.items[i]));
        for (int64_t earlier = 0; earlier < i; earlier++)
            if (named.items[earlier] == named.items[i])
                return refuse("data.target_columns names '%s' twice", names.items[i]);
    }
    if (task_of(location->readers) == TASK_UNSETTLED &&
        count_passing(probe, named, holds_fractions))
        take_task(location, RN_REGRESSION,
                  "the columns in data.target_columns have numbers with fractions");
    if (!has_targets(location->readers) &&
        (named.count == 1 || count_passing(probe, named, holds_marks) < named.count))
        return refuse("data.target_columns is for tags or for numbers: set data.task to "
                      "multi_label or regression; data.label_column names a column of classes");
    take(self, task_of(location->readers), named);
    return RN_OK;
}

/* The columns that are named as the model's tags or numbers are, if the list has them all. */
static rn_status take_known(columns *self, pool *pool, const location *location)
{
    candidates known = {.items = NEW(pool, location->classes.count, int)};
    bool *is_taken = NEW(pool, self->width, bool);

    NEED(known.items && is_taken);
    EACH(name, location->classes) {
        int column = 0;

        while (column < self->width && !same(cell(self->header, column), *name))
            column++;
        if (column == self->width || is_taken[column])
            return RN_OK;
        is_taken[column] = true;
        known.items[known.count++] = column;
    }
    if (known.count)
        take(self, task_of(location->readers), known);
    return RN_OK;
}

/* The model may have been trained on only some of such a list's tags. */
static void warn_of_other_tags(const columns *self, const location *location, const probe *probe,
                               candidates others)
{
    EACH(column, others) {
        const char *heading = cell(self->header, *column);

        if (holds_marks(probe, *column) && !is_known_class(location, heading)) {
            tell(
                location->readers->listener, RN_WARNING,
                "%s: the column '%s' is passed over, as is any that is not one of the model's tags",
                location->path, heading);
            return;
        }
    }
}

/* tag1, tag2 and tag3 */
static bool are_a_series(const probe *probe, candidates others)
{
    EACH(column, others)
        if (!are_alike(cell(probe->header, *column), cell(probe->header, *others.items)))
            return false;
    return others.count > 1;
}

static void choose_for_tags(columns *self, const probe *probe, candidates others)
{
    const size_t marked = count_passing(probe, others, holds_marks);

    if (count_passing(probe, others, holds_only_marks) < others.count &&
        are_a_series(probe, others)) {
        self->labels = IN_CELLS;
        self->several = others;
        return;
    }
    EACH(column, others)
        if (is_called_label(probe, *column) && (marked == 1 || !holds_marks(probe, *column)))
            return;
    if (marked > 1 || (marked && probe->header && others.count == 1)) {
        keep_passing(probe, &others, holds_marks);
        take(self, RN_MULTI_LABEL, others);
    }
}

static rn_status choose_for_numbers(columns *self, location *location, const probe *probe,
                                    candidates others)
{
    keep_passing(probe, &others, holds_no_ids);
    if (others.count > 1)
        keep_passing(probe, &others, holds_numbers);
    if (count_passing(probe, others, is_called_label))
        keep_passing(probe, &others, is_called_label);
    location->is_unlabelled = !others.count;
    if (!others.count)
        return fail("expected a column of numbers that are not ids; data.target_columns names one, "
                    "and data.label_pattern takes numbers from the files' names");
    if (others.count == 1)
        self->label = *others.items;
    else
        take(self, RN_REGRESSION, others);
    return RN_OK;
}

rn_status choose_target_columns(columns *self, pool *pool, location *location, const probe *probe,
                                candidates others)
{
    const data_settings *settings = location->readers->settings;
    const int32_t task = task_of(location->readers);

    if (settings->index.target_columns.count)
        return take_named(self, pool, location, probe);
    /* A tag that only the validation list has is a disagreement, which must not be passed over. */
    if (task == RN_REGRESSION ||
        (task == RN_MULTI_LABEL && (location->split == RN_TEST || settings->classes.count)))
        TRY(take_known(self, pool, location));
    if (task == RN_MULTI_LABEL && self->several.count)
        warn_of_other_tags(self, location, probe, others);
    else if (task == RN_MULTI_LABEL)
        choose_for_tags(self, probe, others);
    return task == RN_REGRESSION && !self->several.count
               ? choose_for_numbers(self, location, probe, others)
               : RN_OK;
}

bool take_rivals(columns *self, const location *location, const probe *probe, candidates rivals)
{
    if (count_passing(probe, rivals, is_called_label))
        return false;
    if (probe->header && count_passing(probe, rivals, holds_only_marks) == rivals.count) {
        take(self, RN_MULTI_LABEL, rivals);
        return true;
    }
    size_t amounts = 0;

    EACH(column, rivals) {
        if (holds_no_ids(probe, *column) && !holds_fractions(probe, *column))
            return false;
        amounts += holds_no_ids(probe, *column);
    }
    if (!amounts || location->is_verbatim || task_of(location->readers) != TASK_UNSETTLED)
        return false;
    keep_passing(probe, &rivals, holds_no_ids);
    take_task(location, RN_REGRESSION, "it has numbers with fractions");
    take(self, RN_REGRESSION, rivals);
    return true;
}

rn_status refuse_rivals(const location *location, const probe *probe, candidates rivals)
{
    const int32_t task = task_of(location->readers);

    explain("%s", task == RN_SINGLE_LABEL ? "expected a path and one label, but " : "");
    if (probe->header)
        explain_further("'%s' and '%s'", cell(probe->header, rivals.items[0]),
                        cell(probe->header, rivals.items[1]));
    else
        explain_further("columns %d and %d", rivals.items[0] + 1, rivals.items[1] + 1);
    if (task == RN_MULTI_LABEL)
        explain_further(" could both hold tags: set data.label_column to a column of their names, "
                        "or data.target_columns to columns of 0 and 1, no and yes, or ticks");
    else if (task == TASK_UNSETTLED && count_passing(probe, rivals, holds_fractions))
        explain_further(" could both be labels: to learn the numbers, set data.task = regression, "
                        "and data.target_columns if not all of them; for classes, set "
                        "data.label_column");
    else
        explain_further(" could both be labels: set data.label_column%s",
                        task == TASK_UNSETTLED
                            ? "; for tags or numbers, set data.task to "
                              "multi_label or regression, and data.target_columns"
                            : "");
    return RN_FAILED;
}

rn_status expect_plain_ticks(const probe *probe, candidates columns)
{
    const char *cross = NULL, *other = NULL;

    EACH(row, probe->samples)
        EACH(column, columns) {
            const char *text = cell(row, *column);

            if (mark_of_tag(text) > 0)
                *(is_cross(text) ? &cross : &other) = text;
        }
    return cross && other ? fail("the list has both '%s' and '%s', so '%s' may mean yes or no; "
                                 "write 1 and 0 instead",
                                 other, cross, cross)
                          : RN_OK;
}
