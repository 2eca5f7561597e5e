/* Which samples are copies of others: exact ones, and pictures that were saved again or resized. A
 * copy in another fold than its original would make cross-validation look better than it is. */
#include "features.h"

#include <stdlib.h>

/* A near copy is sought among so many neighbours, in each of two orders. */
enum { NEIGHBOURS = 32, ORDERS = 2 };

/* The most by which near copies differ: in the edges of their sketches, as a part of all the edges
 * there; and in their features, as a part of the usual squared distance between two samples. */
static const double EDGE_TOLERANCE = 0.002, FEATURE_TOLERANCE = 0.25;

/* The mean of a part of the picture, over all its channels. */
static float mean_of_cell(const rn_tensor *batch, int64_t sample, int row, int column)
{
    const int64_t channels = batch->shape[1], height = batch->shape[2], width = batch->shape[3];
    const int64_t top = row * height / SKETCH_SIDE, left = column * width / SKETCH_SIDE;
    const int64_t *strides = batch->strides;
    float sum = 0, count = 0;

    for (int64_t y = top; y * SKETCH_SIDE < (row + 1) * height; y++)
        for (int64_t x = left; x * SKETCH_SIDE < (column + 1) * width; x++)
            for (int64_t c = 0; c < channels; c++) {
                const int64_t at =
                    sample * strides[0] + c * strides[1] + y * strides[2] + x * strides[3];

                sum += batch->dtype == RN_U8 ? (float)((const uint8_t *)batch->data)[at]
                                             : ((const float *)batch->data)[at];
                count++;
            }
    return sum / count;
}

void draw_sketch(const rn_tensor *batch, int64_t sample, sketch made)
{
    for (int i = 0; batch->rank == 4 && i < SKETCH_AREA; i++)
        made[i] = mean_of_cell(batch, sample, i / SKETCH_SIDE, i % SKETCH_SIDE);
}

bool have_one_answer(const rn_run_info *run, int64_t sample, int64_t other)
{
    const float *targets = run->targets[RN_TRAIN];

    for (int64_t c = 0; targets && c < run->classes; c++)
        if (targets[sample * run->classes + c] != targets[other * run->classes + c])
            return false;
    return run->labels[RN_TRAIN][sample] == run->labels[RN_TRAIN][other];
}

typedef struct entry {
    XXH128_hash_t kind;
    double place;
    int64_t sample;
} entry;

static int by_kind_and_place(const void *a, const void *b)
{
    const entry *one = a, *other = b;
    const int order = XXH128_cmp(&one->kind, &other->kind);

    if (order || one->place != other->place)
        return order ? order : one->place < other->place ? -1 : 1;
    return one->sample < other->sample ? -1 : 1;
}

static void find_exact_copies(features *self, entry *all)
{
    int64_t count = 0;

    for (int64_t sample = 0; sample < self->rows; sample++) {
        if (self->originals[sample])
            all[count++] = (entry){
                XXH3_128bits(row_of(self, sample), (size_t)self->width * sizeof(float)), 0, sample};
        self->originals[sample] = ABSENT;
    }
    qsort(all, (size_t)count, sizeof *all, by_kind_and_place);
    for (int64_t i = 0, first = 0; i < count; i++) {
        first = XXH128_isEqual(all[i].kind, all[first].kind) ? first : i;
        self->originals[all[i].sample] = all[first].sample;
    }
}

static bool share_edges(const sketch one, const sketch other)
{
    double both = 0, difference = 0;

    for (int i = SKETCH_SIDE; i < SKETCH_AREA; i++)
        for (int step = 1; i % SKETCH_SIDE && step <= SKETCH_SIDE; step += SKETCH_SIDE - 1) {
            const double a = one[i] - one[i - step], b = other[i] - other[i - step];

            both += a * a + b * b;
            difference += (a - b) * (a - b);
        }
    return difference < EDGE_TOLERANCE * both;
}

static double squared_distance(const features *self, int64_t sample, int64_t other)
{
    const float *a = row_of(self, sample), *b = row_of(self, other);
    double sum = 0;

    for (int64_t i = 0; i < self->width; i++)
        sum += (a[i] - b[i]) * (a[i] - b[i]);
    return sum;
}

/* By answer, and then by how much brighter one half is than the other, which a copy keeps. */
static int64_t line_up(const rn_run_info *run, const features *self, int order, entry *all)
{
    const float *targets = run->targets[RN_TRAIN];
    int64_t count = 0;

    for (int64_t sample = 0; sample < self->rows; sample++) {
        entry one = {{(uint64_t)run->labels[RN_TRAIN][sample], 0}, 0, sample};

        if (self->originals[sample] != sample)
            continue;
        if (targets)
            one.kind =
                XXH3_128bits(targets + sample * run->classes, (size_t)run->classes * sizeof(float));
        for (int i = 0; i < SKETCH_AREA; i++)
            one.place +=
                ((order ? i / SKETCH_SIDE : i % SKETCH_SIDE) < SKETCH_SIDE / 2 ? 1.0 : -1.0) *
                self->sketches[sample][i];
        all[count++] = one;
    }
    qsort(all, (size_t)count, sizeof *all, by_kind_and_place);
    return count;
}

/* Pictures from a fixed camera may nearly all look alike, and yet be no copies. So a picture that
 * resembles half of its neighbours has none. */
static void claim_near_copies(features *self, const entry *alike, int64_t count, double reach)
{
    for (int64_t i = 0; i < count; i++) {
        const int64_t sample = alike[i].sample;
        int64_t near[2 * NEIGHBOURS], found = 0, seen = 0;

        for (int64_t j = i > NEIGHBOURS ? i - NEIGHBOURS : 0; j <= i + NEIGHBOURS && j < count;
             j++) {
            const int64_t other = alike[j].sample;

            seen += j != i;
            if (j != i && share_edges(self->sketches[sample], self->sketches[other]) &&
                squared_distance(self, sample, other) < reach)
                near[found++] = other;
        }
        for (int64_t k = 0; 2 * found < seen && k < found; k++)
            if (near[k] < self->originals[sample])
                self->originals[sample] = near[k];
    }
}

static void find_near_copies(const rn_run_info *run, features *self, int order, entry *all)
{
    const int64_t count = line_up(run, self, order, all);
    double usual = 0;

    for (int64_t i = 0; i < count; i++)
        usual += squared_distance(self, all[i].sample, all[(i + count / 3 + 1) % count].sample);
    for (int64_t first = 0, end = 0; first < count; first = end) {
        while (end < count && XXH128_isEqual(all[end].kind, all[first].kind))
            end++;
        claim_near_copies(self, all + first, end - first,
                          FEATURE_TOLERANCE * usual / (double)count);
    }
    for (int64_t sample = 0; sample < self->rows; sample++) /* a copy of a copy */
        if (self->originals[sample] != ABSENT)
            self->originals[sample] = self->originals[self->originals[sample]];
}

bool find_originals(const rn_run_info *run, features *self)
{
    entry *all = malloc((size_t)self->rows * sizeof *all);

    if (!all)
        return false;
    find_exact_copies(self, all);
    for (int order = 0; order < ORDERS; order++)
        find_near_copies(run, self, order, all);
    free(all);
    return true;
}
