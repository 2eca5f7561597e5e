#include "features.h"

#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum { VISIT_BATCH = 32, MOST_IN_MEMORY = 1 << 30, SECONDS_BETWEEN_LINES = 10 };

/* ---- The head ---- */

/* NOLINTNEXTLINE(misc-no-recursion): it ends at MAX_PARTS. */
static void add_parts(rn_hook *hook, head *self, int64_t position, int depth)
{
    const rn_layer_info *layer = rn_layer_at(hook, position);

    if (strcmp(layer->type, "concat") == 0 && depth < MAX_PARTS)
        for (int64_t i = 0; i < layer->input_count; i++)
            add_parts(hook, self, layer->inputs[i], depth + 1);
    else
        self->part_widths[self->part_count < MAX_PARTS ? self->part_count++ : MAX_PARTS - 1] +=
            rn_elements(&layer->output);
}

rn_status find_head(rn_hook *hook, head *found)
{
    int64_t count = 0;

    while (rn_layer_at(hook, count))
        count++;
    const rn_layer_info *last = rn_layer_at(hook, count - 1);
    const char *ends =
        strcmp(last->type, "bounded") == 0 && last->inputs[0] >= 0 ? last->name : NULL;

    if (ends)
        last = rn_layer_at(hook, last->inputs[0]);
    if (strcmp(last->type, "linear") != 0 || last->inputs[0] < 0)
        return rn_refuse(hook, "the model must end with a linear layer that reads other layers");
    *found = (head){.name = last->name,
                    .ends = ends,
                    .input = last->inputs[0],
                    .width = rn_elements(&rn_layer_at(hook, last->inputs[0])->output)};
    add_parts(hook, found, found->input, 0);
    return RN_OK;
}

/* ---- Their memory ---- */

static size_t bytes_of(const features *self)
{
    return (size_t)(self->rows * self->width) * sizeof(float);
}

/* Many features lie in a nameless file in the run folder, for the system to page. */
static rn_status make_room(rn_hook *hook, features *self)
{
    const bool is_large = bytes_of(self) > MOST_IN_MEMORY;
    const int file = is_large ? open(hook->run->dir, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600) : -1;
    const bool has_file = file >= 0 && posix_fallocate(file, 0, (off_t)bytes_of(self)) == 0;
    void *room = mmap(NULL, bytes_of(self), PROT_READ | PROT_WRITE,
                      has_file ? MAP_SHARED : MAP_PRIVATE | MAP_ANONYMOUS, has_file ? file : -1, 0);

    if (file >= 0)
        close(file);
    NEED(hook, room != MAP_FAILED);
    self->values = room;
    NEED(hook, (self->originals = calloc((size_t)self->rows, sizeof *self->originals)) &&
                   (self->sketches = calloc((size_t)self->rows, sizeof *self->sketches)));
    return RN_OK;
}

void free_features(features *self)
{
    extractor_close(&self->extractor);
    if (self->values)
        munmap(self->values, bytes_of(self));
    free(self->originals);
    free(self->sketches);
    *self = (features){0};
}

/* ---- Gathering ---- */

static double seconds_now(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static void show_progress(rn_hook *hook, features *self, const rn_step *step)
{
    const bool has_terminal = hook->run->columns > 0;

    if (!has_terminal && seconds_now() < self->told_at + SECONDS_BETWEEN_LINES)
        return;
    self->told_at = seconds_now();
    rn_log(
        hook, has_terminal ? RN_PROGRESS : RN_INFO, "features: %" PRId64 " of %" PRId64 " samples",
        step->index + 1 < step->batches ? (step->index + 1) * VISIT_BATCH : self->rows, self->rows);
}

/* Until all are in, `originals` counts each sample's visits. */
static rn_status take_batch(rn_hook *hook, const rn_step *step)
{
    features *self = rn_state(hook);

    for (int64_t i = 0; i < step->count; i++) {
        const int64_t sample = step->samples[i];

        if (self->folds && self->folds[sample] != self->only_fold)
            continue;
        RN_TRY(extract(hook, &self->extractor, step->batch, i, row_of(self, sample)));
        draw_sketch(step->batch, i, self->sketches[sample]);
        self->originals[sample] = 1;
    }
    show_progress(hook, self, step);
    return RN_OK;
}

static rn_status check_finite(rn_hook *hook, const features *self)
{
    for (int64_t i = 0; i < self->rows * self->width; i++)
        if (!isfinite(self->values[i]))
            return rn_fail(
                hook,
                "the features of %s are not finite; look at data.mean, data.std and the weights",
                rn_sample_path(hook, RN_TRAIN, i / self->width));
    return RN_OK;
}

rn_status gather_features(rn_hook *hook, const head *head, bool caches, const int8_t *folds,
                          int only_fold)
{
    features *self = rn_state(hook);
    int32_t finished;

    free_features(self);
    *self = (features){.rows = hook->run->samples[RN_TRAIN],
                       .width = head->width,
                       .folds = folds,
                       .only_fold = only_fold,
                       .told_at = seconds_now()};
    RN_TRY(make_room(hook, self));
    RN_TRY(extractor_open(hook, &self->extractor, head->input, caches));
    RN_TRY(rn_visit(hook, RN_TRAIN, VISIT_BATCH, take_batch, &finished));
    RN_TRY(extractor_finish(hook, &self->extractor));
    if (!(self->is_complete = finished))
        return RN_OK;
    const rn_tensor shares[] = {rn_vector(self->values, RN_F32, self->rows * self->width),
                                rn_vector(self->originals, RN_I64, self->rows),
                                rn_vector(self->sketches, RN_F32, self->rows * SKETCH_AREA),
                                rn_vector(&self->extractor.computed, RN_I64, 1)};

    for (size_t i = 0; i < sizeof shares / sizeof *shares; i++)
        RN_TRY(rn_sum_over(hook, "data", &shares[i]));
    RN_TRY(check_finite(hook, self));
    NEED(hook, find_originals(hook->run, self));
    return RN_OK;
}
