/* For videos whose packets do not tell what the frames are: a packet may hold two frames or none,
 * or change the palette of those after it. Such a video is decoded once from its start, and each
 * frame is hashed. A seek is then trusted only if it leads to a frame with the right hash. */
#include "video.h"

#include <libavutil/imgutils.h>
#include <libavutil/intreadwrite.h>
#include <libavutil/murmur3.h>
#include <libavutil/pixdesc.h>

/* Before decoding starts again from the first packet. */
enum { KEYS_TRIED = 2 };

static void hash_planes(struct AVMurMur3 *hash, const AVFrame *frame)
{
    const AVPixFmtDescriptor *format = av_pix_fmt_desc_get(frame->format);

    for (int plane = 0; plane < av_pix_fmt_count_planes(frame->format); plane++) {
        const int shift = plane == 1 || plane == 2 ? format->log2_chroma_h : 0;
        const int length = av_image_get_linesize(frame->format, frame->width, plane);

        for (ptrdiff_t y = 0; y < AV_CEIL_RSHIFT(frame->height, shift); y++)
            av_murmur3_update(hash, frame->data[plane] + y * frame->linesize[plane],
                              (size_t)length);
    }
    if (format->flags & AV_PIX_FMT_FLAG_PAL)
        av_murmur3_update(hash, frame->data[1], AVPALETTE_SIZE);
}

static uint64_t digest_of(video *self, const AVFrame *frame)
{
    const int meaning[] = {frame->width,           frame->format,
                           (int)frame->colorspace, (int)frame->color_range,
                           (int)frame->color_trc,  (int)frame->color_primaries};
    struct AVMurMur3 *hash = av_murmur3_alloc();
    uint8_t digest[16];

    if (!hash) {
        self->status = rn_fail(self->reader, "out of memory");
        return 0;
    }
    av_murmur3_init(hash);
    av_murmur3_update(hash, (const uint8_t *)meaning, sizeof meaning);
    hash_planes(hash, frame);
    av_murmur3_final(hash, digest);
    av_free(hash);
    return AV_RL64(digest);
}

static rn_status survey(video *self, pass *pass)
{
    int key = 0;

    while (next_frame(self, pass, self->entry_count)) {
        if (self->entries[pass->packet].is_key)
            key = pass->packet;
        if (self->frame_count == MAX_FRAMES)
            return rn_fail(self->reader, "the video is longer than the limit of %d frames",
                           MAX_FRAMES);
        const location found = {pass->packet, key, pass->next_packet, digest_of(self, pass->frame)};

        NEED(self, av_dynarray2_add((void **)&self->frames, &self->frame_count, sizeof found,
                                    (const uint8_t *)&found));
    }
    return self->status;
}

rn_status locate_frames_by_decoding(video *self)
{
    self->may_skip = false;
    if (recall_survey(self))
        return RN_OK;
    pass whole = begin_pass(self, 0);
    const rn_status status = survey(self, &whole);

    self->is_damaged |= whole.has_met_damage;
    end_pass(&whole);
    if (status == RN_OK)
        remember_survey(self);
    return status;
}

static bool search_for(video *self, pass *pass, int index)
{
    const location *wanted = &self->frames[index];

    while (pass->packet == NONE || digest_of(self, pass->frame) != wanted->digest)
        if (!next_frame(self, pass, wanted->packets_sent + 1)) {
            end_pass(pass);
            return false;
        }
    pass->reached = index;
    return true;
}

static bool search_from(video *self, int key, int index)
{
    pass fresh = begin_pass(self, key);

    if (!search_for(self, &fresh, index)) {
        end_pass(&fresh);
        return false;
    }
    adopt_pass(self, fresh);
    return true;
}

/* This repeats the survey, so it cannot miss. */
static rn_status count_from_start(video *self, int index)
{
    pass *whole = &self->pass;

    adopt_pass(self, begin_pass(self, 0));
    while (whole->reached < index && next_frame(self, whole, self->entry_count))
        whole->reached++;
    return self->status;
}

static int key_before(const video *self, int number)
{
    while (--number > 0 && !self->entries[number].is_key)
        continue;
    return number;
}

rn_status find_surveyed_frame(video *self, int index)
{
    const bool can_go_on = self->pass.decoder && self->pass.reached <= index;
    const int position = can_go_on ? self->pass.next_packet : 0;
    int key = self->frames[index].key;

    for (int tries = 0; tries < KEYS_TRIED && key > position; tries++, key = key_before(self, key))
        if (search_from(self, key, index))
            return self->status;
    if (can_go_on && search_for(self, &self->pass, index))
        return self->status;
    return count_from_start(self, index);
}
