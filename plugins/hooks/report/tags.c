#include "tags.h"

#include "../metrics/precision.h"
#include "text.h"
#include "verdicts.h"

#include <stdlib.h>

enum { MAX_TAGS = 1000, MAX_CURVES = 48, CURVE_STEPS = 50 };

typedef struct entry {
    int64_t tag;
    tag_tally tally;
} entry;

static int commonest_first(const void *a, const void *b)
{
    const entry *one = a, *other = b;

    return one->tally.samples != other->tally.samples
               ? COMPARE(other->tally.samples, one->tally.samples)
               : COMPARE(one->tag, other->tag);
}

/* A point for the first find, one for each step of recall, and one at the model's threshold. */
static json_t *curve_of(const place *places, int64_t count, tag_tally tally)
{
    json_t *rows = json_array();
    json_int_t correct = 0, steps = 0;

    for (json_int_t given = 1; given <= count; given++) {
        const place *at = &places[given - 1];

        correct += at->has_tag;
        const json_int_t reached = correct ? 1 + correct * CURVE_STEPS / tally.samples : 0;

        if (at->ends_tie && (reached > steps || given == tally.given)) {
            json_array_append_new(rows, json_pack("[fII]", at->score, given, correct));
            steps = reached;
        }
    }
    return rows;
}

static json_t *tag_row(const sheet *sheet, entry one, bool has_curve, place *places)
{
    rank_by_tag(sheet, one.tag, places);
    return json_pack("{so sf so* sI sI sI so*}", "name",
                     clipped_text(sheet->run->class_names[one.tag], MAX_NAME), "threshold",
                     sheet->run->thresholds[one.tag], "ap",
                     json_real(average_precision(places, sheet->count, NULL)), "samples",
                     (json_int_t)one.tally.samples, "given", (json_int_t)one.tally.given, "correct",
                     (json_int_t)one.tally.correct, "curve",
                     has_curve && one.tally.samples ? curve_of(places, sheet->count, one.tally)
                                                    : NULL);
}

json_t *summarize_tags(const sheet *sheet)
{
    const int64_t tags = sheet->run->classes;
    entry *entries = calloc((size_t)tags, sizeof *entries);
    place *places = calloc((size_t)sheet->count, sizeof *places);
    json_t *rows = json_array();

    if (entries && places) {
        for (int64_t tag = 0; tag < tags; tag++)
            entries[tag] = (entry){tag, tally_tag(sheet, tag)};
        qsort(entries, (size_t)tags, sizeof *entries, commonest_first);
        for (int64_t i = 0; i < tags && i < MAX_TAGS; i++)
            json_array_append_new(rows, tag_row(sheet, entries[i], i < MAX_CURVES, places));
    }
    free(entries);
    free(places);
    return json_pack("{so}", "tags", rows);
}
