/* Frames straight from a reader of clips, which the program itself never asks for at random. */
#ifndef TESTS_FRAMES_H
#define TESTS_FRAMES_H

#include "support.h"

#include <runner/reader.h>

#define FFMPEG "ffmpeg -nostdin -v error -y -filter_threads 1 "

/* An open video, and the frame that was read last. */
typedef struct film {
    rn_sample sample;
    rn_decoding decoding; /* nothing is asked for, until a test sets it */
    rn_clip clip;
} film;

/* These skip the test where there is no FFmpeg. */
void need_ffmpeg(void);
void load_clip_reader(const char *name);
bool open_film(film *, const char *path);
/* As RGB, with any alpha dropped. */
bool read_film(film *, int64_t index);
bool read_film_with_alpha(film *, int64_t index);
size_t frame_size(const film *);
void close_film(film *);

/* These return what is wrong, or NULL. Each reads the frames in order, and then as the seed says.
 * `turn` is the filter that sets them upright: ffmpeg would turn them first, and round otherwise.
 */
const char *compare_with_ffmpeg(const char *path, const char *turn, int seed);
const char *compare_when_damaged(const char *path, int seed);

/* A copy with some bytes changed, apart from those at either end. */
void write_damaged(const char *path, const char *copy, int seed);
/* Gives an MP4 whose edit list has two entries these two: the start and length of each, in ms. */
void set_edits(const char *path, const int edits[4]);

#endif
