/* Half the frames of a usual H.264 video serve no other, and a seek can leave them out. That must
 * not change any pixel, even in a damaged file. The decoder reacts to a gap in the numbers of the
 * frames that it is sent, so these numbers are checked here. Only the framing of MP4, Matroska and
 * FLV is known; any doubt means that nothing is left out. */
#include "video.h"

enum { SLICE = 1, IDR_SLICE = 5, SEI = 6, DELIMITER = 9, FILLER = 12 };

/* Past the end, there are zeros. */
typedef struct bits {
    const uint8_t *bytes;
    int64_t size, at;
} bits;

static int read_bits(bits *from, int count)
{
    int value = 0;

    for (; count > 0; count--, from->at++)
        value = 2 * value +
                (from->at / 8 < from->size && from->bytes[from->at / 8] & 0x80 >> from->at % 8);
    return value;
}

static int read_golomb(bits *from)
{
    int zeros = 0;

    while (zeros < 24 && !read_bits(from, 1))
        zeros++;
    return (1 << zeros) - 1 + read_bits(from, zeros);
}

/* From the first sequence parameter set (H.264, 7.3.2.1.1); 0 if that is not plain. */
static int frame_number_bits(bits *set)
{
    enum { HIGH_PROFILE = 100, CHROMA_444 = 3, MAX_BITS = 16 };
    const int profile = read_bits(set, 8);

    read_bits(set, 16); /* constraints and level */
    read_golomb(set);   /* the set's number */
    if (profile >= HIGH_PROFILE) {
        if (read_golomb(set) == CHROMA_444 && read_bits(set, 1))
            return 0;
        read_golomb(set); /* the depths of luma and chroma, and whether it is lossless */
        read_golomb(set);
        read_bits(set, 1);
        if (read_bits(set, 1)) /* scaling lists */
            return 0;
    }
    const int count = 4 + read_golomb(set);

    return count <= MAX_BITS ? count : 0;
}

bool begin_numbering(h264_numbering *self, const AVCodecParameters *codec)
{
    enum { LENGTH_SIZE_AT = 4, FIRST_SET_AT = 9 };

    if (codec->codec_id != AV_CODEC_ID_H264 || codec->extradata_size <= FIRST_SET_AT ||
        codec->extradata[0] != 1)
        return false;
    bits set = {codec->extradata + FIRST_SET_AT, codec->extradata_size - FIRST_SET_AT, 0};

    *self = (h264_numbering){.length_size = (codec->extradata[LENGTH_SIZE_AT] & 3) + 1,
                             .number_bits = frame_number_bits(&set),
                             .next_number = NONE};
    return self->number_bits > 0;
}

typedef struct slice {
    bool is_reference, is_idr, is_first;
    int frame_number;
} slice;

/* H.264, 7.3.3. */
static slice read_slice(const h264_numbering *self, const uint8_t *unit, int64_t size)
{
    bits header = {unit + 1, size - 1, 0};
    const int first_macroblock = read_golomb(&header);

    read_golomb(&header); /* its type, and its picture parameter set */
    read_golomb(&header);
    return (slice){*unit & 0x60, (*unit & 0x1f) == IDR_SLICE, first_macroblock == 0,
                   read_bits(&header, self->number_bits)};
}

static bool continues(const slice *first, slice next)
{
    return !next.is_first && next.is_reference == first->is_reference &&
           next.is_idr == first->is_idr && next.frame_number == first->frame_number;
}

bool follows_numbering(h264_numbering *self, const AVPacket *packet, bool *is_skippable)
{
    const uint8_t *unit = packet->data, *end = unit + packet->size;
    slice first = {.frame_number = NONE};
    bool has_settings = false;

    for (int64_t size; end - unit > self->length_size; unit += size) {
        size = 0;
        for (int i = 0; i < self->length_size; i++)
            size = size << 8 | *unit++;
        if (size == 0 || size > end - unit)
            return false;
        const int type = *unit & 0x1f;

        if (type != SLICE && type != IDR_SLICE)
            has_settings |= type != SEI && type != DELIMITER && type != FILLER;
        else if (first.frame_number == NONE)
            first = read_slice(self, unit, size);
        else if (!continues(&first, read_slice(self, unit, size)))
            return false;
    }
    const int due = first.is_idr ? 0 : self->next_number;

    if (!first.is_first || (due != NONE && first.frame_number != due))
        return false;
    self->next_number = (first.frame_number + first.is_reference) % (1 << self->number_bits);
    *is_skippable = !first.is_reference && !has_settings;
    return true;
}
