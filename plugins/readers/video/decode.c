/* Decodes one exact frame, from the key frame before it. */
#include "video.h"

#include <inttypes.h>

/* No codec shows a frame further than this from its place in the file. */
enum { MAX_REORDER = 16 };

/* The frames may be larger than the container says, so each is held to the limit as it is begun. */
static int make_frame(AVCodecContext *decoder, AVFrame *frame, int flags)
{
    video *self = decoder->opaque;

    if (self->status == RN_OK)
        self->status =
            rn_make_pixels(self->reader, self->sample, 1, decoder->height, decoder->width, 3);
    const int error = self->status == RN_OK ? avcodec_default_get_buffer2(decoder, frame, flags)
                                            : AVERROR(EINVAL);

    if (error == AVERROR(ENOMEM))
        self->status = rn_fail(self->reader, "out of memory");
    return error;
}

/* The times that the decoder passes from packets to frames are replaced by their numbers. */
static void send_packet(video *self, int64_t wanted)
{
    const int64_t number = self->next_entry - 1, frame = self->entries[number].frame;

    self->packet->pts = frame;
    self->packet->dts = number;
    self->decoder->skip_frame =
        self->is_stamped && frame < wanted && wanted < self->frames - MAX_REORDER
            ? AVDISCARD_NONREF
            : AVDISCARD_DEFAULT;
    if (avcodec_send_packet(self->decoder, self->packet) < 0)
        self->is_damaged = true;
}

/* Without stamps, the packet that pushed a frame out of the decoder tells its number. */
static int64_t number_of(const video *self, const AVFrame *frame)
{
    if (self->is_stamped)
        return frame->pts;
    return frame->pkt_dts == AV_NOPTS_VALUE ? self->frame_number + 1 : frame->pkt_dts - self->delay;
}

/* Stops at the first frame that is not before `wanted`, or at the last. */
static rn_status decode_until(video *self, int64_t wanted)
{
    while (self->status == RN_OK && self->frame_number < wanted) {
        const int error = avcodec_receive_frame(self->decoder, self->incoming);

        self->is_damaged |= error == AVERROR_INVALIDDATA;
        if (error == 0) {
            self->frame_number = number_of(self, self->incoming);
            self->is_damaged |= self->incoming->decode_error_flags != 0;
            av_frame_unref(self->frame);
            av_frame_move_ref(self->frame, self->incoming);
        } else if (error != AVERROR_EOF && read_packet(self)) {
            send_packet(self, wanted);
        } else if (error == AVERROR_EOF || avcodec_send_packet(self->decoder, NULL) < 0) {
            break;
        }
    }
    return self->status;
}

static rn_status restart_at(video *self, int64_t key, int64_t wanted)
{
    avcodec_flush_buffers(self->decoder);
    self->frame_number = -1;
    RN_TRY(seek_packet(self, key));
    send_packet(self, wanted);
    return RN_OK;
}

rn_status start_decoding(video *self)
{
    const enum AVCodecID id = self->stream->codecpar->codec_id;
    const AVCodec *codec = avcodec_find_decoder(id);

    if (!codec)
        return rn_fail(self->reader, "FFmpeg has no decoder for its codec, %s",
                       avcodec_get_name(id));
    avcodec_free_context(&self->decoder);
    NEED(self, self->decoder = avcodec_alloc_context3(codec));
    int error = avcodec_parameters_to_context(self->decoder, self->stream->codecpar);

    self->decoder->thread_count = 1;
    self->decoder->opaque = self;
    self->decoder->get_buffer2 = make_frame;
    /* Otherwise it learns how far frames are reordered by dropping some. */
    if (id == AV_CODEC_ID_H264)
        self->decoder->strict_std_compliance = FF_COMPLIANCE_STRICT;
    if (error < 0 || (error = avcodec_open2(self->decoder, codec, NULL)) < 0)
        return fail_with(self, "its decoder cannot start", error);
    RN_TRY(restart_at(self, 0, 0));
    RN_TRY(decode_until(self, 0));
    if (self->frame_number < 0)
        return rn_fail(self->reader, "none of its frames can be decoded");
    if (!self->is_stamped) {
        self->delay = self->frame_number;
        self->frame_number = 0;
    }
    return RN_OK;
}

/* The last key packet that is not shown after the frame. */
static int64_t key_before(const video *self, int64_t index)
{
    const int64_t lead =
        self->decoder->has_b_frames ? MAX_REORDER + self->decoder->has_b_frames : 0;
    int64_t key = self->is_stamped ? index + self->entry_count - self->frames + MAX_REORDER
                                   : index + self->delay - lead;

    for (key = FFMIN(key, self->entry_count - 1); key > 0; key--) {
        const entry *one = &self->entries[key];

        if (one->is_key && (!self->is_stamped || (one->is_shown && one->frame <= index)))
            return key;
    }
    return 0;
}

/* A frame that the file lacks, such as one that repeats the one before, yields to a neighbour. */
rn_status decode_frame(video *self, int64_t index)
{
    const int64_t key = key_before(self, index);

    if (index < self->answered || key > self->next_entry)
        RN_TRY(restart_at(self, key, index));
    self->answered = index;
    RN_TRY(decode_until(self, index));
    if (self->frame_number < 0 ||
        (self->is_damaged && FFABS(self->frame_number - index) > MAX_REORDER))
        return rn_fail(self->reader, "the video is damaged: frame %" PRId64 " cannot be decoded",
                       index);
    return RN_OK;
}
