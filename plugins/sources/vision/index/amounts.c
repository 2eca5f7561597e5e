/* The numbers that a regression learns. */
#include "targets.h"

#include "labels.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#define MINUS_SIGN "\xe2\x88\x92"

double amount_in(const char *text)
{
    const char *after_minus = after_prefix(text, MINUS_SIGN);
    char copy[64], *end, *comma;

    if (snprintf(copy, sizeof copy, "%s%s", after_minus ? "-" : "",
                 after_minus ? after_minus : text) >= (int)sizeof copy ||
        copy[strspn(copy, "0123456789.,eE+-% ")])
        return NAN;
    if ((comma = strchr(copy, ',')))
        *comma = '.';
    const double value = strtod(copy, &end);
    const bool is_whole_text = end > copy && (!*end || same(end, "%") || same(end, " %"));

    return is_whole_text && fabs(value) <= FLT_MAX ? value + 0.0 /* which makes -0 a 0 */ : NAN;
}

/* 1,234 */
static bool may_have_thousands(const char *text)
{
    const char *digits = text + strcspn(text, "0123456789,"), *comma = strchr(text, ',');

    return comma && comma > digits && comma - digits <= 3 && *digits != '0' &&
           strspn(comma + 1, "0123456789") == 3;
}

typedef struct notation {
    const label *point, *comma; /* the first cells with each */
    bool has_decimal_comma;     /* beyond doubt */
} notation;

static rn_status read_cell(dataset *data, pool *scratch, const label *cell, notation *seen)
{
    name_list parts;

    TRY(split_label(scratch, cell->name, data->separator == ' ' ? " " : NULL, &parts));
    const size_t expected = data->columns.count   ? (size_t)data->columns.count
                            : data->targets.count ? (size_t)data->targets.items->count
                                                  : MAX(1, parts.count);
    target target = {.numbers = NEW(data->pool, expected, double)};

    NEED(target.numbers);
    if (parts.count != expected)
        return fail("expected %zu number%s, not %zu", expected, expected == 1 ? "" : "s",
                    parts.count);
    EACH(part, parts) {
        const bool has_comma = strchr(*part, ',');

        if (isnan(target.numbers[target.count++] = amount_in(*part)))
            return fail("expected a finite number, as data.task = regression has, not '%s'", *part);
        seen->point = !seen->point && strchr(*part, '.') ? cell : seen->point;
        seen->comma = !seen->comma && has_comma ? cell : seen->comma;
        seen->has_decimal_comma |= has_comma && !may_have_thousands(*part);
    }
    APPEND(data->pool, data->targets, target);
    return RN_OK;
}

static rn_status expect_one_notation(const dataset *data, const notation *seen)
{
    if (seen->comma && seen->point)
        return fail("%s: a number has a comma, and one at %s has a point, so one of them may mark "
                    "thousands; write them all with a decimal point and no other mark",
                    seen->comma->place, seen->point->place);
    if (seen->comma && !seen->has_decimal_comma && data->separator != ';')
        return fail("%s: the comma in a number may mark thousands or decimals; write the numbers "
                    "with a decimal point and no other mark",
                    seen->comma->place);
    return RN_OK;
}

static rn_status name_columns(dataset *data)
{
    const int32_t count = data->targets.items->count;

    for (int32_t i = 0, number; i < count; i++) {
        const char *name = data->columns.count ? data->columns.items[i]
                           : count == 1        ? "value"
                                               : pool_format(data->pool, "value_%d", i + 1);

        NEED(name);
        TRY(number_label(data, name, data->path, 0, &number));
        if (number != i)
            return fail("%s: two columns are called '%s'", data->path, name);
    }
    return RN_OK;
}

rn_status read_amounts(dataset *data, label_list cells)
{
    notation seen = {0};

    EACH(cell, cells) {
        pool scratch = {0};
        const rn_status status = read_cell(data, &scratch, cell, &seen);

        pool_free(&scratch);
        TRY_IN(status, "%s", cell->place);
    }
    TRY(expect_one_notation(data, &seen));
    return name_columns(data);
}

/* By their names; or in order, if they have none or a key has chosen them. */
rn_status match_columns(dataset *data, const class_index *index)
{
    const data_settings *settings = data->readers->settings;
    const label *unknown = NULL;
    size_t known = 0;

    if ((int64_t)data->labels.count != index->names.count)
        return fail("%s has %zu numbers for each sample, and the model %" PRId64
                    "; data.target_columns names the columns to take",
                    data->path, data->labels.count, index->names.count);
    EACH(label, data->labels) {
        known += (label->class = class_named(index, label->name)) >= 0;
        unknown = !unknown && label->class < 0 ? label : unknown;
    }
    if (!unknown)
        return RN_OK;
    if (data->columns.count && !*settings->index.label_column &&
        !settings->index.target_columns.count && (known || !settings->classes.count))
        return fail("%s: '%s' is not one of the model's columns, such as '%s'; "
                    "data.target_columns names the columns to take, in the model's order",
                    data->path, unknown->name, index->names.items[0]);
    EACH(label, data->labels)
        label->class = (int32_t)(label - data->labels.items);
    return RN_OK;
}
