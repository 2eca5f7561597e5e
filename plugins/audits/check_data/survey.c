/* Decodes every frame of every sample, since training may ask for any of them. */
#include "check_data.h"

#include <math.h>
#include <string.h>

/* Of one sample. */
typedef struct tally {
    uint64_t sums[RN_MAX_CHANNELS], squares[RN_MAX_CHANNELS];
    int thumbnail[THUMBNAIL_AREA];
} tally;

/* Of one worker's samples. */
typedef struct totals {
    double sums[RN_MAX_CHANNELS], squares[RN_MAX_CHANNELS];
    int64_t measured;
} totals;

typedef struct census {
    const audit *audit;
    totals *by_worker;
} census;

static void add_values(const rn_pixels *frame, tally *tally)
{
    const int64_t channels = frame->channels, count = value_count(frame);

    for (int64_t c = 0; c < channels; c++) {
        uint64_t sum = 0, squares = 0;

        for (int64_t i = c; i < count; i += channels) {
            sum += frame->data[i];
            squares += (uint64_t)frame->data[i] * frame->data[i];
        }
        tally->sums[c] += sum;
        tally->squares[c] += squares;
    }
}

static rn_status read_frames(const audit *audit, rn_worker *worker, sample *sample, tally *tally)
{
    rn_pixels frame;
    int moment = 0;

    RN_TRY(audit->host->open(worker, sample->split, sample->index, &sample->length));
    for (int64_t i = 0; i < sample->length.frames; i++) {
        RN_TRY(audit->host->frame(worker, i, &frame));
        sample->height = frame.height;
        sample->width = frame.width;
        sample->digest = XXH3_128bits_withSeed(frame.data, (size_t)value_count(&frame),
                                               sample->digest.low64 + (uint64_t)frame.width);
        if (sample->split == audit->first_split)
            add_values(&frame, tally);
        for (; moment < moment_count(audit) && frame_at_moment(audit, sample, moment) == i;
             moment++)
            RN_TRY(add_to_thumbnail(audit, worker, &frame, tally->thumbnail));
    }
    sample->notice = worker->notice;
    return RN_OK;
}

/* Each sample weighs the same in the mean, as it does once it is resized for the model. */
static void settle(const audit *audit, sample *sample, const tally *tally, totals *totals)
{
    const double count = (double)(sample->length.frames * sample->height * sample->width);

    for (int i = 0; i < THUMBNAIL_AREA; i++)
        sample->thumbnail[i] = (uint8_t)(tally->thumbnail[i] / moment_count(audit));
    sign(audit, sample);
    totals->measured += sample->split == audit->first_split;
    for (int64_t c = 0; c < audit->data->channels; c++) {
        totals->sums[c] += (double)tally->sums[c] / count;
        totals->squares[c] += (double)tally->squares[c] / count;
    }
}

static rn_status examine(rn_worker *worker, size_t position, void *context)
{
    const census *census = context;
    const audit *audit = census->audit;
    sample *sample = &audit->samples[position];
    tally tally = {0};

    if (read_frames(audit, worker, sample, &tally) == RN_OK)
        settle(audit, sample, &tally, &census->by_worker[worker->number]);
    else if (!(sample->fault = strdup(audit->host->reason())))
        return rn_fail(audit, "out of memory");
    return RN_OK;
}

rn_status survey(audit *self)
{
    census census = {self, NEW(self, self->data->workers, totals)};

    if (!census.by_worker)
        return rn_fail(self, "out of memory");
    const totals *const end = census.by_worker + self->data->workers;

    choose_planes(self);
    RN_TRY(self->host->in_parallel(self->data, "Reading", examine, sample_count(self), &census));
    for (const totals *part = census.by_worker; part < end; part++)
        self->measured += part->measured;
    for (int64_t c = 0; c < self->data->channels && self->measured; c++) {
        double square = 0;

        for (const totals *part = census.by_worker; part < end; part++) {
            self->mean[c] += part->sums[c] / (double)self->measured;
            square += part->squares[c] / (double)self->measured;
        }
        self->std[c] = sqrt(fmax(0, square - self->mean[c] * self->mean[c]));
    }
    return RN_OK;
}
