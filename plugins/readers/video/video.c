#include "video.h"

#include <libavutil/avstring.h>
#include <pthread.h>

static bool holds(const uint8_t *start, uint64_t size, size_t at, const char *bytes)
{
    return size >= at + 4 && memcmp(start + at, bytes, 4) == 0;
}

static int32_t accepts(const uint8_t *start, uint64_t size)
{
    /* Sound and still pictures in MP4's container. */
    static const char *const other_brands[] = {"M4A ", "heic", "heix", "mif1", "avif", "crx "};

    for (size_t i = 0; i < FF_ARRAY_ELEMS(other_brands); i++)
        if (holds(start, size, 8, other_brands[i]))
            return false;
    return holds(start, size, 4, "ftyp") || holds(start, size, 4, "moov") ||
           (holds(start, size, 0, "RIFF") && holds(start, size, 8, "AVI ")) ||
           holds(start, size, 0, "\x1a\x45\xdf\xa3") || holds(start, size, 0, "\0\0\1\xba") ||
           holds(start, size, 0, "\0\0\1\xb3");
}

static void close_clip(rn_reader *reader, rn_clip *clip)
{
    video *self = clip->handle;

    (void)reader;
    sws_freeContext(self->scaler);
    av_frame_free(&self->rgb);
    av_frame_free(&self->incoming);
    av_frame_free(&self->frame);
    avcodec_free_context(&self->decoder);
    av_packet_free(&self->packet);
    avformat_close_input(&self->container);
    av_free(self->times);
    av_free(self->entries);
    av_free(self->url);
    av_free(self);
}

static void silence_ffmpeg(void)
{
    av_log_set_level(AV_LOG_QUIET);
}

static rn_status open_video(video *self, const char *path)
{
    /* The prefix keeps a name with a colon in it from being taken for an address. */
    NEED(self, (self->url = av_asprintf("file:%s", path)) && (self->packet = av_packet_alloc()) &&
                   (self->frame = av_frame_alloc()) && (self->incoming = av_frame_alloc()) &&
                   (self->rgb = av_frame_alloc()));
    RN_TRY(open_container(self));
    return list_packets(self);
}

static rn_status open_clip(rn_reader *reader, const char *path, rn_clip *clip)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    video *self = clip->handle = av_mallocz(sizeof *self);

    if (!self)
        return rn_fail(reader, "out of memory");
    pthread_once(&once, silence_ffmpeg);
    self->reader = reader;
    const rn_status status = open_video(self, path);

    clip->frames = self->frames;
    clip->times = self->times;
    if (status != RN_OK)
        close_clip(reader, clip);
    return status;
}

static rn_status read_frame(rn_reader *reader, const rn_clip *clip, int64_t index,
                            rn_sample *sample)
{
    video *self = clip->handle;

    if (!self->stream)
        return rn_fail(reader, "the file changed while it was being read");
    self->sample = sample;
    self->status = RN_OK;
    if (!self->width) {
        const AVCodecParameters *declared = self->stream->codecpar;

        /* Some decoders take memory for this size as they start. */
        RN_TRY(rn_make_pixels(reader, sample, 1, FFMAX(1, declared->height),
                              FFMAX(1, declared->width), 3));
        RN_TRY(start_decoding(self));
        RN_TRY(settle_size(self));
    }
    RN_TRY(decode_frame(self, index));
    RN_TRY(convert_frame(self));
    if (self->is_damaged)
        sample->notice = "a video is damaged or cut short, and the frames that remain are used";
    return RN_OK;
}

RN_READER(
    video, 0, .summary = "MP4, AVI, MKV, WebM and MPEG videos, through FFmpeg.",
    .extensions =
        "mp4, m4v, mov, 3gp, avi, mkv, webm, mpg, mpeg, m2v, vob, ts, mts, m2ts, flv, wmv, ogv",
    .accepts = accepts, .open_clip = open_clip, .read_frame = read_frame, .close_clip = close_clip);
