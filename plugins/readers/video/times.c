/* When each frame appears. */
#include "video.h"

enum { USUAL_RATE = 25, RESTART_SECONDS = 1 };

static int by_value(const void *a, const void *b)
{
    return FFDIFFSIGN(*(const int64_t *)a, *(const int64_t *)b);
}

/* The frames take their packets' presentation times in rising order, or failing those, their
 * decoding times in the order of the file. */
static void gather_stamps(const video *self, int64_t *stamps)
{
    bool is_stamped = has_presentation_times(self);

    for (int i = 0; i < self->frame_count; i++)
        is_stamped &= self->entries[self->frames[i].packet].pts != AV_NOPTS_VALUE;
    for (int i = 0; i < self->frame_count; i++)
        stamps[i] = is_stamped ? self->entries[self->frames[i].packet].pts : self->frames[i].packet;
    qsort(stamps, (size_t)self->frame_count, sizeof *stamps, by_value);
    for (int i = 0; !is_stamped && i < self->frame_count; i++)
        stamps[i] = self->entries[stamps[i]].dts;
}

/* NAN if there is none, or if it is a negative time that wrapped round, as after cutting an Ogg. */
static double seconds_of(const video *self, int64_t stamp)
{
    const double seconds = (double)stamp * av_q2d(self->stream->time_base), absurd = 1e12;

    return stamp != AV_NOPTS_VALUE && seconds < absurd ? seconds : NAN;
}

static double stated_step(const video *self)
{
    const AVRational rate = self->stream->avg_frame_rate;

    return rate.num > 0 && rate.den > 0 ? 1 / av_q2d(rate) : 1.0 / USUAL_RATE;
}

/* Frames without a time, or a little out of order, are spread between their neighbours. Where
 * times start again, as in recordings that were joined, the frames go on at the same rate. */
static void spread_times(video *self, const int64_t *stamps)
{
    double step = stated_step(self), known_time = INFINITY;

    self->times[0] = 0;
    for (int i = 0, known = 0; i < self->frame_count; i++) {
        const double time = seconds_of(self, stamps[i]);

        if (time > known_time) {
            step = (time - known_time) / (i - known);
            for (int at = known + 1; at <= i; at++)
                self->times[at] = self->times[at - 1] + step;
        }
        if (time > known_time || time < known_time - RESTART_SECONDS) {
            known = i;
            known_time = time;
        }
        self->times[i + 1] = self->times[i] + step;
    }
    if (self->last_duration > 0)
        self->times[self->frame_count] = self->times[self->frame_count - 1] + self->last_duration;
}

rn_status set_times(video *self)
{
    NEED(self, self->times = av_malloc_array((size_t)self->frame_count + 1, sizeof(double)));
    int64_t *stamps = av_malloc_array((size_t)self->frame_count, sizeof *stamps);

    NEED(self, stamps);
    gather_stamps(self, stamps);
    spread_times(self, stamps);
    av_free(stamps);
    return RN_OK;
}

frame_clock start_clock(const video *self)
{
    return (frame_clock){.step = stated_step(self), .known_stamp = INFINITY};
}

/* As spread_times, but that a frame without a time cannot wait for its later neighbour. */
void advance_clock(const video *self, frame_clock *clock, int64_t stamp)
{
    const double seconds = seconds_of(self, stamp), passed = seconds - clock->known_stamp;
    const int64_t frame = clock->frames++;

    if (passed > 0) {
        clock->step = passed / (double)(frame - clock->known);
        clock->known_time += passed;
        clock->time = fmax(clock->time, clock->known_time);
    } else if (frame > 0) {
        clock->time += clock->step;
    }
    if (passed < -RESTART_SECONDS)
        clock->known_time = clock->time;
    if (passed > 0 || passed < -RESTART_SECONDS) {
        clock->known = frame;
        clock->known_stamp = seconds;
    }
}
