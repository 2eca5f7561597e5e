#include "confusion.h"

#include "table.h"

#include <stdlib.h>

typedef struct tally {
    json_int_t samples, predicted, correct;
} tally;

static int by_cell(const void *a, const void *b)
{
    const verdict *one = a, *other = b;

    return one->label != other->label ? one->label - other->label
                                      : one->predicted - other->predicted;
}

static json_t *confusion_rows(const char *const *names, verdict *verdicts, int64_t count)
{
    json_t *rows = json_array();

    qsort(verdicts, (size_t)count, sizeof *verdicts, by_cell);
    for (int64_t first = 0, end = 0; first < count; first = end) {
        while (end < count && by_cell(&verdicts[first], &verdicts[end]) == 0)
            end++;
        rows = with_row(rows, json_pack("{ss ss sI}", "label", names[verdicts[first].label],
                                        "predicted", names[verdicts[first].predicted], "count",
                                        (json_int_t)(end - first)));
    }
    return rows;
}

static double ratio(json_int_t part, json_int_t whole)
{
    return whole ? (double)part / (double)whole : 0;
}

static double f1_of(const tally *own)
{
    return ratio(2 * own->correct, own->samples + own->predicted);
}

/* One for each class, for the caller to free; or NULL. */
static tally *tallies_of(const rn_run_info *run, const verdict *verdicts, int64_t count)
{
    tally *tallies = calloc((size_t)run->classes, sizeof *tallies);

    for (int64_t i = 0; tallies && i < count; i++) {
        tallies[verdicts[i].label].samples++;
        tallies[verdicts[i].predicted].predicted++;
        tallies[verdicts[i].label].correct += verdicts[i].label == verdicts[i].predicted;
    }
    return tallies;
}

rn_status average_over_classes(rn_hook *hook, const verdict *verdicts, int64_t count, double *f1,
                               double *recall)
{
    tally *tallies = tallies_of(hook->run, verdicts, count);
    double f1_sum = 0, recall_sum = 0, named = 0, present = 0;

    if (!tallies)
        return rn_fail(hook, "out of memory");
    for (const tally *own = tallies; own < tallies + hook->run->classes; own++) {
        f1_sum += f1_of(own);
        recall_sum += ratio(own->correct, own->samples);
        named += own->samples || own->predicted;
        present += own->samples > 0;
    }
    free(tallies);
    *f1 = f1_sum / named;
    *recall = recall_sum / present;
    return RN_OK;
}

static json_t *class_rows(const rn_run_info *run, const verdict *verdicts, int64_t count)
{
    tally *tallies = tallies_of(run, verdicts, count);
    json_t *rows = tallies ? json_array() : NULL;

    for (int64_t i = 0; tallies && i < run->classes; i++) {
        const tally *own = &tallies[i];

        rows = with_row(rows,
                        json_pack("{ss sI sf sf sf}", "class", run->class_names[i], "samples",
                                  own->samples, "precision", ratio(own->correct, own->predicted),
                                  "recall", ratio(own->correct, own->samples), "f1", f1_of(own)));
    }
    free(tallies);
    return rows;
}

rn_status publish_tables(rn_hook *hook, verdict *verdicts, int64_t count)
{
    RN_TRY(publish_rows(hook, "classes", class_rows(hook->run, verdicts, count)));
    return publish_rows(hook, "confusion", confusion_rows(hook->run->class_names, verdicts, count));
}
