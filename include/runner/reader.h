/* The reader ABI: plugins that turn files into pixels.
 *
 * A reader handles any of: files that hold one picture each (`decode`), files that hold a whole
 * data set (`open_set`, `read` and `close_set`), and videos (`open_clip`, `read_frame` and
 * `close_clip`). All but `open_set` and `close_set` run on several threads at once, though an open
 * clip stays with the thread that opened it. The threads share rn_state, so treat it as read only.
 *
 * plugin.h has the rules of ownership, errors and versions. The host adds the path to a reason. */
#ifndef RUNNER_READER_H
#define RUNNER_READER_H

#include <runner/pixels.h>
#include <runner/plugin.h>

/* How the user wants files turned into pixels. */
typedef struct rn_decoding {
    uint64_t size;
    int64_t tone_map; /* nonzero: bring HDR into the range and colours of sRGB */
} rn_decoding;

/* One sample on its way in. The host owns it and the memory behind `pixels`. */
typedef struct rn_sample {
    uint64_t size;
    rn_pixels pixels;   /* set by rn_make_pixels, filled by the reader */
    const char *notice; /* a constant that the reader may set; users are told once */
    /* From ABI 1.1 on: a host of 1.0 gives a `size` that ends before this. */
    const rn_decoding *decoding;
} rn_sample;

/* An open data set. The reader fills in all but `size`. */
typedef struct rn_set {
    uint64_t size;
    void *handle; /* the reader's own */
    int64_t count;
    const int32_t *labels; /* one a sample, from 0; valid until `close_set` */
    int64_t height;        /* of a sample, and the default for data.size */
    int64_t width;
    int64_t channels;
    uint64_t fingerprint; /* changes when the samples do */
} rn_set;

/* An open video. The host chooses which of its frames to read. */
typedef struct rn_clip {
    uint64_t size;
    void *handle; /* the reader's own */
    int64_t frames;
    /* In seconds from 0, when each frame appears and then when the last one ends; valid until
     * `close_clip`. NULL if the format has no times. */
    const double *times;
} rn_clip;

typedef struct rn_reader_host {
    uint64_t size;
    void (*explain)(const char *format, ...) RN_PRINTF(1);
    rn_status (*make_pixels)(rn_sample *, int64_t frames, int64_t height, int64_t width,
                             int64_t channels);
} rn_reader_host;

/* The host owns it. */
typedef struct rn_reader {
    const rn_reader_host *host;
    void *state;
} rn_reader;

typedef struct rn_reader_descriptor {
    RN_DESCRIPTOR_FIELDS;
    /* "jpg, png": files so named are samples even if damaged, where others are passed over. */
    const char *extensions;
    /* Nonzero if a file that starts with these bytes (64 at most) is this reader's. */
    int32_t (*accepts)(const uint8_t *start, uint64_t size);
    /* This, `read` and `read_frame` call rn_make_pixels, and fill the sample's pixels. */
    rn_status (*decode)(rn_reader *, const uint8_t *file, uint64_t size, rn_sample *);
    /* `labels` is the path that the user gave for them, or "". A failure leaves nothing open. */
    rn_status (*open_set)(rn_reader *, const char *path, const char *labels, rn_set *);
    rn_status (*read)(rn_reader *, const rn_set *, int64_t index, rn_sample *);
    void (*close_set)(rn_reader *, rn_set *);
    /* `path` is a local file. A failure leaves nothing open. */
    rn_status (*open_clip)(rn_reader *, const char *path, rn_clip *);
    /* One frame, of the same size and channels as the others. `index` rises from call to call,
     * but for an occasional return to an earlier frame. */
    rn_status (*read_frame)(rn_reader *, const rn_clip *, int64_t index, rn_sample *);
    void (*close_clip)(rn_reader *, rn_clip *);
} rn_reader_descriptor;

/* Makes room for a sample, or refuses one past the pixel limit: call it before decoding. */
static inline rn_status rn_make_pixels(rn_reader *reader, rn_sample *sample, int64_t frames,
                                       int64_t height, int64_t width, int64_t channels)
{
    return reader->host->make_pixels(sample, frames, height, width, channels);
}

/* Exports a reader. `state_size` is that of the struct its options fill, or 0. */
#define RN_READER(name, state_size, ...) \
    RN_DESCRIBE(rn_reader_descriptor, RN_KIND_READER, #name, state_size, __VA_ARGS__)

#endif
