/* Runs a decoder from a key packet on. Each pass has a new one, because even a flushed decoder
 * remembers things, and patches damage over with them. */
#include "video.h"

/* The host's limit is known only while a frame is being read. */
enum { MAX_PIXELS_WHILE_OPENING = 100000000 };

static rn_status check_size(video *self, int height, int width)
{
    if (self->sample)
        return rn_check_size(self->reader, self->sample, height, width);
    if ((int64_t)height * width > MAX_PIXELS_WHILE_OPENING)
        return rn_fail(self->reader, "%d x %d pixels is past the limit of %d for such a video",
                       width, height, MAX_PIXELS_WHILE_OPENING);
    return RN_OK;
}

/* The frames may be larger than the container says, so each is held to the limit as it is begun. */
static int make_frame(AVCodecContext *decoder, AVFrame *frame, int flags)
{
    video *self = decoder->opaque;

    if (self->status == RN_OK)
        self->status = check_size(self, decoder->height, decoder->width);
    const int error = self->status == RN_OK ? avcodec_default_get_buffer2(decoder, frame, flags)
                                            : AVERROR(EINVAL);

    if (error == AVERROR(ENOMEM))
        self->status = rn_fail(self->reader, "out of memory");
    self->begun = frame;
    return error;
}

/* Such as parameter sets, and the name of the encoder whose bugs the decoder must imitate. */
static void learn_settings(AVCodecContext *decoder, const AVPacket *first_key)
{
    decoder->skip_frame = AVDISCARD_ALL;
    avcodec_send_packet(decoder, first_key);
    avcodec_flush_buffers(decoder);
    decoder->skip_frame = AVDISCARD_DEFAULT;
}

static rn_status open_decoder(video *self, pass *pass)
{
    const enum AVCodecID id = self->codec->codec_id;
    const AVCodec *codec = avcodec_find_decoder(id);

    if (!codec)
        return rn_fail(self->reader, "FFmpeg has no decoder for its codec, %s",
                       avcodec_get_name(id));
    /* Some decoders take memory for the declared size as they start. */
    RN_TRY(check_size(self, FFMAX(1, self->codec->height), FFMAX(1, self->codec->width)));
    NEED(self, (pass->frame = av_frame_alloc()) && (pass->decoder = avcodec_alloc_context3(codec)));
    int error = avcodec_parameters_to_context(pass->decoder, self->codec);

    pass->decoder->thread_count = 1;
    pass->decoder->opaque = self;
    pass->decoder->get_buffer2 = make_frame;
    /* Otherwise it learns how far frames are reordered by dropping some. */
    if (id == AV_CODEC_ID_H264)
        pass->decoder->strict_std_compliance = FF_COMPLIANCE_STRICT;
    /* Or it may doubt sound frames that follow the start of an open GOP, and drop them. */
    if (pass->start > 0)
        pass->decoder->flags |= AV_CODEC_FLAG_OUTPUT_CORRUPT;
    if (error < 0 || (error = avcodec_open2(pass->decoder, codec, NULL)) < 0)
        return fail_with(self, "its decoder cannot start", error);
    if (pass->start > 0 && self->first_key)
        learn_settings(pass->decoder, self->first_key);
    return self->status;
}

pass begin_pass(video *self, int start)
{
    pass fresh = {
        .start = start, .next_packet = start, .packet = NONE, .reached = NONE, .answered = NONE};

    if (self->status == RN_OK)
        self->status = open_decoder(self, &fresh);
    return fresh;
}

/* After a seek, the frames that are shown before the key frame fail for want of earlier ones. */
static void note_damage(video *self, pass *pass, int packet)
{
    if (pass->start == 0 || self->entries[packet].frame >= self->entries[pass->start].frame)
        pass->has_met_damage = true;
}

/* The time that the decoder passes from a packet to its frame is replaced by the entry's number. */
static void send_packet(video *self, pass *pass)
{
    if ((self->status = fetch_packet(self, pass->next_packet)) != RN_OK)
        return;
    self->packet->pts = self->packet->dts = pass->next_packet++;
    /* A survey leaves it to the decoder to hide frames. */
    if (!self->is_surveyed)
        self->packet->flags &= ~AV_PKT_FLAG_DISCARD;
    self->begun = NULL;
    /* A frame is used by others before it comes out, which is too late to hear of its damage. */
    if (avcodec_send_packet(pass->decoder, self->packet) < 0 ||
        (self->may_skip && self->begun && self->begun->decode_error_flags))
        note_damage(self, pass, pass->next_packet - 1);
}

static void send_or_skip_packet(video *self, pass *pass)
{
    const entry *next = &self->entries[pass->next_packet];

    if (self->may_skip && next->is_skippable && next->frame < pass->answered) {
        pass->has_skipped = true;
        pass->next_packet++;
    } else {
        send_packet(self, pass);
    }
}

static void take_frame(video *self, pass *pass)
{
    const int64_t number = self->incoming->pts;

    pass->packet =
        number >= pass->start && number < pass->next_packet ? (int)number : pass->next_packet - 1;
    av_frame_unref(pass->frame);
    av_frame_move_ref(pass->frame, self->incoming);
    if (pass->frame->decode_error_flags)
        note_damage(self, pass, pass->packet);
}

bool next_frame(video *self, pass *pass, int packet_limit)
{
    while (self->status == RN_OK) {
        const int error = avcodec_receive_frame(pass->decoder, self->incoming);

        if (error == AVERROR_INVALIDDATA)
            note_damage(self, pass, FFMAX(pass->start, pass->next_packet - 1));
        if (error == 0) {
            take_frame(self, pass);
            return true;
        }
        if (error == AVERROR_EOF)
            return false;
        if (pass->next_packet == self->entry_count) {
            if (avcodec_send_packet(pass->decoder, NULL) < 0)
                return false;
        } else if (pass->next_packet < packet_limit) {
            send_or_skip_packet(self, pass);
        } else {
            return false;
        }
    }
    return false;
}

void end_pass(pass *pass)
{
    av_frame_free(&pass->frame);
    avcodec_free_context(&pass->decoder);
}

void adopt_pass(video *self, pass fresh)
{
    end_pass(&self->pass);
    self->pass = fresh;
}
