/* Spherical k-means, within each class, so that a rare one has a centre too. */
#include "centres.h"

#include <cblas.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { SAMPLES_PER_CENTRE = 12, USUAL_MOST = 512, PASSES = 8, LEAST_MEMBERS = 3 };

int64_t most_centres(int64_t classes)
{
    return USUAL_MOST + classes;
}

void make_unit(float *vector, int64_t width)
{
    cblas_sscal((blasint)width, 1 / (cblas_snrm2((blasint)width, vector, 1) + 1e-20f), vector, 1);
}

float similarity_to(const centres *self, const float *unit, int64_t *nearest)
{
    float best = -1;

    *nearest = 0;
    for (int64_t i = 0; i < self->count; i++) {
        const float cosine =
            cblas_sdot((blasint)self->width, self->values + i * self->width, 1, unit, 1);

        if (cosine > best) {
            best = cosine;
            *nearest = i;
        }
    }
    return best;
}

/* One class's samples. */
typedef struct crowd {
    const features *features;
    const int64_t *samples;
    int64_t count;
} crowd;

/* A centre of one or two samples would give their features away, so those join their neighbours. */
static void move_centres(centres *self, crowd crowd, float *sums)
{
    const int64_t width = self->width,
                  least = crowd.count < LEAST_MEMBERS ? crowd.count : LEAST_MEMBERS;
    int64_t members[USUAL_MOST] = {0}, kept = 0, nearest;

    memset(sums, 0, (size_t)(self->count * width) * sizeof *sums);
    for (int64_t i = 0; i < crowd.count; i++) {
        const float *unit = row_of(crowd.features, crowd.samples[i]);

        similarity_to(self, unit, &nearest);
        cblas_saxpy((blasint)width, 1, unit, 1, sums + nearest * width, 1);
        members[nearest]++;
    }
    for (int64_t i = 0; i < self->count; i++)
        if (members[i] >= least)
            make_unit(memcpy(self->values + kept++ * width, sums + i * width,
                             (size_t)width * sizeof *sums),
                      width);
    self->count = kept;
}

static void add_centres(centres *all, crowd crowd, int64_t samples, float *sums)
{
    const int64_t wanted = crowd.count / SAMPLES_PER_CENTRE,
                  share = USUAL_MOST * crowd.count / samples;
    centres own = {all->values + all->count * all->width,
                   (int64_t)fmax(1, fmin((double)wanted, (double)share)), all->width};

    if (crowd.count < 2)
        return;
    for (int64_t i = 0; i < own.count; i++)
        memcpy(own.values + i * own.width,
               row_of(crowd.features, crowd.samples[i * crowd.count / own.count]),
               (size_t)own.width * sizeof(float));
    for (int pass = 0; pass < PASSES; pass++)
        move_centres(&own, crowd, sums);
    all->count += own.count;
}

bool find_centres(const lesson *lesson, int left_out, centres *found)
{
    int64_t *by_class = calloc((size_t)lesson->samples, sizeof *by_class);
    int64_t *ends = calloc((size_t)lesson->classes, sizeof *ends);
    float *sums = malloc((size_t)found->width * USUAL_MOST * sizeof *sums);
    const bool has_memory = by_class && ends && sums;

    found->count = 0;
    for (int64_t c = 1; has_memory && c < lesson->classes; c++)
        ends[c] = ends[c - 1] + lesson->class_counts[c - 1];
    for (int64_t sample = 0; has_memory && sample < lesson->samples; sample++)
        if (counts(lesson, sample) && lesson->folds[sample] != left_out)
            by_class[ends[lesson->labels[sample]]++] = sample;
    for (int64_t c = 0, start = 0; has_memory && c < lesson->classes;
         start += lesson->class_counts[c++])
        add_centres(found, (crowd){lesson->features, by_class + start, ends[c] - start},
                    lesson->samples, sums);
    free(by_class);
    free(ends);
    free(sums);
    return has_memory;
}
