/* Reads a video of any length once, from its start to its end. Nothing is listed, so the memory
 * stays the same. The pass holds the frame on show, and `incoming` the one that will end it. */
#include "video.h"

rn_status open_stream(rn_reader *reader, const char *path, rn_clip *clip)
{
    RN_TRY(open_file(reader, path, clip));
    video *self = clip->handle;

    self->is_stream = true;
    self->clock = start_clock(self);
    return RN_OK;
}

/* After the last packet, the decoder is told to give what it still holds. */
static rn_status feed_decoder(video *self)
{
    const int error = next_in_stream(self);

    if (error < 0) {
        RN_TRY(note_end(self, error));
        self->is_damaged |= is_shorter_than_stated(self);
        self->is_drained = true;
        avcodec_send_packet(self->pass.decoder, NULL);
        return self->status;
    }
    self->entry_count += self->entry_count < INT_MAX;
    note_duration(self);
    self->is_damaged |= (self->packet->flags & AV_PKT_FLAG_CORRUPT) != 0;
    self->is_damaged |= avcodec_send_packet(self->pass.decoder, self->packet) < 0;
    return self->status;
}

/* `incoming` stays empty once the video is over. */
static rn_status decode_ahead(video *self)
{
    for (int error; (error = avcodec_receive_frame(self->pass.decoder, self->incoming)) < 0;) {
        RN_TRY(self->status);
        self->is_damaged |= error == AVERROR_INVALIDDATA;
        if (self->is_drained)
            return RN_OK;
        RN_TRY(feed_decoder(self));
    }
    self->is_damaged |= self->incoming->decode_error_flags != 0;
    advance_clock(self, &self->clock,
                  has_presentation_times(self) ? self->incoming->pts : self->incoming->pkt_dts);
    return RN_OK;
}

static bool has_frame_ahead(const video *self)
{
    return self->incoming->buf[0];
}

static rn_status start_decoding(video *self)
{
    self->pass = begin_pass(self, 0);
    RN_TRY(self->status);
    RN_TRY(decode_ahead(self));
    return has_frame_ahead(self) ? RN_OK
                                 : rn_fail(self->reader, "none of its frames can be decoded");
}

rn_status advance_stream(rn_reader *reader, rn_clip *clip, rn_sample *sample, double *end)
{
    video *self = clip->handle;

    (void)reader;
    self->sample = sample;
    if (!self->pass.decoder)
        RN_TRY(start_decoding(self));
    if (!has_frame_ahead(self))
        return RN_OK;
    av_frame_unref(self->pass.frame);
    av_frame_move_ref(self->pass.frame, self->incoming);
    if (clip->frames++ == 0)
        RN_TRY(settle_size(self));
    RN_TRY(decode_ahead(self));
    *end = self->clock.time;
    if (!has_frame_ahead(self))
        *end += self->last_duration > 0 ? self->last_duration : self->clock.step;
    if (self->is_damaged)
        sample->notice = RN_DAMAGED_CLIP;
    return RN_OK;
}

rn_status measure_clip(rn_reader *reader, const char *path, double enough, double *seconds)
{
    rn_clip clip = {0};

    RN_TRY(open_stream(reader, path, &clip));
    video *self = clip.handle;
    const AVPacket *packet = self->packet;
    const frame_clock *clock = &self->clock;

    for (*seconds = 0; *seconds <= enough && next_in_stream(self) >= 0;) {
        if (packet->flags & AV_PKT_FLAG_DISCARD)
            continue;
        advance_clock(self, &self->clock,
                      packet->dts != AV_NOPTS_VALUE ? packet->dts : packet->pts);
        /* Packets are out of order, which would mislead the clock's guesses. */
        *seconds = isinf(clock->known_stamp) ? clock->time : clock->known_time;
    }
    close_clip(reader, &clip);
    return RN_OK;
}
