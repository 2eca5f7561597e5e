/* The file's packets: listing them, and returning to one. */
#include "video.h"

enum {
    MAX_PACKETS = 200000,
    RUN_UP_BYTES = 1 << 16, /* for the parser of an MPEG stream to find its feet */
    USUAL_RATE = 25,
    RESTART_SECONDS = 1,
};

/* None of these opens another file, as playlists and scripts would. */
static const char demuxers[] = "mov,avi,matroska,mpeg,mpegts,mpegvideo,flv,asf,ogg";

static bool is_mpeg_stream(const video *self)
{
    return strncmp(self->container->iformat->name, "mpeg", 4) == 0;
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
    if (error >= 0)
        error = avformat_open_input(&self->container, self->url, NULL, &options);
    av_dict_free(&options);
    /* This decodes frames, so it is kept for the formats that have no header. */
    if (error >= 0 && (is_mpeg_stream(self) || self->container->ctx_flags & AVFMTCTX_NOHEADER))
        error = avformat_find_stream_info(self->container, NULL);
    if (error < 0)
        return fail_with(self, "not a video in any known format, or cut short", error);
    return choose_stream(self);
}

static int next_in_stream(video *self)
{
    int error;

    do {
        av_packet_unref(self->packet);
        error = av_read_frame(self->container, self->packet);
    } while (error >= 0 &&
             (self->packet->stream_index != self->stream->index || !self->packet->size));
    return error;
}

bool read_packet(video *self)
{
    if (self->next_entry == self->entry_count || next_in_stream(self) < 0)
        return false;
    self->next_entry++;
    return true;
}

static int by_pts(const void *a, const void *b)
{
    const int64_t one = (*(entry *const *)a)->pts, other = (*(entry *const *)b)->pts;

    return (one > other) - (one < other);
}

/* Frames without a time, or a little out of order, are spread between their neighbours. Where
 * times start again, as in recordings that were joined, the frames go on at the same rate. */
static void set_times(video *self, entry *const *shown, double last_duration)
{
    const AVRational rate = self->stream->avg_frame_rate;
    double step = rate.num > 0 && rate.den > 0 ? 1 / av_q2d(rate) : 1.0 / USUAL_RATE;
    double known_time = INFINITY;

    self->times[0] = 0;
    for (int64_t i = 0, known = 0; i < self->frames; i++) {
        const int64_t stamp = self->is_stamped ? shown[i]->pts : shown[i]->dts;
        const double time =
            stamp == AV_NOPTS_VALUE ? NAN : (double)stamp * av_q2d(self->stream->time_base);

        if (time > known_time) {
            step = (time - known_time) / (double)(i - known);
            for (int64_t at = known + 1; at <= i; at++)
                self->times[at] = self->times[at - 1] + step;
        }
        if (time > known_time || time < known_time - RESTART_SECONDS) {
            known = i;
            known_time = time;
        }
        self->times[i + 1] = self->times[i] + step;
    }
    if (last_duration > 0)
        self->times[self->frames] = self->times[self->frames - 1] + last_duration;
}

static rn_status number_frames(video *self, double last_duration)
{
    NEED(self, self->times = av_malloc_array((size_t)self->entry_count + 1, sizeof(double)));
    entry **shown = av_malloc_array((size_t)self->entry_count + 1, sizeof(entry *));

    NEED(self, shown);
    /* In these, presentation times are FFmpeg's guesses. */
    self->is_stamped = !is_mpeg_stream(self) && strcmp(self->container->iformat->name, "avi") != 0;
    for (entry *one = self->entries; one < self->entries + self->entry_count; one++)
        if (one->is_shown) {
            shown[self->frames++] = one;
            self->is_stamped &= one->pts != AV_NOPTS_VALUE;
        }
    if (self->is_stamped)
        qsort(shown, (size_t)self->frames, sizeof(entry *), by_pts);
    for (int64_t i = 0; i < self->frames; i++)
        shown[i]->frame = i;
    set_times(self, shown, last_duration);
    av_free(shown);
    return self->frames ? RN_OK : rn_fail(self->reader, "the video has no frames");
}

/* Passes the four-byte name of a Matroska element, and its size. A stream's is unknown: 0. */
static int64_t element_size(AVIOContext *file)
{
    avio_rb32(file);
    const int first = avio_r8(file), digits = av_log2((unsigned)first);
    int64_t size = first & ((1 << digits) - 1), unknown = (1 << digits) - 1;

    for (int more = 7 - digits; more > 0; more--) {
        size = size << 8 | avio_r8(file);
        unknown = unknown << 8 | 0xff;
    }
    return size == unknown ? 0 : size;
}

/* Matroska's demuxer ends quietly at a cut, but the element after the header states its size. */
static bool is_cut_matroska(const video *self)
{
    AVIOContext *file = self->container->pb;
    const int64_t position = avio_tell(file);

    if (strncmp(self->container->iformat->name, "matroska", 8) != 0 ||
        avio_seek(file, 0, SEEK_SET) < 0)
        return false;
    avio_skip(file, element_size(file));
    const int64_t promised = element_size(file);
    const bool is_cut = promised > avio_size(file) - avio_tell(file);

    avio_seek(file, position, SEEK_SET);
    return is_cut;
}

rn_status list_packets(video *self)
{
    const AVPacket *packet = self->packet;
    int64_t capacity = 0, latest = INT64_MIN;
    double last_duration = 0;
    bool is_cut = false;
    int error;

    while ((error = next_in_stream(self)) >= 0) {
        if (self->entry_count == MAX_PACKETS)
            return rn_fail(self->reader, "the video is longer than the limit of %d frames",
                           MAX_PACKETS);
        if (self->entry_count == capacity) {
            capacity = FFMAX(256, 2 * capacity);
            NEED(self, av_reallocp_array(&self->entries, (size_t)capacity, sizeof(entry)) == 0);
        }
        self->entries[self->entry_count++] = (entry){packet->pts,
                                                     packet->dts,
                                                     packet->pos,
                                                     -1,
                                                     packet->size,
                                                     packet->flags & AV_PKT_FLAG_KEY,
                                                     !(packet->flags & AV_PKT_FLAG_DISCARD)};
        is_cut = packet->flags & AV_PKT_FLAG_CORRUPT;
        if (packet->pts >= latest && !(packet->flags & AV_PKT_FLAG_DISCARD)) {
            latest = packet->pts;
            last_duration = (double)packet->duration * av_q2d(self->stream->time_base);
        }
    }
    if (self->container->pb->error < 0 && self->container->pb->error != AVERROR_EOF)
        return fail_with(self, "the file cannot be read to its end", self->container->pb->error);
    self->is_damaged = is_cut || error != AVERROR_EOF || is_cut_matroska(self);
    self->next_entry = self->entry_count -= is_cut;
    return self->entry_count ? number_frames(self, last_duration)
                             : rn_fail(self->reader, "the video has no frames");
}

/* Has the demuxer seek to somewhere before the entry, and knows it by its place in the file. */
static bool jump_to(video *self, const entry *wanted)
{
    const int64_t stamp =
        wanted->pts != AV_NOPTS_VALUE && self->is_stamped ? wanted->pts : wanted->dts;
    const int error =
        is_mpeg_stream(self)
            ? av_seek_frame(self->container, -1, FFMAX(0, wanted->position - RUN_UP_BYTES),
                            AVSEEK_FLAG_BYTE)
            : av_seek_frame(self->container, self->stream->index, stamp, AVSEEK_FLAG_BACKWARD);

    while (error >= 0 && next_in_stream(self) >= 0 && self->packet->pos <= wanted->position)
        if (self->packet->pos == wanted->position)
            return self->packet->size == wanted->size;
    return false;
}

/* Packets may share a place in the file, or have none. */
static bool has_own_place(const video *self, int64_t number)
{
    const entry *one = &self->entries[number];

    return one->position >= 0 && (number == 0 || one[-1].position != one->position);
}

rn_status seek_packet(video *self, int64_t number)
{
    int64_t landmark = number;

    while (landmark >= 0 && !has_own_place(self, landmark))
        landmark--;
    if (landmark >= 0 && jump_to(self, &self->entries[landmark]))
        self->next_entry = landmark + 1;
    else
        RN_TRY(open_container(self));
    while (self->next_entry <= number)
        if (!read_packet(self))
            return rn_fail(self->reader, "the file changed while it was being read");
    return RN_OK;
}
