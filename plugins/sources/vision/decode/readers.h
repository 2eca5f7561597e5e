/* The reader plugins of data.readers and data.clip_readers, loaded as they are needed. */
#ifndef VISION_READERS_H
#define VISION_READERS_H

#include "canvas.h"

typedef struct reader {
    rn_reader handle;
    const rn_reader_descriptor *calls;
} reader;

/* A bundled reader that this build lacks. Only the files that need it mind. */
typedef struct absent_reader {
    const struct optional_reader *about;
    const char *reason;
} absent_reader;

enum { MAX_NOTICES = 16 };

typedef struct readers {
    rn_source *source;
    data_settings *settings;
    pool *pool;
    listener *listener;
    VECTOR(reader *) loaded;
    const char *missing; /* why a clip reader could not be loaded, which only videos mind */
    size_t tried;        /* of the names in data.readers */
    bool has_all;
    VECTOR(absent_reader) absent;
    rn_live_instance *supplier; /* the plugin of data.dataset, once it is needed */
    struct supply *supplies;    /* the newest that it has opened */
    budget *budget;
    int64_t least_side; /* as in rn_decoding, for all the pictures of a set */
    const char *told[MAX_NOTICES];
    struct readers *original; /* if these are a copy, which shares what users have been told */
} readers;

/* None is loaded yet. `listener` must outlive them. */
readers readers_for(rn_source *, data_settings *, listener *);

/* True only the first time that it is given a notice. For the run's own thread. */
bool is_news(readers *, const char *notice);

/* The reader of a file that holds a whole data set, or NULL if `path` is not one. */
rn_status find_set_reader(readers *, const char *path, reader **);

/* All but the optional ones that end data.readers, whose libraries are slow to load. */
rn_status load_main_readers(readers *);
/* Enough of them for this file, which need not exist. */
rn_status load_readers_for(readers *, const char *path);
rn_status load_all_readers(readers *);

/* The rest need one of those called first, and are then safe on any thread. */
bool has_picture_extension(const readers *, const char *path);
/* A format that holds either, as GIF does, is a video only to a model of clips. */
bool has_video_extension(const readers *, const char *path);
bool has_sample_extension(const readers *, const char *path);
bool has_sample_content(const readers *, const char *path);
/* NULL if `path` is not a video. */
rn_status find_clip_reader(const readers *, const char *path, reader **);
rn_status decode_file(const readers *, const char *path, canvas *);
/* The same two, for a file that is in canvas->file. */
rn_status find_loaded_clip_reader(const readers *, const char *name, const canvas *, reader **);
rn_status decode_loaded(const readers *, const char *name, canvas *);

/* reader_calls.c: a reason names the path, and a failure to open leaves nothing to close. */
rn_status reader_decode(reader *, const char *path, canvas *); /* the file that it has loaded */
rn_status reader_open_set(reader *, const char *path, const char *labels, rn_set *);
rn_status reader_read(reader *, const char *path, const rn_set *, int64_t index, canvas *);
void reader_close_set(reader *, const char *path, rn_set *);
rn_status reader_open_clip(reader *, const char *path, const char *name, rn_clip *);
rn_status reader_read_frame(reader *, const char *path, const rn_clip *, int64_t index, canvas *);
void reader_close_clip(reader *, const char *path, rn_clip *);
/* These three need can_stream. */
rn_status reader_open_stream(reader *, const char *path, rn_clip *);
rn_status reader_advance(reader *, const char *path, rn_clip *, canvas *, double *frame_end);
rn_status reader_measure(reader *, const char *path, double enough, double *seconds);

static inline bool can_stream(const reader *reader)
{
    return reader->calls->open_stream && reader->calls->advance && reader->calls->measure;
}

#endif
