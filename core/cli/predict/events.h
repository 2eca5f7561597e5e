/* runner predict --events: merges the answers for a video's windows into a list of events. */
#ifndef RUNNER_EVENTS_H
#define RUNNER_EVENTS_H

#include "core/cli/predict/printer.h"

/* What a window says. */
typedef struct verdict {
    stretch window;
    bool is_unknown;
    double *scores;   /* by class */
    int64_t *choices; /* by track: a class, or none */
} verdict;

typedef struct event {
    stretch time;
    int64_t class;
    double score_sum;
    int64_t windows, known_windows; /* that chose the class */
    bool is_over;
} event;

/* A track has one event at a time. The classes share a track, and each tag has its own. */
typedef struct track {
    int64_t class; /* of that event, or none */
    size_t event;  /* its place among all the video's events */
} track;

typedef struct event_finder {
    printer printer; /* whose only further column is `known` */
    pool memory;
    const char *path;
    bool *is_background; /* by class: its events outvote like any others, but are not printed */
    track *tracks;
    int64_t track_count;
    verdict verdicts[2];   /* the latest two, by the parity of their numbers */
    int64_t windows;       /* of this video */
    bool overlaps;         /* each window, by half of it or more */
    double boundary;       /* the time up to which the tracks are settled */
    VECTOR(event) waiting; /* to be printed, in the order of their starts */
    size_t printed;
} event_finder;

/* Close it even after a failure. */
rn_status event_finder_open(event_finder *, const printer *);
void event_finder_close(event_finder *);

/* Takes a video's windows in order, each with all its classes, and prints the events that are
 * settled. The path must last until the video is ended. */
rn_status add_window(event_finder *, const answer *);
rn_status end_video(event_finder *);

#endif
