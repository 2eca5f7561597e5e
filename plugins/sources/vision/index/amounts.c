/* The numbers that a regression learns. */
#include "targets.h"

#include "labels.h"

#include <inttypes.h>
#include <math.h>

enum { POINT, COMMA, MARKS };

/* What the whole list shows of a point, or of a comma. */
typedef struct mark_use {
    const label *lone;      /* the first cell in which it may be a decimal mark */
    const label *thousands; /* likewise, where it can only mark thousands */
    bool is_decimal;        /* beyond doubt, in some cell */
    bool is_in_money;
} mark_use;

static void note_marks(const amount *amount, const label *cell, mark_use uses[MARKS])
{
    for (int mark = 0; mark < MARKS; mark++) {
        mark_use *use = &uses[mark];

        if (amount->thousands_mark == ".,"[mark] && !use->thousands)
            use->thousands = cell;
        if (amount->decimal_mark != ".,"[mark])
            continue;
        use->lone = use->lone ? use->lone : cell;
        use->is_decimal |= !amount->is_doubtful;
        use->is_in_money |= amount->is_money;
    }
}

/* The first row sets each column's unit. */
static rn_status expect_unit(dataset *data, size_t column, const char *text, const char *unit)
{
    if (column == data->units.count) {
        APPEND(data->pool, data->units, pool_copy(data->pool, unit, strlen(unit)));
        NEED(LAST(data->units));
    }
    if (same(unit, data->units.items[column]))
        return RN_OK;
    return *data->units.items[column]
               ? fail("expected a number in '%s', as in the first row, not '%s'",
                      data->units.items[column], text)
               : fail("expected a finite number with no unit, as in the first row, not '%s'", text);
}

static rn_status read_cell(dataset *data, pool *scratch, const label *cell, mark_use uses[MARKS])
{
    name_list parts;
    amount amount;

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
        if (!scan_amount(*part, &amount))
            return fail("expected a finite number, as data.task = regression has, not '%s'", *part);
        TRY(expect_unit(data, (size_t)target.count, *part, amount.unit));
        note_marks(&amount, cell, uses);
        const bool is_thousands =
            amount.is_doubtful && uses[amount.decimal_mark == ',' ? COMMA : POINT].thousands;

        target.numbers[target.count++] = is_thousands ? rint(1000 * amount.value) : amount.value;
    }
    APPEND(data->pool, data->targets, target);
    return RN_OK;
}

static rn_status read_cells(dataset *data, label_list cells, mark_use uses[MARKS])
{
    data->targets.count = 0;
    EACH(cell, cells) {
        pool scratch = {0};
        const rn_status status = read_cell(data, &scratch, cell, uses);

        pool_free(&scratch);
        TRY_IN(status, "%s", cell->place);
    }
    return RN_OK;
}

/* Lists with semicolons come from countries that write a decimal comma, and money seldom has three
 * decimals. */
static rn_status expect_one_notation(const dataset *data, const mark_use uses[MARKS])
{
    for (int mark = 0; mark < MARKS; mark++) {
        const mark_use *use = &uses[mark], *other = &uses[!mark];
        const bool is_foreign = (mark == POINT) == (data->separator == ';');

        if (use->thousands && (use->is_decimal || other->thousands))
            return fail("%s: a '%c' marks thousands here, and other numbers are written otherwise; "
                        "write them all with a decimal point and no other mark",
                        use->thousands->place, ".,"[mark]);
        if (!use->lone || use->thousands || other->thousands)
            continue;
        if (other->lone)
            return fail("%s: a number has a comma, and one at %s has a point, so one of them may "
                        "mark thousands; write them all with a decimal point and no other mark",
                        uses[COMMA].lone->place, uses[POINT].lone->place);
        if (!use->is_decimal && (is_foreign || use->is_in_money))
            return fail("%s: the %s in a number may mark thousands or decimals, as three digits "
                        "follow each; leave out marks of thousands, or add a 0 to one number's "
                        "decimals",
                        use->lone->place, mark == POINT ? "point" : "comma");
    }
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
    mark_use uses[MARKS] = {0};

    TRY(read_cells(data, cells, uses));
    TRY(expect_one_notation(data, uses));
    /* A late 1,234,567 explains an early 1,234. */
    if (uses[POINT].thousands || uses[COMMA].thousands)
        TRY(read_cells(data, cells, uses));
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

rn_status expect_same_units(const dataset *data, const dataset *trained)
{
    for (size_t i = 0; i < data->units.count; i++)
        for (size_t j = 0; trained && j < trained->units.count; j++) {
            const char *own = data->units.items[i], *learnt = trained->units.items[j];

            if (data->labels.items[i].class == trained->labels.items[j].class && *own && *learnt &&
                !same(own, learnt))
                return fail("%s has numbers in '%s', and %s in '%s'", data->path, own,
                            trained->path, learnt);
        }
    return RN_OK;
}
