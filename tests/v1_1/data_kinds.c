/* A data set, a sampler and an augmentation of ABI 1.1 that have every callback. */
#include "plugins.h"

#include <runner/augment.h>
#include <runner/dataset.h>
#include <runner/sampler.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* ---- The data set: the files COLOUR/N.png of a folder, a colour at a time in turn ---- */

enum { COLOURS = 3, PATH_SIZE = 4096 };

static const char *const colours[COLOURS] = {"blue", "green", "red"};

typedef struct {
    int32_t task;
} swatches;

static const rn_option swatches_options[] = {
    RN_CHOICE(swatches, task, "labels", "What a sample has.", .choices = "labels, tags, numbers"),
    RN_OPTIONS_END,
};

static FILE *open_sample(const rn_dataset *set, int64_t sample)
{
    char path[PATH_SIZE];

    snprintf(path, sizeof path, "%s/%s/%d.png", set->path, colours[sample % COLOURS],
             (int)(sample / COLOURS));
    return fopen(path, "rb");
}

static rn_status add_sample(const swatches *self, rn_dataset *set, int64_t sample)
{
    const int64_t colour = sample % COLOURS, row = sample / COLOURS;
    const double numbers[COLOURS] = {(double)colour, (double)row, 10.5 * (double)sample};
    char name[32], group[32];
    rn_dataset_entry entry = {.size = sizeof entry, .name = name, .group = group};

    snprintf(name, sizeof name, "swatch%d.png", (int)sample);
    snprintf(group, sizeof group, "row%d", (int)row);
    if (self->task == RN_SINGLE_LABEL)
        entry.label = colours[colour];
    else if (self->task == RN_MULTI_LABEL)
        entry.tags = colours + colour, entry.count = colour == 0 ? 2 : 1;
    else
        entry.numbers = numbers, entry.columns = colours, entry.count = COLOURS;
    return set->add(set, &entry);
}

static rn_status open_set(rn_instance *dataset, rn_dataset *set)
{
    int64_t *count = set->handle = calloc(1, sizeof *count);

    EXPECT(dataset, set->size >= sizeof *set && count);
    for (FILE *file; (file = open_sample(set, *count)); ++*count) {
        fclose(file);
        RN_TRY(add_sample(rn_state(dataset), set, *count));
    }
    return RN_OK;
}

static rn_status read_sample(rn_instance *dataset, const rn_dataset *set, int64_t sample,
                             rn_dataset_bytes *bytes)
{
    uint8_t content[1024], *room;

    EXPECT(dataset, bytes->size >= sizeof *bytes && sample < *(const int64_t *)set->handle);
    FILE *file = open_sample(set, sample);

    EXPECT(dataset, file);
    const size_t size = fread(content, 1, sizeof content, file);

    fclose(file);
    RN_TRY(bytes->make(bytes, size, &room));
    memcpy(room, content, size);
    return RN_OK;
}

static void close_set(rn_instance *dataset, rn_dataset *set)
{
    (void)dataset;
    free(set->handle);
}

RN_DATASET(swatches, sizeof(swatches), .summary = "Numbered pictures of three colours.",
           .options = swatches_options, .open = open_set, .read = read_sample, .close = close_set);

/* ---- The sampler ---- */

static int64_t length(rn_instance *sampler)
{
    return sampler->run->samples[RN_TRAIN] * 2 / 3;
}

static int64_t sample_at(rn_instance *sampler, int64_t epoch, int64_t position)
{
    return rn_shuffled(rn_random_for(sampler->run->seed, sampler->name, epoch, 0), position,
                       sampler->run->samples[RN_TRAIN]);
}

RN_SAMPLER(two_thirds, 0, .summary = "Leave a third of the samples out of each epoch.",
           .length = length, .sample_at = sample_at, .tasks = RN_ANY_TASK);

/* ---- The augmentation ---- */

static rn_status apply(rn_instance *augment, const rn_augment_call *call)
{
    const rn_pixels pixels = call->pixels;
    const int64_t row = pixels.width * pixels.channels, rows = pixels.frames * pixels.height;
    const int64_t by = (rn_below(call->random, rows) + call->epoch + call->sample) % rows;

    EXPECT(augment, call->size >= sizeof *call);
    memcpy(call->scratch, pixels.data, (size_t)(rows * row));
    for (int64_t y = 0; y < rows; y++)
        memcpy(pixels.data + y * row, call->scratch + (y + by) % rows * row, (size_t)row);
    return RN_OK;
}

RN_AUGMENT(roll, 0, .summary = "Roll the rows by a random number.", .apply = apply);
