#include "verdicts.h"

#include "samples.h"
#include "text.h"
#include "thresholds.h"

#include <math.h>
#include <stdlib.h>

enum { MAX_CLASSES = 1000, MAX_CELLS = 50000 };

typedef struct cell {
    int32_t label, predicted;
    json_int_t count;
} cell;

typedef struct tally {
    json_int_t samples, predicted, correct, row;
    bool is_listed;
} tally;

/* The cells of a confusion matrix that are not zero, and the totals of each class. */
typedef struct matrix {
    cell *cells;
    int64_t cell_count;
    tally *tallies;
} matrix;

/* Of equal logits, the lowest class wins. */
static verdict judge(rn_hook *hook, const float *logits, int64_t sample, int32_t label)
{
    const int32_t classes = (int32_t)hook->run->classes;
    int32_t predicted = 0;
    float highest = logits[0];

    for (int32_t c = 1; c < classes; c++)
        if (logits[c] > highest)
            highest = logits[predicted = c];
    const double score = exp(rn_model_scores(hook)->log_scores(hook, logits)[predicted]);

    return (verdict){sample, label, predicted, isnan(score) ? 0 : score};
}

void judge_rows(rn_hook *hook, const scored_rows *rows, verdict *verdicts)
{
    for (int64_t i = 0; i < rows->count; i++)
        verdicts[i] =
            judge(hook, rows->logits + i * hook->run->classes, rows->samples[i], rows->labels[i]);
}

static int by_cell(const void *a, const void *b)
{
    const verdict *one = a, *other = b;

    return one->label != other->label ? COMPARE(one->label, other->label)
                                      : COMPARE(one->predicted, other->predicted);
}

static int most_confident_first(const void *a, const void *b)
{
    const verdict *one = a, *other = b;

    return one->confidence != other->confidence ? COMPARE(other->confidence, one->confidence)
                                                : COMPARE(one->sample, other->sample);
}

static int largest_first(const void *a, const void *b)
{
    const cell *one = a, *other = b;

    return one->count != other->count   ? COMPARE(other->count, one->count)
           : one->label != other->label ? COMPARE(one->label, other->label)
                                        : COMPARE(one->predicted, other->predicted);
}

/* Returns how many are wrong. */
static json_int_t fill(matrix *self, verdict *verdicts, int64_t count)
{
    json_int_t wrong = 0;

    qsort(verdicts, (size_t)count, sizeof *verdicts, by_cell);
    for (const verdict *one = verdicts; one < verdicts + count; one++) {
        if (one == verdicts || by_cell(one - 1, one) != 0)
            self->cells[self->cell_count++] = (cell){one->label, one->predicted, 0};
        self->cells[self->cell_count - 1].count++;
        self->tallies[one->label].samples++;
        self->tallies[one->predicted].predicted++;
        self->tallies[one->label].correct += one->label == one->predicted;
        wrong += one->label != one->predicted;
    }
    qsort(self->cells, (size_t)self->cell_count, sizeof *self->cells, largest_first);
    return wrong;
}

static void list_class(tally *class, int *room)
{
    if (*room && !class->is_listed) {
        class->is_listed = true;
        --*room;
    }
}

static void choose_classes(matrix *self, int64_t classes)
{
    int room = MAX_CLASSES;

    for (const cell *at = self->cells; at < self->cells + self->cell_count; at++)
        if (at->label != at->predicted) {
            list_class(&self->tallies[at->label], &room);
            list_class(&self->tallies[at->predicted], &room);
        }
    for (int64_t c = 0; c < classes; c++)
        if (classes <= MAX_CLASSES || self->tallies[c].samples)
            list_class(&self->tallies[c], &room);
}

static json_t *class_rows(matrix *self, const rn_run_info *run)
{
    json_t *rows = json_array();

    choose_classes(self, run->classes);
    for (int64_t c = 0; c < run->classes; c++) {
        tally *class = &self->tallies[c];

        if (!class->is_listed)
            continue;
        class->row = (json_int_t)json_array_size(rows);
        json_array_append_new(rows, json_pack("[oIII]", clipped_text(run->class_names[c], MAX_NAME),
                                              class->samples, class->predicted, class->correct));
    }
    return rows;
}

static json_t *cell_numbers(const matrix *self)
{
    json_t *numbers = json_array();

    for (int64_t i = 0, room = MAX_CELLS; i < self->cell_count && room; i++) {
        const tally *label = &self->tallies[self->cells[i].label];
        const tally *predicted = &self->tallies[self->cells[i].predicted];

        if (!label->is_listed || !predicted->is_listed)
            continue;
        json_array_append_new(numbers, json_integer(label->row));
        json_array_append_new(numbers, json_integer(predicted->row));
        json_array_append_new(numbers, json_integer(self->cells[i].count));
        room--;
    }
    return numbers;
}

json_t *mistake_row(const rn_run_info *run, const verdict *one)
{
    return json_pack("{sI so so si sf}", "sample", (json_int_t)one->sample, "label",
                     clipped_text(run->class_names[one->label], MAX_NAME), "predicted",
                     clipped_text(run->class_names[one->predicted], MAX_NAME), "class",
                     one->predicted, "confidence", one->confidence);
}

static json_t *mistake_rows(const rn_run_info *run, const verdict *sorted, int64_t count)
{
    json_t *rows = json_array();

    for (int64_t i = 0, room = gallery_size(run); i < count && room && sorted[i].confidence > 0;
         i++)
        if (sorted[i].predicted != sorted[i].label) {
            json_array_append_new(rows, mistake_row(run, &sorted[i]));
            room--;
        }
    return rows;
}

json_t *summarize(const rn_run_info *run, verdict *verdicts, int64_t count)
{
    matrix matrix = {.cells = calloc((size_t)count, sizeof(cell)),
                     .tallies = calloc((size_t)run->classes, sizeof(tally))};
    json_t *summary = NULL;

    if (matrix.cells && matrix.tallies) {
        const json_int_t wrong = fill(&matrix, verdicts, count);
        json_t *classes = class_rows(&matrix, run);

        qsort(verdicts, (size_t)count, sizeof *verdicts, most_confident_first);
        summary =
            json_pack("{sI sI so so so so so}", "samples", (json_int_t)count, "wrong", wrong,
                      "classes", classes, "cells", cell_numbers(&matrix), "mistakes",
                      mistake_rows(run, verdicts, count), "curve", even_thresholds(verdicts, count),
                      "thresholds", round_thresholds(verdicts, count));
    }
    free(matrix.cells);
    free(matrix.tallies);
    return summary;
}

json_t *summarize_held_out(const rn_run_info *run, const rn_held_out *answers)
{
    verdict *verdicts = calloc((size_t)run->samples[RN_TRAIN], sizeof *verdicts);
    int64_t count = 0;

    for (int64_t i = 0; verdicts && i < run->samples[RN_TRAIN]; i++)
        if (answers[i].predicted >= 0 && answers[i].predicted < run->classes)
            verdicts[count++] = (verdict){i, run->labels[RN_TRAIN][i], answers[i].predicted,
                                          fmax(answers[i].score, 0)};
    json_t *summary = count ? summarize(run, verdicts, count) : NULL;

    free(verdicts);
    return summary;
}
