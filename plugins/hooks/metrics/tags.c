/* Several tags a sample: the mean average precision, and F1 at the model's thresholds. */
#include "bootstrap.h"
#include "precision.h"
#include "rubric.h"
#include "table.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

enum { F1 = HEADLINE_HIGH + 1 };

typedef struct rankings {
    place *places; /* tags x rows */
    int64_t tags, rows;
} rankings;

static double ratio(int64_t part, int64_t whole)
{
    return whole ? (double)part / (double)whole : 0;
}

static double f1_of(tag_tally tally)
{
    return ratio(2 * tally.correct, tally.samples + tally.given);
}

/* Over the tags that some sample has. */
static double mean_average_precision(const void *context, const int32_t *weights)
{
    const rankings *all = context;
    double sum = 0, present = 0;

    for (int64_t tag = 0; tag < all->tags; tag++) {
        const double own = average_precision(all->places + tag * all->rows, all->rows, weights);

        sum += isnan(own) ? 0 : own;
        present += !isnan(own);
    }
    return present > 0 ? sum / present : NAN;
}

/* Over the tags that some sample has or was given. */
static double mean_f1(const sheet *sheet)
{
    double sum = 0, named = 0;

    for (int64_t tag = 0; tag < sheet->run->classes; tag++) {
        const tag_tally tally = tally_tag(sheet, tag);

        sum += f1_of(tally);
        named += tally.samples || tally.given;
    }
    return named > 0 ? sum / named : NAN;
}

static rn_status measure(rn_hook *hook, const sheet *sheet, double *marks)
{
    const int64_t tags = hook->run->classes, rows = sheet->count;
    const rankings all = {calloc((size_t)(tags * rows), sizeof(place)), tags, rows};

    if (!all.places)
        return rn_fail(hook, "out of memory");
    for (int64_t tag = 0; tag < tags; tag++)
        rank_by_tag(sheet, tag, all.places + tag * rows);
    const rn_status status =
        score_with_interval(hook, sheet, mean_average_precision, &all, (interval){0, 1}, marks);

    free(all.places);
    marks[F1] = mean_f1(sheet);
    return status;
}

static json_t *tag_row(const sheet *sheet, int64_t tag, place *places)
{
    const tag_tally tally = tally_tag(sheet, tag);

    rank_by_tag(sheet, tag, places);
    return json_pack("{ss sI sf sf sf so? sf}", "tag", sheet->run->class_names[tag], "samples",
                     (json_int_t)tally.samples, "precision", ratio(tally.correct, tally.given),
                     "recall", ratio(tally.correct, tally.samples), "f1", f1_of(tally), "ap",
                     json_real(average_precision(places, sheet->count, NULL)), "threshold",
                     sheet->run->thresholds[tag]);
}

static rn_status publish_table(rn_hook *hook, const sheet *sheet)
{
    place *places = calloc((size_t)sheet->count, sizeof *places);
    json_t *rows = places ? json_array() : NULL;

    for (int64_t tag = 0; places && tag < hook->run->classes; tag++)
        rows = with_row(rows, tag_row(sheet, tag, places));
    free(places);
    return publish_rows(hook, "tags", rows);
}

static double cross_entropy(double log_score, double target)
{
    return -target * log_score - (1 - target) * log(fmax(DBL_MIN, -expm1(log_score)));
}

const rubric tag_rubric = {
    {{"map", RN_GREATER}, {"map_low", RN_NEITHER}, {"map_high", RN_NEITHER}, {"f1", RN_GREATER}},
    measure,
    publish_table,
    cross_entropy,
};
