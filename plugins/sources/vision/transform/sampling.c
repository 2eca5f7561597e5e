#include "sampling.h"

#include <stdlib.h>

static bool goes_by_time(const data_settings *settings, const clip *clip)
{
    return settings->fps > 0 && clip->times;
}

/* Sampling counts in ticks: the clip's own frames, or those of a copy at data.fps. */
static int64_t count_ticks(const data_settings *settings, const clip *clip)
{
    return goes_by_time(settings, clip)
               ? llround(fmin(fmax(1, clip->times[clip->frames] * settings->fps), 1e12))
               : clip->frames;
}

static int64_t frame_at(const data_settings *settings, const clip *clip, int64_t tick)
{
    int64_t current = 0;

    if (!goes_by_time(settings, clip))
        return tick;
    for (int64_t later = clip->frames; later - current > 1;) {
        const int64_t middle = (current + later) / 2;

        if (clip->times[middle] <= (double)tick / settings->fps + TIME_TOLERANCE)
            current = middle;
        else
            later = middle;
    }
    return current;
}

/* Without the small term, 3 steps of 8 / 3 could come out just under 8. */
static int64_t ticks_in(int64_t steps, double interval)
{
    return (int64_t)((double)steps * interval + 1e-6);
}

bool is_too_short(const data_settings *settings, const clip *clip, int64_t frames, double interval)
{
    return count_ticks(settings, clip) <
           ticks_in(frames - 1, settings->sampling == DENSE ? interval : 1) + stack_depth(settings);
}

static int by_value(const void *a, const void *b)
{
    const int64_t one = *(const int64_t *)a, other = *(const int64_t *)b;

    return (one > other) - (one < other);
}

/* Where each of `runs` runs of `span` ticks starts in training. There are `room` places. */
static void draw_starts(const data_settings *settings, rn_random *random, int64_t runs,
                        int64_t span, int64_t room, int64_t *starts)
{
    const double share = (double)room / (double)runs;

    for (int64_t k = 0; k < runs; k++)
        if (settings->keep_tail_frames)
            starts[k] = MIN(room - 1, (int64_t)((double)k * share + rn_uniform(random, 0, share)));
        else if (room >= runs)
            starts[k] = k * (room / runs) + rn_below(random, room / runs);
        else if (room + span - 1 > MAX(runs, span))
            starts[k] = rn_below(random, room);
        else
            starts[k] = llrint((double)k * share);
    qsort(starts, (size_t)runs, sizeof *starts, by_value);
}

/* Several dense clips share the video out; several of segments shift within each segment. */
static int64_t fixed_start(const data_settings *settings, sampling sampling, int64_t run,
                           int64_t room)
{
    const bool dense = settings->sampling == DENSE;
    const double clips = MAX(1, sampling.clips);
    const double share = (double)room / (dense ? clips : (double)sampling.frames);

    return (int64_t)(dense ? sampling.clip * share + share / 2
                           : (double)run * share + share * fmod(0.5 + sampling.clip / clips, 1));
}

void choose_frames(const data_settings *settings, const clip *clip, sampling sampling,
                   int64_t *chosen)
{
    const bool dense = settings->sampling == DENSE;
    const int64_t depth = stack_depth(settings), ticks = count_ticks(settings, clip);
    const int64_t runs = dense ? 1 : sampling.frames, length = sampling.frames / runs * depth;
    const int64_t span = dense ? ticks_in(sampling.frames, sampling.interval) + depth - 1 : depth;
    const int64_t room = ticks - MAX(1, span) + 1;

    if (room > 0 && sampling.random)
        draw_starts(settings, sampling.random, runs, span, room, chosen);
    /* Backwards, as the starts are in the memory that the runs fill. */
    for (int64_t run = runs - 1; run >= 0; run--) {
        const int64_t start = room <= 0         ? 0
                              : sampling.random ? chosen[run]
                                                : fixed_start(settings, sampling, run, room);

        for (int64_t i = 0, tick = 0; i < length; i++) {
            const int64_t wanted = start + ticks_in(i / depth, sampling.interval) + i % depth;

            if (wanted < ticks || !settings->repeat_last)
                tick = wanted % ticks;
            chosen[run * length + i] = frame_at(settings, clip, tick);
        }
    }
}
