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
    int64_t tone_map;      /* nonzero: bring HDR into the range and colours of sRGB */
    int64_t stretch_range; /* nonzero: the host fits deep values to 8 bits by the data's range */
    /* A picture may be decoded at a reduced size whose shorter side is at least this; 0 if not. */
    int64_t least_side;
    int64_t refuse_raw; /* nonzero: the preview in a raw camera file is not its picture */
    int64_t page_bands; /* nonzero: pages that a file calls its channels are one picture's bands */
} rn_decoding;

/* One sample on its way in. The host owns it and the memory behind `pixels`. */
typedef struct rn_sample {
    uint64_t size;
    rn_pixels pixels;   /* set by rn_make_pixels, filled by the reader */
    const char *notice; /* a constant that the reader may set; users are told once */
    /* From ABI 1.1 on: a host of 1.0 gives a `size` that ends before these. */
    const rn_decoding *decoding;
    int64_t orientation; /* EXIF's, from 1 to 8, by which the host turns a picture upright */
} rn_sample;

/* Notices that suit many formats. */
#define RN_FIRST_ONLY "a file holds several pages or frames, and only the first is read"
#define RN_DAMAGED_CLIP "a video is damaged or cut short, and the frames that remain are used"

enum { RN_UNSIGNED_VALUES = 0, RN_SIGNED_VALUES = 1, RN_FLOAT_VALUES = 2 };
enum { RN_NO_ALPHA = 0, RN_STRAIGHT_ALPHA = 1, RN_PREMULTIPLIED_ALPHA = 2 };

/* A picture as its file stores it, with any depth and with alpha. The host makes the sample's
 * pixels from it, by the user's choices of range and background. A field that is left at zero
 * means what an ordinary 8-bit picture has. From ABI 1.1 on. */
typedef struct rn_raster {
    uint64_t size;
    int64_t height;
    int64_t width;
    int64_t channels;    /* the values of a pixel: its colours, then any alpha, then any others */
    int64_t colours;     /* how many of those are colours or bands */
    int32_t alpha;       /* RN_NO_ALPHA or a fellow */
    int32_t kind;        /* RN_UNSIGNED_VALUES or a fellow */
    int32_t value_bytes; /* 1, 2, 4 or 8, in the processor's byte order */
    int32_t inverted;    /* nonzero if the least value is white */
    double least;        /* the range that the format allows, as 0 to 4095 for 12 bits */
    double greatest;
    int64_t has_no_data; /* nonzero if the file marks gaps in its data, with the value below */
    double no_data;
    uint64_t library_bytes; /* about how much memory the decoder will allocate for itself */
    uint64_t scratch_bytes; /* how much the reader wants at `scratch` */
    /* The host sets these two, and they are good until the reader's call returns. */
    void *data; /* for the reader to fill, as height x width x channels */
    void *scratch;
} rn_raster;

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
    /* From ABI 1.1 on. */
    rn_status (*make_raster)(rn_sample *, rn_raster *);
    rn_status (*check_size)(rn_sample *, int64_t height, int64_t width);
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
    /* This, `read` and `read_frame` call rn_make_pixels or rn_make_raster, and fill the room. */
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

    /* From ABI 1.1 on, and all three or none: they let `predict --window` read a video of any
     * length. A stream is a clip that starts with no frames and has no `times`. `advance` adds the
     * next frame to its `frames`, unless the video is over, and sets when that frame ends. It gets
     * the sample for rn_check_size and for notices. `read_frame` is asked only for that frame. */
    rn_status (*open_stream)(rn_reader *, const char *path, rn_clip *);
    rn_status (*advance)(rn_reader *, rn_clip *, rn_sample *, double *end);
    /* About how long a video is, without decoding it. It may stop once that is past `enough`. */
    rn_status (*measure)(rn_reader *, const char *path, double enough, double *seconds);
} rn_reader_descriptor;

/* Makes room for a sample, or refuses one past the pixel limit: call it before decoding. */
static inline rn_status rn_make_pixels(rn_reader *reader, rn_sample *sample, int64_t frames,
                                       int64_t height, int64_t width, int64_t channels)
{
    return reader->host->make_pixels(sample, frames, height, width, channels);
}

/* In place of rn_make_pixels. It may wait until other threads have given memory back. */
static inline rn_status rn_make_raster(rn_reader *reader, rn_sample *sample, rn_raster *raster)
{
    raster->size = sizeof *raster;
    return reader->host->make_raster(sample, raster);
}

/* Refuses a size past the pixel limit, such as a tile's, or a picture's before it is reduced. */
static inline rn_status rn_check_size(rn_reader *reader, rn_sample *sample, int64_t height,
                                      int64_t width)
{
    return reader->host->check_size(sample, height, width);
}

/* For a lack of memory, which the host knows by these words and does not blame on the file. */
#define rn_out_of_memory(reader) rn_fail(reader, "out of memory")

/* Exports a reader. `state_size` is that of the struct its options fill, or 0. */
#define RN_READER(name, state_size, ...) \
    RN_DESCRIBE(rn_reader_descriptor, RN_KIND_READER, #name, state_size, __VA_ARGS__)

#endif
