/* A sample's frames in order, each once. If its reader can stream, then a video may have any
 * length. Anything else is opened as a clip. */
#ifndef VISION_STREAM_H
#define VISION_STREAM_H

#include "../index/dataset.h"

typedef struct stream {
    clip clip;
    bool is_streamed;
    bool is_timed;     /* else the frames are taken to come at `rate` */
    double rate;       /* in frames a second */
    int64_t frames;    /* that have been reached */
    double start, end; /* of the latest of those, in seconds */
} stream;

/* Close it even after a failure. */
rn_status stream_open(stream *, const dataset *, int64_t sample, canvas *, double rate);
void stream_close(stream *);
/* Goes on to the next frame, if there is one. */
rn_status stream_advance(stream *, bool *has_frame);
/* The frame that was reached last. It is good until the next call. */
rn_status stream_frame(stream *, rn_pixels *);

/* The reader that can stream that file, or NULL. */
reader *stream_reader_for(const readers *, const char *path);
/* Whether the sample is all of a file, as only such a one can be streamed. */
static inline bool is_whole_file(const record *record)
{
    return record->file && !record->supply && !record->excerpt;
}

#endif
