/* An open video file.
 *
 * Frame N is the Nth frame that FFmpeg gives when it decodes the file from its start. Headers lie
 * about frame counts and seeks land only roughly, so the packets are listed once (container.c).
 * For most files, the packets' own headers then tell which frame each holds (headers.c). Any other
 * file is decoded once to find that out (survey.c). A stream needs neither (stream.c). */
#ifndef VIDEO_H
#define VIDEO_H

#include <runner/reader.h>

#include <libavcodec/avcodec.h>
#include <libavformat/avformat.h>
#include <libswscale/swscale.h>
#include <sys/stat.h>

enum {
    MAX_FRAMES = 200000,
    MAX_REORDER = 16, /* no codec shows a frame further than this from its place in the file */
    NONE = -1,
};

/* A packet of the video stream. */
typedef struct packet_entry {
    int64_t pts, dts, position;
    int size;
    int order;     /* sorts the frames from one key packet to the next as they are shown */
    int frame;     /* the one that it holds, or NONE; for surveyed videos, always NONE */
    bool is_key;   /* as far as is known, decoding can start here */
    bool is_shown; /* false for what an edit list hides, for example */
    bool is_second_field;
    bool is_skippable; /* no other frame needs it */
} entry;

/* Where to find a frame. These are numbers of entries. */
typedef struct location {
    int packet, key;
    /* For surveyed videos: the packets that had gone in when it came out, and a hash of it. */
    int packets_sent;
    uint64_t digest;
} location;

/* One run of a new decoder through the packets from `start` on. */
typedef struct pass {
    AVCodecContext *decoder;
    int start, next_packet;
    AVFrame *frame; /* the latest to come out */
    int packet;     /* which `frame` came from, or NONE */
    int reached;    /* the number of `frame`, or NONE */
    int answered;   /* the latest frame that was asked of this pass */
    bool has_skipped, has_met_damage;
} pass;

typedef struct scaler_input {
    int height, width, format, matrix, is_full_range, output_format;
} scaler_input;

/* Tells the times of frames as they come, from stamps that may be missing or start again. */
typedef struct frame_clock {
    double time, step;     /* of the latest frame, and to the next if that has no stamp */
    int64_t frames, known; /* how many there have been, and the latest with a stamp of use */
    double known_stamp, known_time;
} frame_clock;

typedef struct video {
    rn_reader *reader;
    char *url;
    struct stat file;
    AVFormatContext *container;
    AVStream *stream;
    AVCodecParameters *codec; /* as it was before the first packet */
    AVPacket *packet;         /* the entry before `next_entry` */
    AVPacket *first_key;      /* may hold settings that later key packets leave out */

    entry *entries; /* in the order of decoding */
    int entry_count, next_entry;
    location *frames; /* in the order of showing */
    int frame_count;
    double *times;
    int64_t latest_pts; /* of the packets so far, and that one's duration */
    double last_duration;
    bool is_surveyed; /* the packets do not tell what the frames are */
    bool may_skip;    /* leaving out the skippable packets changes no other frame */
    bool is_damaged;

    bool is_stream, is_drained; /* a stream counts its entries, and keeps none */
    frame_clock clock;

    pass pass;
    AVFrame *incoming;
    const AVFrame *begun; /* the decoder's own, for the packet that is being sent */
    rn_sample *sample;    /* being read; NULL while the video is being opened */
    rn_status status;     /* a failure while decoding that is not the file's fault */

    int height, width; /* in square pixels, before any turn */
    struct SwsContext *scaler;
    scaler_input scaler_input;
    AVFrame *rgb;
    struct tone_map *tone_map;
} video;

typedef struct h264_numbering {
    const AVCodecParameters *codec;
    int number_bits, next_number;
} h264_numbering;

/* Reads the header of each packet as it is listed. */
typedef struct header_reader {
    const struct codec_habits *habits;
    AVCodecParserContext *parser;
    AVCodecContext *context;
    int width, height;
    int last_reference; /* the latest entry that is not a B-frame, or NONE */
    int open_field;     /* the parity of a field that awaits its pair, or 0 */
    bool has_met_sets;
    h264_numbering numbering;
} header_reader;

#define fail_with(self, what, error) rn_fail((self)->reader, what " (%s)", av_err2str(error))
#define NEED(self, allocation) \
    do { \
        if (!(allocation)) \
            return rn_fail((self)->reader, "out of memory"); \
    } while (0)

/* clip.c: the calls of a reader. */
rn_status open_clip(rn_reader *, const char *path, rn_clip *);
rn_status read_frame(rn_reader *, const rn_clip *, int64_t index, rn_sample *);
void close_clip(rn_reader *, rn_clip *);
/* The start that clips and streams share. A failure leaves nothing open. */
rn_status open_file(rn_reader *, const char *path, rn_clip *);

/* stream.c: more of them. */
rn_status open_stream(rn_reader *, const char *path, rn_clip *);
rn_status advance_stream(rn_reader *, rn_clip *, rn_sample *, double *end);
rn_status measure_clip(rn_reader *, const char *path, double enough, double *seconds);

/* container.c */
rn_status open_container(video *);
bool has_presentation_times(const video *);
/* Reads the video's next packet into `packet`, or returns FFmpeg's error. */
int next_in_stream(video *);
/* These follow each packet, and the error that came in place of another. */
void note_duration(video *);
rn_status note_end(video *, int error);
rn_status list_packets(video *);
/* Reads that entry into `packet`. */
rn_status fetch_packet(video *, int number);

/* length.c: once the packets are listed. */
bool is_shorter_than_stated(const video *);

/* headers.c: these set `is_surveyed` when in doubt. */
rn_status open_headers(video *, header_reader *);
/* Completes the latest entry from `packet`. */
rn_status read_header(video *, header_reader *);
void close_headers(header_reader *);
rn_status locate_frames_by_headers(video *);

/* h264.c */
bool has_parameter_sets(const AVCodecParameters *, const AVPacket *);
/* These are false if a frame may be missing. */
bool begin_numbering(h264_numbering *, const AVCodecParameters *);
bool follows_numbering(h264_numbering *, const AVPacket *, bool *is_skippable);

/* survey.c */
rn_status locate_frames_by_decoding(video *);
rn_status find_surveyed_frame(video *, int index);

/* survey_cache.c: `frames`, if the process has surveyed the same file before. */
bool recall_survey(video *);
void remember_survey(const video *);

/* times.c */
rn_status set_times(video *);
frame_clock start_clock(const video *);
void advance_clock(const video *, frame_clock *, int64_t stamp);

/* pass.c: after a failure, which is left in `status`, no more frames come. */
pass begin_pass(video *, int start);
/* False if no frame comes out before entry `packet_limit` would have to go in. */
bool next_frame(video *, pass *, int packet_limit);
void end_pass(pass *);
/* Ends the video's own pass, and puts this one in its place. */
void adopt_pass(video *, pass);

/* seek.c: leaves the frame, or for a lost one its nearest neighbour, in the video's pass. */
rn_status find_frame(video *, int index);

/* convert.c: the pass's frame into `sample`, upright and in RGB. */
rn_status settle_size(video *);
rn_status convert_frame(video *);

#endif
