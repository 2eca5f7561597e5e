/* What one row says of its sample. */
#include "columns.h"

#include "targets.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>

#define OWN_WORDS "data.split_names gives the list's own words for train, val and test"

int32_t split_named(const columns *self, const char *text)
{
    for (int32_t split = 0; split < self->split_names.count; split++)
        if (same(text, self->split_names.items[split]))
            return split;
    return split_called(text);
}

rn_status expect_no_split(const columns *self, const row *row)
{
    for (int column = 0; self->may_split && column < self->width; column++) {
        const char *text = cell(row, column);

        /* Among unknown words, "valid" is more likely the opposite of "invalid". */
        if (self->may_split[column] && split_called(text) != NO_SPLIT && !is_called(text, "valid"))
            return fail("column %d says '%s', so it may give the splits: set data.split_column to "
                        "%d, or to none; " OWN_WORDS,
                        column + 1, text, column + 1);
    }
    return RN_OK;
}

rn_status split_in(const columns *self, const row *row, int32_t *split)
{
    const char *text = cell(row, self->split);

    if (self->flagged == NO_SPLIT)
        *split = split_named(self, text);
    else if (truth_of(text) == 0)
        *split = self->flagged == RN_TRAIN ? RN_VAL : RN_TRAIN;
    else
        *split = truth_of(text) > 0 ? self->flagged : NO_SPLIT;
    return *split != NO_SPLIT ? RN_OK
                              : fail("expected train, val or test, not '%s'; data.split_column = "
                                     "none takes all rows alike, and " OWN_WORDS,
                                     text);
}

static rn_status refuse_second_label(const char *one, const char *other)
{
    return fail("the row has both '%s' and '%s', which needs data.task = multi_label", one, other);
}

size_t count_marks(const columns *self, const row *row)
{
    size_t count = 0;

    EACH(column, self->several)
        count += self->labels == ONE_HOT && mark_of_tag(cell(row, *column)) > 0;
    return count;
}

/* Without a header, the columns are the tags 0, 1 and so on. */
void join_headings(const columns *self, const row *row, char memory[MAX_LABEL_BYTES])
{
    const char *const end = memory + MAX_LABEL_BYTES;

    *memory = '\0';
    EACH(column, self->several)
        if (!row || mark_of_tag(cell(row, *column)) > 0)
            memory += self->header ? snprintf(memory, (size_t)(end - memory), PART_MARK "%s",
                                              cell(self->header, *column))
                                   : snprintf(memory, (size_t)(end - memory), PART_MARK "%td",
                                              column - self->several.items);
}

static rn_status hot_label(const columns *self, const row *row, bool takes_tags, char *memory,
                           const char **label)
{
    *label = "";
    EACH(column, self->several) {
        const char *text = cell(row, *column), *heading = cell(self->header, *column);

        if (*text && mark_of_tag(text) < 0)
            return fail("expected 0 or 1 under '%s', not '%s'; data.label_column names a column of "
                        "labels",
                        heading, text);
        if (mark_of_tag(text) > 0 && **label && !takes_tags)
            return refuse_second_label(*label, heading);
        if (mark_of_tag(text) > 0)
            *label = heading;
    }
    if (takes_tags) {
        join_headings(self, row, memory);
        *label = memory;
    }
    return RN_OK;
}

/* Tags may run on past the last column. Cells that are all empty make no label. */
static void join_cells(const columns *self, const row *row, candidates chosen, bool takes_more,
                       char *memory)
{
    char *end = memory;

    *end = '\0';
    EACH(column, chosen)
        end = stpcpy(stpcpy(end, PART_MARK), cell(row, *column));
    for (int column = self->width; takes_more && column < row->count; column++)
        end = stpcpy(stpcpy(end, PART_MARK), cell(row, column));
    if (!memory[strspn(memory, PART_MARK)])
        *memory = '\0';
}

bool runs_on(const columns *self, const location *location)
{
    return task_of(location->readers) == RN_MULTI_LABEL &&
           !*location->readers->settings->index.label_column &&
           (self->labels == IN_CELLS ||
            (self->labels == IN_A_COLUMN && self->label == self->width - 1));
}

/* ImageNet's solutions give a class and four numbers for each object. Leaves the classes. */
static rn_status cut_boxes(char *text, bool takes_tags)
{
    char *rest = NULL;
    char *class = strtok_r(text, " ", &rest), *word;

    for (int i = 1; class && (word = strtok_r(NULL, " ", &rest)); i++) {
        if (i % (1 + BOX_NUMBERS) || same(word, class))
            continue;
        if (!takes_tags)
            return refuse_second_label(class, word);
        char *end = strchr(class, '\0');

        *end = '|';
        memmove(end + 1, word, strlen(word) + 1);
    }
    return RN_OK;
}

/* The # of "item #3" starts none, nor does that of "C #". */
static char *drop_remark(char *text)
{
    for (char *mark = text; (mark = strchr(mark, '#')); mark++)
        if (mark > text && isblank((uint8_t)mark[-1]) && mark[1] && !isdigit((uint8_t)mark[1]))
            *mark-- = '\0';
    return trim(text);
}

/* Data frames write the class 2 as 2.0, and NumPy as 2.000e+00. */
static void shorten_whole_number(char *text)
{
    char *end, plain[24];

    if (!strpbrk(text, ".+") || text[strspn(text, "0123456789.eE+-")] || *text == '+')
        return;
    const double value = strtod(text, &end);

    if (end > text && !*end && fabs(value) < 1e15 && value == rint(value) &&
        (size_t)snprintf(plain, sizeof plain, "%.0f", value) <= strlen(text))
        memcpy(text, plain, strlen(plain) + 1);
}

rn_status label_in(const columns *self, const row *row, const location *location,
                   const probe *probe, char *memory, const char **label)
{
    const char *text = cell(row, self->label);
    const bool is_plain = probe->separator == PATH_THEN_LABEL;
    const bool takes_tags = task_of(location->readers) == RN_MULTI_LABEL;

    if (self->labels == ONE_HOT)
        return hot_label(self, row, takes_tags, memory, label);
    if (self->labels == IN_CELLS || (runs_on(self, location) && row->count > self->width)) {
        const candidates own = {(int[]){self->label}, 1};

        join_cells(self, row, self->several.count ? self->several : own, runs_on(self, location),
                   memory);
        *label = memory;
        return RN_OK;
    }
    if (self->labels == BY_PATTERN) {
        *label = memory;
        return label_by_pattern(location, cell(row, self->path), memory);
    }
    const bool is_counted = is_plain && location->readers->settings->frames && after_count(text) &&
                            !has_sample_extension(location->readers, cell(row, self->path));

    text = is_counted ? after_count(text) : text;
    memcpy(memory, text, strlen(text) + 1);
    memory = is_counted ? trim(unquote(memory)) : memory;
    if (self->labels == IN_BOXES)
        TRY(cut_boxes(memory, takes_tags));
    if (strpbrk(memory, "#.+") && !location->is_verbatim && !is_known_class(location, memory)) {
        memory = drop_remark(memory);
        if (task_of(location->readers) != RN_REGRESSION) /* where 2.000 may be two thousand */
            shorten_whole_number(memory);
    }
    *label = memory;
    return RN_OK;
}

/* 90.5, 90,5, 1:30.5 or 00:01:30.5; NaN for anything else. */
static double seconds_in(const char *text)
{
    char copy[32], *end = copy, *comma;
    double seconds = 0;

    if (snprintf(copy, sizeof copy, "%s", text) >= (int)sizeof copy)
        return NAN;
    if ((comma = strchr(copy, ',')))
        *comma = '.';
    do {
        end += *end == ':';
        if (!isdigit((uint8_t)*end) && *end != '.')
            return NAN;
        seconds = 60 * seconds + strtod(end, &end);
    } while (*end == ':');
    return *end || !isfinite(seconds) ? NAN : seconds;
}

rn_status excerpt_in(const columns *self, const row *row, excerpt *part)
{
    const char *start = cell(row, self->start), *end = cell(row, self->end);

    *part = (excerpt){.in_frames = self->in_frames};
    if (self->start == NO_COLUMN || (!*start && !*end))
        return RN_OK;
    part->start = seconds_in(start);
    part->end = seconds_in(end);
    return part->start < part->end
               ? RN_OK
               : fail("expected a start and a later end, in %s, not '%s' and '%s'; "
                      "data.time_columns = none takes whole videos",
                      self->in_frames ? "frames" : "seconds or as h:mm:ss", start, end);
}
