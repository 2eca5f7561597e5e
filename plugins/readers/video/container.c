/* The file's packets: listing them, and returning to one. */
#include "video.h"

#include <libavutil/avstring.h>

enum {
    RUN_UP_BYTES = 1 << 16, /* for the parser of a bare stream to find its feet */
    NEAR_PACKETS = 16,      /* reading through these costs less than a seek */
};

/* These have no header and no index. */
#define BARE_STREAMS "mpeg,mpegts,mpegvideo,m4v,h264,hevc,mjpeg,jpeg_pipe"

/* None of these opens another file, as playlists and scripts would. */
static const char demuxers[] =
    BARE_STREAMS ",mov,avi,matroska,flv,asf,ogg,gif,apng,ivf,obu,yuv4mpegpipe,mxf,dv,nut";

static bool is_bare_stream(const video *self)
{
    return av_match_name(self->container->iformat->name, BARE_STREAMS);
}

/* In the others, they are FFmpeg's guesses. */
bool has_presentation_times(const video *self)
{
    return !is_bare_stream(self) && strcmp(self->container->iformat->name, "avi") != 0;
}

/* Cover art is no video. Of several videos, the one marked as the default is taken. */
static rn_status choose_stream(video *self)
{
    for (unsigned i = 0; i < self->container->nb_streams; i++) {
        AVStream *stream = self->container->streams[i];

        stream->discard = AVDISCARD_ALL;
        if (stream->codecpar->codec_type == AVMEDIA_TYPE_VIDEO &&
            !(stream->disposition & AV_DISPOSITION_ATTACHED_PIC) &&
            (!self->stream ||
             stream->disposition & ~self->stream->disposition & AV_DISPOSITION_DEFAULT))
            self->stream = stream;
    }
    if (!self->stream)
        return rn_fail(self->reader, "the file has no video stream");
    self->stream->discard = AVDISCARD_DEFAULT;
    return RN_OK;
}

rn_status open_container(video *self)
{
    AVDictionary *options = NULL;
    int error = av_dict_set(&options, "protocol_whitelist", "file", 0);

    avformat_close_input(&self->container);
    self->stream = NULL;
    self->next_entry = 0;
    if (error >= 0)
        error = av_dict_set(&options, "format_whitelist", demuxers, 0);
    if (error >= 0) /* for the size that the file states */
        error = av_dict_set(&options, "flv_full_metadata", "1", 0);
    if (error >= 0)
        error = avformat_open_input(&self->container, self->url, NULL, &options);
    av_dict_free(&options);
    /* This decodes frames, so it is kept for the formats that have no header. */
    if (error >= 0 && (is_bare_stream(self) || self->container->ctx_flags & AVFMTCTX_NOHEADER))
        error = avformat_find_stream_info(self->container, NULL);
    if (error < 0)
        return fail_with(self, "not a video in any known format, or cut short", error);
    return choose_stream(self);
}

int next_in_stream(video *self)
{
    int error;

    do {
        av_packet_unref(self->packet);
        error = av_read_frame(self->container, self->packet);
    } while (error >= 0 &&
             (self->packet->stream_index != self->stream->index || !self->packet->size));
    return error;
}

static rn_status add_entry(video *self, header_reader *headers)
{
    const AVPacket *packet = self->packet;
    const entry fresh = {.pts = packet->pts,
                         .dts = packet->dts,
                         .position = packet->pos,
                         .size = packet->size,
                         .frame = NONE,
                         .is_key = packet->flags & AV_PKT_FLAG_KEY,
                         .is_shown = !(packet->flags & AV_PKT_FLAG_DISCARD)};

    if (self->entry_count == MAX_FRAMES)
        return rn_fail(self->reader, "the video is longer than the limit of %d frames", MAX_FRAMES);
    NEED(self, av_dynarray2_add((void **)&self->entries, &self->entry_count, sizeof fresh,
                                (const uint8_t *)&fresh));
    return read_header(self, headers);
}

void note_duration(video *self)
{
    const AVPacket *packet = self->packet;

    if (packet->pts >= self->latest_pts && !(packet->flags & AV_PKT_FLAG_DISCARD)) {
        self->latest_pts = packet->pts;
        self->last_duration = (double)packet->duration * av_q2d(self->stream->time_base);
    }
}

rn_status note_end(video *self, int error)
{
    if (self->container->pb->error < 0 && self->container->pb->error != AVERROR_EOF)
        return fail_with(self, "the file cannot be read to its end", self->container->pb->error);
    self->is_damaged |= error != AVERROR_EOF;
    return RN_OK;
}

static rn_status add_entries(video *self, header_reader *headers)
{
    bool is_cut = false;
    int error;

    while ((error = next_in_stream(self)) >= 0) {
        RN_TRY(add_entry(self, headers));
        is_cut = self->packet->flags & AV_PKT_FLAG_CORRUPT;
        note_duration(self);
    }
    self->is_damaged = is_cut;
    RN_TRY(note_end(self, error));
    self->entry_count -= is_cut;
    self->is_damaged |= is_shorter_than_stated(self);
    self->next_entry = NONE;
    return self->entry_count ? RN_OK : rn_fail(self->reader, "the video has no frames");
}

rn_status list_packets(video *self)
{
    header_reader headers;
    rn_status status = open_headers(self, &headers);

    if (status == RN_OK)
        status = add_entries(self, &headers);
    close_headers(&headers);
    return status;
}

/* Has the demuxer seek to somewhere before the entry, and knows it by its place in the file. */
static bool jump_to(video *self, const entry *wanted)
{
    const int64_t stamp =
        wanted->pts != AV_NOPTS_VALUE && has_presentation_times(self) ? wanted->pts : wanted->dts;
    const int error =
        is_bare_stream(self)
            ? av_seek_frame(self->container, -1, FFMAX(0, wanted->position - RUN_UP_BYTES),
                            AVSEEK_FLAG_BYTE)
            : av_seek_frame(self->container, self->stream->index, stamp, AVSEEK_FLAG_BACKWARD);

    while (error >= 0 && next_in_stream(self) >= 0 && self->packet->pos <= wanted->position)
        if (self->packet->pos == wanted->position)
            return self->packet->size == wanted->size;
    return false;
}

/* Packets may share a place in the file, or have none. */
static bool has_own_place(const video *self, int number)
{
    const entry *one = &self->entries[number];

    return one->position >= 0 && (number == 0 || one[-1].position != one->position);
}

static bool jump_before(video *self, int number)
{
    while (number >= 0 && !has_own_place(self, number))
        number--;
    self->next_entry = number + 1;
    return number >= 0 && jump_to(self, &self->entries[number]);
}

/* False if the packets are not those that were listed, as after a seek in a damaged file. */
static bool read_on_to(video *self, int number)
{
    for (; self->next_entry <= number; self->next_entry++)
        if (next_in_stream(self) < 0 || self->packet->size != self->entries[self->next_entry].size)
            return false;
    return true;
}

rn_status fetch_packet(video *self, int number)
{
    const bool is_near = self->next_entry != NONE && self->next_entry <= number + 1 &&
                         number <= self->next_entry + NEAR_PACKETS;
    /* A demuxer hands over some things only once, such as a palette. */
    const bool needs_reopening = number == 0 && self->is_surveyed;

    if (!needs_reopening && (is_near || jump_before(self, number)) && read_on_to(self, number))
        return RN_OK;
    RN_TRY(open_container(self));
    if (read_on_to(self, number))
        return RN_OK;
    self->next_entry = NONE;
    return rn_fail(self->reader, "the file changed while it was being read");
}
