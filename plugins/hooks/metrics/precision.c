#include "precision.h"

#include <math.h>
#include <stdlib.h>

static int highest_first(const void *a, const void *b)
{
    const place *one = a, *other = b;

    return (one->score < other->score) - (one->score > other->score);
}

void rank_by_tag(const sheet *sheet, int64_t tag, place *places)
{
    for (int32_t row = 0; row < sheet->count; row++)
        places[row] = (place){answer_at(sheet, row, tag), row, truth_at(sheet, row, tag) > 0, true};
    qsort(places, (size_t)sheet->count, sizeof *places, highest_first);
    for (int64_t i = 1; i < sheet->count; i++)
        places[i - 1].ends_tie = places[i].score != places[i - 1].score;
}

double average_precision(const place *places, int64_t count, const int32_t *weights)
{
    int64_t given = 0, found = 0, credited = 0;
    double area = 0;

    for (const place *at = places; at < places + count; at++) {
        const int64_t weight = weights ? weights[at->row] : 1;

        given += weight;
        found += weight * at->has_tag;
        if (at->ends_tie && found > credited) {
            area += (double)(found - credited) * (double)found / (double)given;
            credited = found;
        }
    }
    return found ? area / (double)found : NAN;
}

tag_tally tally_tag(const sheet *sheet, int64_t tag)
{
    tag_tally tally = {0};

    for (int64_t row = 0; row < sheet->count; row++) {
        const bool has_tag = truth_at(sheet, row, tag) > 0;
        const bool is_given = answer_at(sheet, row, tag) >= sheet->run->thresholds[tag];

        tally.samples += has_tag;
        tally.given += is_given;
        tally.correct += has_tag && is_given;
    }
    return tally;
}
