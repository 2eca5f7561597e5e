/* What one row says of its sample. */
#include "columns.h"

#include "core/base/text.h"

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
    return fail("the row has both '%s' and '%s', and this is not single-label data", one, other);
}

static rn_status hot_label(const columns *self, const row *row, const char **label)
{
    *label = "";
    for (int column = 0; column < self->width; column++) {
        const char *text = self->is_class[column] ? cell(row, column) : "";

        if (*text && truth_of(text) < 0)
            return fail("expected 0 or 1 under '%s', not '%s'; data.label_column names a column of "
                        "labels",
                        cell(self->header, column), text);
        if (truth_of(text) > 0 && **label)
            return refuse_second_label(*label, cell(self->header, column));
        if (truth_of(text) > 0)
            *label = cell(self->header, column);
    }
    return RN_OK;
}

/* ImageNet's solutions give a class and four numbers for each object. Leaves the class. */
static rn_status cut_boxes(char *text)
{
    char *rest = NULL;
    const char *class = strtok_r(text, " ", &rest), *word;

    for (int i = 1; class && (word = strtok_r(NULL, " ", &rest)); i++)
        if (i % (1 + BOX_NUMBERS) == 0 && !same(word, class))
            return refuse_second_label(class, word);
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

    if (self->labels == ONE_HOT)
        return hot_label(self, row, label);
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
        TRY(cut_boxes(memory));
    if (is_plain && strchr(memory, ' ') && !memory[strspn(memory, "0123456789 ")])
        return fail("expected one label after the path, as single-label data has, not the numbers "
                    "'%s'; data.label_column picks one by its column's number",
                    memory);
    if (strpbrk(memory, "#.+") && !location->is_verbatim && !is_known_class(location, memory))
        shorten_whole_number(memory = drop_remark(memory));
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
