/* data.fit_shape: an input that is as wide or as tall as most of the training pictures.
 * data.fit_size: one that is as large as they are, too. */
#include "../vision.h"

#include "../decode/survey.h"

#include <inttypes.h>
#include <math.h>
#include <xxhash.h>

/* The ratios on offer are the powers of 4:3, so that a few more pictures seldom change the choice.
 * Cameras' own 4:3 and 16:9 are two of them. A rung is the power, and is negative if it is tall. */
static const double RUNG = 4.0 / 3;
enum { TOP_RUNG = 4, MOST_PICTURES = 512, MOST_CLIPS = 64 };

typedef struct tally {
    int64_t counts[2 * TOP_RUNG + 1], total;
    double log_areas; /* their sum */
} tally;

static void count_outline(tally *self, outline sides)
{
    const long rung = lround(log((double)sides.width / (double)sides.height) / log(RUNG));

    self->log_areas += log((double)(sides.height * sides.width));
    self->counts[TOP_RUNG + MAX(-TOP_RUNG, MIN(TOP_RUNG, rung))]++;
    self->total++;
}

/* Samples are picked by their names, so that a set that has grown shows mostly the same ones. */
static tally survey(const dataset *data)
{
    const uint64_t most = data->readers->settings->frames ? MOST_CLIPS : MOST_PICTURES;
    const size_t shared = data->set_reader ? 0 : shared_folder_length(data);
    uint64_t stride = 1, looks = 0;
    tally found = {0};

    if (data->set_reader) {
        count_outline(&found, (outline){data->set.height, data->set.width});
        return found;
    }
    while (data->records.count / stride > most)
        stride *= 2;
    EACH(record, data->records) {
        const char *name = record->file + shared;
        const uint64_t start = record->excerpt ? (uint64_t)record->position : 0;

        if (XXH3_64bits_withSeed(name, strlen(name), start) % stride != 0 || looks++ >= 2 * most)
            continue;
        const outline sides = peek_at_outline(data, record);

        if (sides.height > 0)
            count_outline(&found, sides);
    }
    return found;
}

static int rung_at(const tally *self, int64_t rank)
{
    int rung = -TOP_RUNG;

    while (rung < TOP_RUNG && (rank -= self->counts[TOP_RUNG + rung]) >= 0)
        rung++;
    return rung;
}

/* The median; but a square if a quarter of the pictures are wide and another quarter tall. */
static int typical_rung(const tally *self)
{
    const int64_t quarter = (self->total - 1) / 4;

    if (!self->total || rung_at(self, quarter) * rung_at(self, self->total - 1 - quarter) < 0)
        return 0;
    return rung_at(self, self->total / 2);
}

/* The side of a square with the pictures' geometric mean area, within the limits. */
static int64_t typical_side(const tally *self, rn_ints limits)
{
    const int64_t side =
        self->total ? llround(exp(self->log_areas / (double)self->total / 2)) : INT64_MAX;

    return MAX(limits.items[0], MIN(limits.items[1], side));
}

static rn_sample_shape shape_at(const preprocessing *plain, int rung)
{
    const double side = sqrt((double)(plain->height * plain->width)),
                 stretch = pow(RUNG, rung / 2.0);
    const int64_t step = plain->settings->size_step;

    return (rn_sample_shape){.height = step * MAX(1, llround(side / stretch / (double)step)),
                             .width = step * MAX(1, llround(side * stretch / (double)step))};
}

/* Under the keys that the model was made with, this is the very shape that it records. */
static rn_sample_shape shape_like(const preprocessing *plain, int64_t height, int64_t width)
{
    rn_sample_shape best = {.height = plain->height, .width = plain->width};
    double least = INFINITY;

    for (int rung = -TOP_RUNG; rung <= TOP_RUNG; rung++) {
        const rn_sample_shape shape = shape_at(plain, rung);
        const double gap =
            fabs(log((double)shape.width * (double)height / (double)shape.height / (double)width));

        if (gap < least) {
            least = gap;
            best = shape;
        }
    }
    return best;
}

void fit_shape(vision *self, const rn_source_job *job)
{
    const json_t *recorded = json_object_get(job->stored.preprocessing, "size");
    const int64_t height = json_integer_value(json_array_get(recorded, 0));
    const int64_t width = json_integer_value(json_array_get(recorded, 1));
    const rn_ints limits = self->settings.fit_size;
    const bool fits_size = limits.count && !self->settings.size.count;
    preprocessing *settled = &self->preprocessing;
    rn_sample_shape shape = {.height = settled->height, .width = settled->width};

    if (height > 0 && width > 0) {
        if (fits_size)
            shape = (rn_sample_shape){.height = height, .width = width};
        else if (height != settled->height || width != settled->width)
            shape = shape_like(settled, height, width);
    } else if (job->kind != RN_JOB_TEST && self->splits[RN_TRAIN].path) {
        const tally found = survey(&self->splits[RN_TRAIN]);
        const int rung = typical_rung(&found);

        if (fits_size)
            settled->height = settled->width = typical_side(&found, limits);
        else if (limits.count)
            tell(&self->listener, RN_INFO, "data.fit_size is not needed, as data.size is set");
        shape = shape_at(settled, rung);
        tell(&self->listener, RN_INFO,
             "the pictures are %s, so the input is %" PRId64 " high and %" PRId64
             " wide (data.fit_shape%s)",
             rung > 0   ? "mostly wide"
             : rung < 0 ? "mostly tall"
                        : "near square or of mixed shapes",
             shape.height, shape.width, fits_size ? ", data.fit_size" : "");
    }
    settled->height = shape.height;
    settled->width = shape.width;
}
