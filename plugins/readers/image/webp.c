#include "formats.h"

#include <errno.h>
#include <webp/decode.h>
#include <webp/demux.h>

static void find_exif(picture *self)
{
    WebPDemuxer *chunks = WebPDemux(&(WebPData){self->file, self->size});
    WebPChunkIterator exif;

    if (chunks && WebPDemuxGetChunk(chunks, "EXIF", 1, &exif)) {
        read_exif(self, exif.chunk.bytes, exif.chunk.size);
        WebPDemuxReleaseChunkIterator(&exif);
    }
    WebPDemuxDelete(chunks);
}

rn_status decode_webp(picture *self)
{
    WebPBitstreamFeatures about;

    if (WebPGetFeatures(self->file, self->size, &about) != VP8_STATUS_OK)
        return rn_fail(self->reader, "truncated or damaged WebP");
    if (about.has_animation)
        return rn_fail(self->reader, "an animated WebP is not one picture");
    RN_TRY(make_room(self, about.height, about.width, 3));
    errno = 0;
    if (!WebPDecodeRGBInto(self->file, self->size, self->sample->pixels.data,
                           (size_t)about.height * (size_t)about.width * 3, about.width * 3))
        return errno == ENOMEM ? out_of_memory(self)
                               : rn_fail(self->reader, "truncated or damaged WebP");
    find_exif(self);
    return RN_OK;
}
