/* One sample, open for reading a frame at a time: a video file, a folder of frames, or pixels in
 * memory. A picture is a clip of one frame. */
#ifndef VISION_CLIP_H
#define VISION_CLIP_H

#include "readers.h"

/* A part of a video: seconds up to `end`, or frames from 0 with `end` included. */
typedef struct excerpt {
    double start, end;
    bool in_frames;
} excerpt;

/* Matroska rounds times to milliseconds. */
#define TIME_TOLERANCE 0.001

typedef struct clip {
    int64_t frames;
    const double *times; /* as in rn_clip; NULL if the frames have none */
    rn_pixels whole;     /* if it has data, all the frames */
    int64_t skipped;     /* frames before the excerpt */

    const readers *readers;
    const char *path;
    canvas *canvas;
    reader *reader; /* of a video file */
    rn_clip video;
    bool cannot_seek; /* only its latest frame can be read */
    FILE *in_memory;  /* the video's bytes, if they have no file of their own */
    name_list files;  /* in a folder: one a frame, or x then y for flow */
    pool memory;
    rn_pixels previous; /* the frame read last, whose size the next must have */
    backdrop backdrop;
} clip;

static inline clip clip_of(rn_pixels pixels, const double *times)
{
    return (clip){.frames = pixels.frames, .times = times, .whole = pixels};
}

static inline int64_t frame_bytes(const rn_pixels *pixels)
{
    return pixels->height * pixels->width * pixels->channels;
}

/* Decodes into the canvas, now or later. Close it even after a failure. */
rn_status clip_open(clip *, const readers *, const char *path, canvas *);
/* The same, for a file that is in canvas->file. */
rn_status clip_open_loaded(clip *, const readers *, const char *name, canvas *);
/* Makes the excerpt all that there is of a clip that was just opened. */
rn_status clip_cut(clip *, const excerpt *);
void clip_close(clip *);
/* Cheapest in rising order. The frame is good until the next is read. */
rn_status clip_frame(clip *, int64_t index, rn_pixels *frame);

/* frames.c: the names of a folder's pictures, or under data.flow of its pairs, in order. */
rn_status list_frames(const readers *, pool *, const char *folder, name_list *files);
/* Whether a folder of this name holds one half of the pairs of the folder above. */
bool is_axis_folder(const char *name);
/* Whether a folder is one clip, with its flow and its colours in subfolders such as x, y and i. */
bool has_flow_folders(const readers *, const char *folder);
bool holds_pictures(const readers *, const char *folder);

#endif
