#include "misses.h"

#include "samples.h"
#include "text.h"
#include "verdicts.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

static double gap_of(const rn_run_info *run, int64_t c, double label, double answer)
{
    const double distance = fabs(answer - label);

    if (run->task == RN_REGRESSION)
        return distance / run->target_std[c];
    return (answer >= run->thresholds[c]) == (label > 0) ? distance - 1 : fmax(distance, DBL_MIN);
}

static miss worst_miss(const sheet *sheet, int64_t row)
{
    miss worst = {.gap = -INFINITY};

    for (int64_t c = 0; c < sheet->run->classes; c++) {
        const double label = truth_at(sheet, row, c), answer = answer_at(sheet, row, c);
        const double gap = gap_of(sheet->run, c, label, answer);

        if (gap > worst.gap)
            worst = (miss){(double)sheet->samples[row], (double)c, label, answer, gap};
    }
    return worst;
}

static int widest_first(const void *a, const void *b)
{
    const miss *one = a, *other = b;

    return one->gap != other->gap ? COMPARE(other->gap, one->gap)
                                  : COMPARE(one->sample, other->sample);
}

void rank_misses(const sheet *sheet, miss *misses)
{
    for (int64_t row = 0; row < sheet->count; row++)
        misses[row] = worst_miss(sheet, row);
    qsort(misses, (size_t)sheet->count, sizeof *misses, widest_first);
}

json_t *miss_row(const rn_run_info *run, const miss *one)
{
    return json_pack("{sI si so sf sf}", "sample", (json_int_t)one->sample, "class",
                     (int)one->class, "name",
                     clipped_text(run->class_names[(int64_t)one->class], MAX_NAME), "label",
                     one->label, "answer", one->answer);
}

void add_misses(const sheet *sheet, json_t *summary)
{
    miss *misses = calloc((size_t)sheet->count, sizeof *misses);
    json_t *rows = json_array();
    json_int_t wrong = 0;

    if (misses)
        rank_misses(sheet, misses);
    for (; misses && wrong < sheet->count && misses[wrong].gap > 0; wrong++)
        if (wrong < gallery_size(sheet->run))
            json_array_append_new(rows, miss_row(sheet->run, &misses[wrong]));
    free(misses);
    json_object_update_new(summary, json_pack("{sI sI so}", "samples", (json_int_t)sheet->count,
                                              "wrong", wrong, "mistakes", rows));
}
