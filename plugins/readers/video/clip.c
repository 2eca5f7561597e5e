/* What the host calls. */
#include "video.h"

#include <inttypes.h>
#include <libavutil/avstring.h>
#include <pthread.h>

void close_clip(rn_reader *reader, rn_clip *clip)
{
    video *self = clip->handle;

    (void)reader;
    av_free(self->tone_map);
    sws_freeContext(self->scaler);
    av_frame_free(&self->rgb);
    av_frame_free(&self->incoming);
    end_pass(&self->pass);
    av_packet_free(&self->first_key);
    av_packet_free(&self->packet);
    avcodec_parameters_free(&self->codec);
    avformat_close_input(&self->container);
    av_free(self->times);
    av_free(self->frames);
    av_free(self->entries);
    av_free(self->url);
    av_free(self);
}

static void silence_ffmpeg(void)
{
    av_log_set_level(AV_LOG_QUIET);
}

static rn_status start_video(video *self, const char *path)
{
    /* The prefix keeps a name with a colon in it from being taken for an address. */
    NEED(self, (self->url = av_asprintf("file:%s", path)) && (self->packet = av_packet_alloc()) &&
                   (self->codec = avcodec_parameters_alloc()) &&
                   (self->incoming = av_frame_alloc()) && (self->rgb = av_frame_alloc()));
    if (stat(path, &self->file) != 0)
        return fail_with(self, "the file cannot be opened", AVERROR(errno));
    RN_TRY(open_container(self));
    NEED(self, avcodec_parameters_copy(self->codec, self->stream->codecpar) >= 0);
    return RN_OK;
}

rn_status open_file(rn_reader *reader, const char *path, rn_clip *clip)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    video *self = clip->handle = av_mallocz(sizeof *self);

    if (!self)
        return rn_fail(reader, "out of memory");
    pthread_once(&once, silence_ffmpeg);
    self->reader = reader;
    self->latest_pts = INT64_MIN;
    const rn_status status = start_video(self, path);

    if (status != RN_OK)
        close_clip(reader, clip);
    return status;
}

static rn_status index_video(video *self)
{
    RN_TRY(list_packets(self));
    if (!self->is_surveyed)
        RN_TRY(locate_frames_by_headers(self));
    if (self->is_surveyed)
        RN_TRY(locate_frames_by_decoding(self));
    if (!self->frame_count)
        return rn_fail(self->reader, "none of its frames can be decoded");
    return set_times(self);
}

rn_status open_clip(rn_reader *reader, const char *path, rn_clip *clip)
{
    RN_TRY(open_file(reader, path, clip));
    video *self = clip->handle;
    const rn_status status = index_video(self);

    clip->frames = self->frame_count;
    clip->times = self->times;
    if (status != RN_OK)
        close_clip(reader, clip);
    return status;
}

static rn_status decode_frame(video *self, int index)
{
    self->status = RN_OK;
    const rn_status status =
        self->is_surveyed ? find_surveyed_frame(self, index) : find_frame(self, index);

    if (status != RN_OK)
        end_pass(&self->pass);
    return status;
}

/* All frames are given the size of the first. */
static rn_status measure(video *self)
{
    RN_TRY(decode_frame(self, 0));
    if (self->pass.reached == NONE)
        return rn_fail(self->reader, "none of its frames can be decoded");
    return settle_size(self);
}

rn_status read_frame(rn_reader *reader, const rn_clip *clip, int64_t index, rn_sample *sample)
{
    video *self = clip->handle;

    if (!self->stream)
        return rn_fail(reader, "the file changed while it was being read");
    self->sample = sample;
    if (self->is_stream)
        return convert_frame(self);
    if (!self->width)
        RN_TRY(measure(self));
    RN_TRY(decode_frame(self, (int)index));
    if (self->pass.reached == NONE || FFABS(self->pass.reached - index) > MAX_REORDER)
        return rn_fail(reader, "the video is damaged: frame %" PRId64 " cannot be decoded", index);
    RN_TRY(convert_frame(self));
    if (self->is_damaged || (!self->is_surveyed && self->pass.has_met_damage) ||
        self->pass.reached != index)
        sample->notice = RN_DAMAGED_CLIP;
    return RN_OK;
}
