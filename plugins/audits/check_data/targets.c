/* What is said of tags and of numbers. */
#include "check_data.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* In standard deviations from the mean. */
static const double far_out = 8;

json_t *label_text(const audit *self, const sample *sample)
{
    const char *const *names = self->data->classes.items;
    char *text = NULL;
    size_t size;

    if (self->data->task == RN_SINGLE_LABEL)
        return self->host->text(names[sample->label]);
    const rn_audit_target *target = target_of(self, sample);
    FILE *out = open_memstream(&text, &size);

    for (int32_t i = 0; out && i < target->count; i++)
        if (self->data->task == RN_MULTI_LABEL)
            fprintf(out, "%s%s", i ? "|" : "", names[target->tags[i]]);
        else
            fprintf(out, "%s%.9g", i ? " " : "", target->numbers[i]);
    json_t *label = out && fclose(out) == 0 ? self->host->text(text) : NULL;

    free(text);
    return label;
}

typedef struct spread {
    double count, least, most, mean, squares;
} spread;

/* Welford's sums lose nothing to a large mean. */
static spread measure(const audit *self, int split, int64_t column)
{
    spread found = {.least = INFINITY, .most = -INFINITY};

    for (const sample *sample = self->samples; sample < self->end; sample++) {
        if (sample->split != split)
            continue;
        const double value = target_of(self, sample)->numbers[column], step = value - found.mean;

        found.least = fmin(found.least, value);
        found.most = fmax(found.most, value);
        found.mean += step / ++found.count;
        found.squares += step * (value - found.mean);
    }
    return found;
}

static double deviation(spread found)
{
    return sqrt(found.squares / found.count);
}

static json_t *column_row(const audit *self, int split, int64_t column, spread found)
{
    json_t *(*const number)(double) = self->host->number;

    return json_pack(
        "{so ss so so so so}", "column", self->host->text(self->data->classes.items[column]),
        "split", self->data->splits[split].name, "least", number(found.least), "most",
        number(found.most), "mean", number(found.mean), "std", number(deviation(found)));
}

/* Such as 9999 for a measurement that is missing, or one in other units. */
static void list_outliers(const audit *self, int64_t column, spread usual, json_t *rows)
{
    for (const sample *sample = self->samples; sample < self->end; sample++)
        if (fabs(target_of(self, sample)->numbers[column] - usual.mean) >
            far_out * deviation(usual)) {
            json_t *row = sample_row(self, sample);

            json_object_set_new(row, "column", self->host->text(self->data->classes.items[column]));
            json_array_append_new(rows, row);
        }
}

json_t *describe_columns(audit *self)
{
    json_t *rows = json_array(), *constant = json_array(), *outliers = json_array();

    for (int64_t column = 0; column < self->data->classes.count; column++)
        for (int split = 0; split < RN_SPLITS; split++) {
            if (!self->data->splits[split].is_open)
                continue;
            const spread found = measure(self, split, column);

            json_array_append_new(rows, column_row(self, split, column, found));
            if (found.least == found.most)
                json_array_append_new(constant, column_row(self, split, column, found));
            else if (split == self->first_split)
                list_outliers(self, column, found, outliers);
        }
    add_finding(self, false, "constant_columns", "Columns with one value in all of a split",
                constant);
    add_finding(self, false, "outliers", "Numbers that lie far from the others", outliers);
    return rows;
}
