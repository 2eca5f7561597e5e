/* Every way of cutting the rows is tried, and the one that finds the most files is taken. */
#include "probe.h"

#include "core/base/files.h"
#include "formats.h"

#include <stdlib.h>
#include <strings.h>

enum { PROBED_ROWS = 64, PROBED_COLUMNS = 64 };

/* How a column does as the one with the paths. */
typedef struct merit {
    int column;
    int found, named; /* cells that lead to a sample; cells with a sample's extension */
    int distinct;     /* of either kind */
    int rank;         /* of its heading */
    int first;        /* the first row with such a cell */
} merit;

typedef struct trial {
    finder finder;
    char separator;
    row rows[PROBED_ROWS];
    int count, width;
    const row *header; /* one that has known headings */
    merit best, second;
    const char *fault; /* what ended the rows early */
} trial;

int column_called(const row *header, const char *name)
{
    for (int column = 0; header && column < header->count; column++)
        if (*name && strcasecmp(cell(header, column), name) == 0)
            return column;
    return is_number(name) && strlen(name) < 5 ? (int)strtol(name, NULL, 10) - 1 : NO_COLUMN;
}

rn_status require_column(const probe *self, const char *key, const char *name, int *column)
{
    int width = self->header ? self->header->count : 0;

    EACH(row, self->samples)
        width = MAX(width, row->count);
    if ((*column = column_called(self->header, name)) >= 0 && *column < width)
        return RN_OK;
    explain("data.%s: there is no column '%s'", key, name);
    if (self->header)
        suggest(name, self->header->cells, (size_t)self->header->count);
    else
        explain_further("; with no header, give a number from 1 to %d", width);
    return RN_INVALID;
}

static rn_status copy_rows(trial *self, pool *pool, const location *location, table *table)
{
    for (row next; self->count < PROBED_ROWS; self->count++) {
        if (table_next(table, &next) != RN_OK) {
            NEED(self->fault = pool_format(pool, "%s:%d: %s", location->path, next.line, reason()));
            break;
        }
        if (!next.count)
            break;
        const char **cells = NEW(pool, next.count, const char *);

        NEED(cells);
        for (int i = 0; i < next.count; i++)
            NEED(cells[i] = pool_copy(pool, next.cells[i], strlen(next.cells[i])));
        self->rows[self->count] = (row){next.line, next.count, cells};
        self->width = MAX(self->width, next.count);
    }
    return RN_OK;
}

static merit weigh_column(const trial *self, int column)
{
    merit merit = {.column = column, .first = self->count};

    for (int i = 0; i < self->count; i++) {
        const char *name = cell(&self->rows[i], column);
        const bool is_found = names_sample(&self->finder, name);
        const bool is_named = has_media_extension(self->finder.readers, name);
        int same_as = 0;

        if (!is_found && !is_named)
            continue;
        while (!same(cell(&self->rows[same_as], column), name))
            same_as++;
        merit.found += is_found;
        merit.named += is_named;
        merit.distinct += same_as == i;
        merit.first = MIN(merit.first, i);
    }
    return merit;
}

/* A cell with a digit, as img_5, is more likely a sample that is missing. */
static int rank_as_header(const index_settings *keys, const row *row)
{
    int rank = 0;

    for (int column = 0; column < row->count; column++) {
        const char *name = row->cells[column];

        if (*name && !is_number(name) &&
            (!strcasecmp(name, keys->path_column) || !strcasecmp(name, keys->label_column)))
            rank += PROBED_COLUMNS;
        EACH(target, keys->target_columns)
            rank += !is_number(name) && !strcasecmp(name, *target) ? PROBED_COLUMNS : 0;
        if (!strpbrk(name, "0123456789/\\"))
            rank += rank_as_path(name) + rank_as_label(name);
    }
    return rank;
}

static void find_known_header(trial *self, const index_settings *keys, int before)
{
    for (int i = 0, highest = 0; i < before; i++) {
        const row *row = &self->rows[i];
        const int rank = row->count > 1 || self->width == 1 ? rank_as_header(keys, row) : 0;

        if (rank > 0 && rank >= highest) {
            self->header = row;
            highest = rank;
        }
    }
}

/* The labels 0 and 1 may happen to be the ids of some files, while the real paths are missing. */
static bool is_found_by_chance(merit ids, merit paths)
{
    return !ids.named && paths.named && 2 * ids.distinct <= ids.found &&
           paths.distinct > ids.distinct;
}

static int compare_merits(merit one, merit other)
{
    const int differences[] = {is_found_by_chance(other, one) - is_found_by_chance(one, other),
                               !!one.found - !!other.found, !!one.named - !!other.named,
                               one.rank - other.rank, one.distinct - other.distinct};

    for (size_t i = 0; i < COUNT(differences); i++)
        if (differences[i])
            return differences[i];
    return 0;
}

static void choose_path_column(trial *self, const location *location)
{
    const index_settings *keys = &location->readers->settings->index;
    const int width = MIN(self->width, PROBED_COLUMNS);
    merit merits[PROBED_COLUMNS];
    int first = self->count;

    for (int column = 0; column < width; column++) {
        merits[column] = weigh_column(self, column);
        first = MIN(first, merits[column].first);
    }
    find_known_header(self, keys, first);
    const int chosen = column_called(self->header, keys->path_column);

    self->best = self->second = (merit){.column = NO_COLUMN, .first = self->count};
    for (merit *one = merits; one < merits + width; one++) {
        const char *heading = cell(self->header, one->column);

        one->rank = location->is_literal && one->distinct
                        ? width - one->column
                        : rank_as_path(heading) + (one->column == chosen);
        if (chosen >= 0 && chosen < width ? one->column != chosen
                                          : rank_as_label(heading) && !one->named)
            continue;
        if (compare_merits(*one, self->best) > 0) {
            self->second = self->best;
            self->best = *one;
        } else if (compare_merits(*one, self->second) > 0)
            self->second = *one;
    }
}

static rn_status try_separator(trial *self, pool *pool, const location *location,
                               const list_text *list)
{
    table table;
    rn_status status =
        table_open(&table, list, self->separator, &self->finder, location->is_literal);

    if (status == RN_OK)
        status = copy_rows(self, pool, location, &table);
    table_close(&table);
    choose_path_column(self, location);
    return status;
}

/* Words are columns, and not a label with blanks, if a header or a key says that there are such. */
static bool has_word_columns(const trial *self, const index_settings *keys)
{
    const row *first = &self->rows[MIN(self->best.first, self->count - 1)];

    for (const row *row = first; row < self->rows + self->count; row++)
        if (row->count != first->count)
            return false;
    return (self->header && self->header->count == first->count) || is_number(keys->label_column) ||
           keys->target_columns.count || is_number(keys->split_column) ||
           is_number(keys->group_column);
}

static bool is_better(const trial *one, const trial *other, const location *location)
{
    const int differences[] = {
        one->best.found - other->best.found,
        one->best.named - other->best.named,
        (one->best.column != NO_COLUMN) - (other->best.column != NO_COLUMN),
        (one->best.first < one->count ? one->rows[one->best.first].count > 1 : one->width > 1) -
            (other->best.first < other->count ? other->rows[other->best.first].count > 1
                                              : other->width > 1),
        one->best.distinct ? other->best.first - one->best.first
                           : one->best.rank - other->best.rank,
    };

    for (size_t i = 0; i < COUNT(differences); i++)
        if (differences[i])
            return differences[i] > 0;
    return one->separator == WORD_BY_WORD && other->separator == PATH_THEN_LABEL && one->count &&
           !location->is_literal && has_word_columns(one, &location->readers->settings->index);
}

static rn_status try_place(const trial **best, pool *pool, const location *location,
                           const list_text *list, finder finder)
{
    static const char separators[] = {'\t', ';', ',', '|', PATH_THEN_LABEL, WORD_BY_WORD};

    *best = NULL;
    for (size_t i = 0; i < COUNT(separators); i++) {
        trial *next = NEW(pool, 1, trial);

        NEED(next);
        next->finder = finder;
        next->separator = separators[i];
        TRY(try_separator(next, pool, location, list));
        *best = !*best || is_better(next, *best, location) ? next : *best;
    }
    return RN_OK;
}

/* The folder above could be anything, so it is searched only from one that is meant for lists. Then
 * it must be: pictures among annotations are more likely masks than samples. */
static rn_status try_places(const trial **best, pool *pool, const location *location,
                            const list_text *list)
{
    const char *root = location->readers->settings->index.root, *own = list->folder;
    const char *above = *root || location->is_literal ? NULL : parent_of(pool, own);
    const bool is_aside = above && is_for_lists(last_component(own));
    const struct {
        const char *folder;
        bool is_searched;
    } places[] = {
        {*root ? root : NULL, false},
        {own, false},
        {*root                              ? root
         : location->is_literal || is_aside ? NULL
                                            : own,
         true},
        {above, false},
        {is_aside ? above : NULL, true},
    };

    if (*root && !is_folder(root))
        return fail("data.root: %s is not a folder", root);
    *best = NULL;
    for (size_t i = 0; i < COUNT(places) && !(*best && (*best)->best.found); i++) {
        finder finder = {.readers = location->readers, .folder = places[i].folder};
        const trial *here;

        if (!finder.folder)
            continue;
        if (places[i].is_searched)
            TRY(make_catalogue(&finder, pool));
        TRY(try_place(&here, pool, location, list, finder));
        *best = !*best || here->best.found || finder.count ? here : *best;
    }
    return RN_OK;
}

/* A row whose file is missing, and of an unknown kind, must not pass for a title. */
static bool is_like_samples(const trial *self, const row *row)
{
    const char *path = cell(row, self->best.column);

    for (int column = 0; column < row->count && *path && row->count > 1; column++) {
        const char *text = row->cells[column];

        if (column == self->best.column ? strpbrk(path, "/\\") && !strchr(path, ' ')
                                        : row->count == self->width && is_number(text))
            return true;
        for (int i = self->best.first; i < self->count && *text; i++)
            if (same(text, cell(&self->rows[i], column)))
                return true;
    }
    return false;
}

static void settle(probe *self, const trial *best)
{
    const row *first = best->header ? best->header + 1 : best->rows;
    const row *const found = best->rows + best->best.first;

    while (!best->header && best->best.distinct && first < found && !is_like_samples(best, first))
        first++;
    *self = (probe){.finder = best->finder,
                    .separator = best->separator,
                    .path_column = best->best.column,
                    .header = best->header,
                    .samples = {first, (size_t)(best->rows + best->count - first)}};
    /* A title has fewer cells than the rows below it. */
    if (!self->header && first > best->rows && first[-1].count > 1 &&
        first[-1].count >= MIN(first->count, 3))
        self->header = first - 1;
}

rn_status probe_list(probe *self, pool *pool, const location *location, const list_text *list)
{
    const data_settings *settings = location->readers->settings;
    const trial *best;

    TRY(try_places(&best, pool, location, list));
    settle(self, best);
    if (best->fault && (!self->samples.count || self->path_column == NO_COLUMN))
        return fail("%s", best->fault);
    if (!self->samples.count)
        return RN_OK;
    const int line = self->samples.items->line;

    if (*settings->index.path_column)
        TRY_IN(require_column(self, "path_column", settings->index.path_column, &self->path_column),
               "%s", location->path);
    else if (self->path_column == NO_COLUMN)
        return fail("%s:%d: expected the path of a %s, and a label; data.root and data.path_column "
                    "say where the files are",
                    location->path, line,
                    settings->frames ? "video or a folder of frames" : "picture");
    else if (best->second.found && best->second.named && best->second.rank == best->best.rank &&
             !location->is_literal)
        return fail("%s:%d: columns %d and %d both name files: set data.path_column",
                    location->path, line, best->best.column + 1, best->second.column + 1);
    return RN_OK;
}
