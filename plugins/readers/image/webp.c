/* A WebP picture, or the first frame of an animation. */
#include "formats.h"

#include <errno.h>
#include <string.h>
#include <webp/decode.h>
#include <webp/demux.h>

static rn_status refuse_damaged(picture *self)
{
    return errno == ENOMEM ? rn_out_of_memory(self->reader)
                           : rn_fail(self->reader, "truncated or damaged WebP");
}

/* A frame may cover only a part of the picture, which is otherwise clear. */
static rn_status read_frame(picture *self, const WebPBitstreamFeatures *about,
                            const WebPIterator *frame)
{
    const bool is_part = frame->width < about->width || frame->height < about->height;
    const bool has_alpha = about->has_alpha || is_part;
    rn_raster raster = {.height = about->height,
                        .width = about->width,
                        .channels = has_alpha ? 4 : 3,
                        .alpha = has_alpha ? RN_STRAIGHT_ALPHA : RN_NO_ALPHA,
                        /* A lossless picture is held whole. */
                        .library_bytes = 4 * (uint64_t)about->height * (uint64_t)about->width};

    RN_TRY(make_raster(self, &raster));
    const int64_t row = raster.width * raster.channels, size = raster.height * row;
    const int64_t start = frame->y_offset * row + frame->x_offset * raster.channels;

    if (is_part)
        memset(raster.data, 0, (size_t)size);
    if (!(has_alpha ? WebPDecodeRGBAInto : WebPDecodeRGBInto)(
            frame->fragment.bytes, frame->fragment.size, (uint8_t *)raster.data + start,
            (size_t)(size - start), (int)row))
        return refuse_damaged(self);
    return RN_OK;
}

static rn_status read_picture(picture *self, const WebPDemuxer *chunks)
{
    WebPBitstreamFeatures about;
    WebPChunkIterator exif;

    if (WebPGetFeatures(self->file, self->size, &about) != VP8_STATUS_OK)
        return refuse_damaged(self);
    WebPIterator frame = {
        .width = about.width, .height = about.height, .fragment = {self->file, self->size}};

    if (about.has_animation && !(chunks && WebPDemuxGetFrame(chunks, 1, &frame)))
        return refuse_damaged(self);
    if (frame.num_frames > 1)
        self->sample->notice = RN_FIRST_ONLY;
    if (chunks && WebPDemuxGetChunk(chunks, "EXIF", 1, &exif))
        read_exif(self, exif.chunk.bytes, exif.chunk.size);
    return read_frame(self, &about, &frame);
}

rn_status decode_webp(picture *self)
{
    errno = 0;
    WebPDemuxer *chunks = WebPDemux(&(WebPData){self->file, self->size});
    const rn_status status = read_picture(self, chunks);

    WebPDemuxDelete(chunks);
    return status;
}
