/* An open video file. Headers lie about frame counts and seeks land only roughly, so the packets
 * are listed once, undecoded, and frames are counted and found by that list. */
#ifndef VIDEO_H
#define VIDEO_H

#include <runner/reader.h>

#include <libavcodec/avcodec.h>
#include <libavformat/avformat.h>
#include <libswscale/swscale.h>

/* A packet of the video stream. */
typedef struct entry {
    int64_t pts, dts, position;
    int64_t frame; /* the one that it holds, if the video is stamped; -1 if it is not shown */
    int size;
    bool is_key, is_shown;
} entry;

typedef struct scaler_input {
    int height, width, format, matrix, is_full_range;
} scaler_input;

typedef struct video {
    rn_reader *reader;
    char *url;
    AVFormatContext *container;
    AVStream *stream;
    AVPacket *packet;

    entry *entries; /* in the order of decoding */
    int64_t entry_count, next_entry;
    int64_t frames;
    double *times;
    bool is_stamped; /* each packet has a presentation time that can be trusted */
    bool is_damaged;

    AVCodecContext *decoder;
    rn_sample *sample; /* being read */
    rn_status status;  /* a failure inside the decoder, which would take it for damage */
    AVFrame *frame, *incoming;
    int64_t frame_number; /* of `frame`; -1 if there is none */
    int64_t answered;     /* the index that `frame` was decoded for */
    int64_t delay;        /* packets that go in before the first frame comes out */

    int height, width; /* in square pixels, before any turn */
    struct SwsContext *scaler;
    scaler_input scaler_input;
    AVFrame *rgb;
} video;

#define fail_with(self, what, error) rn_fail((self)->reader, what " (%s)", av_err2str(error))
#define NEED(self, allocation) \
    do { \
        if (!(allocation)) \
            return rn_fail((self)->reader, "out of memory"); \
    } while (0)

/* container.c */
rn_status open_container(video *);
rn_status list_packets(video *);
/* Reads entry `next_entry` into `packet`; false at the end. */
bool read_packet(video *);
/* Reads that entry into `packet`. */
rn_status seek_packet(video *, int64_t number);

/* decode.c: the first frame, and then any other, into `frame`. */
rn_status start_decoding(video *);
rn_status decode_frame(video *, int64_t index);

/* convert.c: `frame` into `sample`, upright and in RGB. */
rn_status settle_size(video *);
rn_status convert_frame(video *);

#endif
