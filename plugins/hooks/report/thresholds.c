#include "thresholds.h"

enum { CURVE_POINTS = 100 };

/* A walk down the verdicts, as the threshold falls. */
typedef struct walk {
    const verdict *sorted;
    json_int_t count, kept, correct;
} walk;

static json_t *row_at(walk *self, double threshold)
{
    for (; self->kept < self->count && self->sorted[self->kept].confidence >= threshold;
         self->kept++)
        self->correct += self->sorted[self->kept].label == self->sorted[self->kept].predicted;
    return json_pack("[fII]", threshold, self->kept, self->correct);
}

json_t *even_thresholds(const verdict *sorted, int64_t count)
{
    walk walk = {.sorted = sorted, .count = count};
    json_t *rows = json_array();

    for (int64_t point = 1; point <= CURVE_POINTS; point++) {
        const int64_t wanted = (count * point + CURVE_POINTS - 1) / CURVE_POINTS;

        if (wanted > walk.kept) /* a tie may have brought more along */
            json_array_append_new(rows, row_at(&walk, sorted[wanted - 1].confidence));
    }
    return rows;
}

json_t *round_thresholds(const verdict *sorted, int64_t count)
{
    static const double thresholds[] = {0.99, 0.95, 0.9, 0.8, 0.7, 0.5, 0.3, 0};
    walk walk = {.sorted = sorted, .count = count};
    json_t *rows = json_array();

    for (size_t i = 0; i < sizeof thresholds / sizeof thresholds[0]; i++)
        json_array_append_new(rows, row_at(&walk, thresholds[i]));
    return rows;
}
