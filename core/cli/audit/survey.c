/* Decodes every frame of every sample, since training may ask for any of them. */
#include "core/cli/audit/audit.h"

#include "core/data/colour.h"
#include "core/data/sampling.h"

#include <math.h>

typedef struct tally {
    uint64_t sums[MAX_INPUT_CHANNELS], squares[MAX_INPUT_CHANNELS];
    int thumbnail[THUMBNAIL_AREA];
} tally;

static void add_values(const rn_pixels *frame, tally *tally)
{
    const int64_t channels = frame->channels, count = frame_bytes(frame);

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

static rn_status read_frames(worker *worker, sample *sample, clip *clip, tally *tally)
{
    const audit *audit = worker->audit;
    const data_settings *settings = &audit->config.data;
    rn_pixels frame;
    int moment = 0;

    if (!settings->frames && clip->frames != 1)
        return fail("the model takes single pictures, not clips");
    sample->length =
        (clip_length){clip->frames, clip->times ? clip->times[clip->frames] : 0,
                      settings->frames &&
                          is_too_short(settings, clip, settings->frames, settings->frame_interval)};
    for (int64_t i = 0; i < clip->frames; i++) {
        pool_free(&worker->scratch);
        TRY(clip_frame(clip, i, &frame));
        TRY(convert_channels(&worker->scratch, &frame, audit->channels));
        sample->height = frame.height;
        sample->width = frame.width;
        sample->digest = XXH3_128bits_withSeed(frame.data, (size_t)frame_bytes(&frame),
                                               sample->digest.low64 + (uint64_t)frame.width);
        if (sample->split == audit->first_split)
            add_values(&frame, tally);
        for (; moment < moment_count(audit) && frame_at_moment(audit, sample, moment) == i;
             moment++)
            TRY(add_to_thumbnail(&worker->scratch, &frame, tally->thumbnail));
    }
    return RN_OK;
}

/* Each sample weighs the same in the mean, as it does once it is resized for the model. */
static void settle(worker *worker, sample *sample, const tally *tally)
{
    const audit *audit = worker->audit;
    const double count = (double)(sample->length.frames * sample->height * sample->width);

    sample->notice = worker->canvas.sample.notice;
    for (int i = 0; i < THUMBNAIL_AREA; i++)
        sample->thumbnail[i] = (uint8_t)(tally->thumbnail[i] / moment_count(audit));
    sign(sample);
    worker->measured += sample->split == audit->first_split;
    for (int64_t c = 0; c < audit->channels; c++) {
        worker->sums[c] += (double)tally->sums[c] / count;
        worker->squares[c] += (double)tally->squares[c] / count;
    }
}

static rn_status examine(worker *worker, size_t position, void *unused)
{
    sample *sample = &worker->audit->samples.items[position];
    tally tally = {0};
    clip clip;
    rn_status status = dataset_open_clip(&worker->audit->splits[sample->split], sample->index,
                                         &worker->canvas, &clip);

    (void)unused;
    if (status == RN_OK)
        status = read_frames(worker, sample, &clip, &tally);
    if (status == RN_OK)
        settle(worker, sample, &tally);
    else
        sample->fault = strdup(reason());
    clip_close(&clip);
    NEED(status == RN_OK || sample->fault);
    return RN_OK;
}

rn_status survey(audit *self)
{
    crew crew;

    prepare_signatures();
    TRY(in_parallel(self, "Reading", examine, self->samples.count, NULL, &crew));
    EACH(worker, crew)
        self->measured += worker->measured;
    for (int64_t c = 0; c < self->channels && self->measured; c++) {
        double square = 0;

        EACH(worker, crew) {
            self->mean[c] += worker->sums[c] / (double)self->measured;
            square += worker->squares[c] / (double)self->measured;
        }
        self->std[c] = sqrt(fmax(0, square - self->mean[c] * self->mean[c]));
    }
    return RN_OK;
}
