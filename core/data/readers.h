/* The reader plugins of data.readers and data.clip_readers, loaded as they are needed. */
#ifndef RUNNER_READERS_H
#define RUNNER_READERS_H

#include "core/config/config.h"

typedef struct reader {
    rn_reader handle;
    const rn_reader_descriptor *calls;
} reader;

typedef struct readers {
    config *config;
    VECTOR(reader *) loaded;
    const char *missing; /* why a clip reader could not be loaded, which only videos mind */
} readers;

/* Memory that one thread decodes into, again and again. Start from canvas_for. */
typedef struct canvas {
    rn_sample sample; /* first, for make_pixels to find the rest */
    rn_decoding decoding;
    int64_t max_pixels;
    uint8_t *memory;
    size_t capacity;
} canvas;

canvas canvas_for(const data_settings *);
void canvas_free(canvas *);
rn_status make_pixels(rn_sample *, int64_t frames, int64_t height, int64_t width, int64_t channels);
/* Points `pixels` at room for their size, whatever the limit. */
rn_status canvas_hold(canvas *, rn_pixels *);

/* The reader of a file that holds a whole data set, or NULL if `path` is not one. */
rn_status find_set_reader(readers *, const char *path, reader **);

/* The rest need this called first, and are then safe on any thread. */
rn_status load_all_readers(readers *);
bool has_picture_extension(const readers *, const char *path);
/* A format that holds either, as GIF does, is a video only to a model of clips. */
bool has_video_extension(const readers *, const char *path);
bool has_sample_extension(const readers *, const char *path);
bool has_sample_content(const readers *, const char *path);
/* NULL if `path` is not a video. */
rn_status find_clip_reader(const readers *, const char *path, reader **);
rn_status decode_file(const readers *, const char *path, canvas *);

/* reader_calls.c: a reason names the path, and a failure to open leaves nothing to close. */
rn_status reader_decode(reader *, const char *path, const void *file, size_t size, canvas *);
rn_status reader_open_set(reader *, const char *path, const char *labels, rn_set *);
rn_status reader_read(reader *, const char *path, const rn_set *, int64_t index, canvas *);
void reader_close_set(reader *, const char *path, rn_set *);
rn_status reader_open_clip(reader *, const char *path, rn_clip *);
rn_status reader_read_frame(reader *, const char *path, const rn_clip *, int64_t index, canvas *);
void reader_close_clip(reader *, const char *path, rn_clip *);

#endif
