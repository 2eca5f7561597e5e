/* What FFmpeg's parsers do not tell about H.264 and HEVC, in the framing of MP4, Matroska and FLV.
 *
 * Half the frames of a usual H.264 video serve no other, and a seek can leave them out. That must
 * not change any pixel, even in a damaged file. The decoder reacts to a gap in the numbers of the
 * frames that it is sent, so these numbers are checked here. In any doubt, nothing is left out. */
#include "video.h"

enum { SLICE = 1, IDR_SLICE = 5, SEI = 6, PICTURE_SET = 8, DELIMITER = 9, FILLER = 12 };
enum { HEVC_PICTURE_SET = 34 };

/* The network abstraction layer's units in a packet, each of which follows its length. */
typedef struct units {
    const uint8_t *bytes, *end;
    int64_t size; /* of the one at `bytes` */
    int length_size;
} units;

/* 0 for other codecs and framings. */
static int length_size_of(const AVCodecParameters *codec)
{
    const int at = codec->codec_id == AV_CODEC_ID_H264   ? 4
                   : codec->codec_id == AV_CODEC_ID_HEVC ? 21
                                                         : INT_MAX;

    return at < codec->extradata_size && codec->extradata[0] == 1 ? (codec->extradata[at] & 3) + 1
                                                                  : 0;
}

static units units_of(const AVCodecParameters *codec, const AVPacket *packet)
{
    return (units){packet->data, packet->data + packet->size, 0, length_size_of(codec)};
}

/* After the last one, `bytes` is at the end, unless the packet is damaged. */
static bool next_unit(units *self)
{
    self->bytes += self->size;
    self->size = 0;
    if (self->end - self->bytes <= self->length_size)
        return false;
    for (int i = 0; i < self->length_size; i++)
        self->size = self->size << 8 | *self->bytes++;
    return self->size > 0 && self->size <= self->end - self->bytes;
}

bool has_parameter_sets(const AVCodecParameters *codec, const AVPacket *packet)
{
    for (units unit = units_of(codec, packet); next_unit(&unit);)
        if (codec->codec_id == AV_CODEC_ID_H264 ? (*unit.bytes & 0x1f) == PICTURE_SET
                                                : *unit.bytes >> 1 == HEVC_PICTURE_SET)
            return true;
    return false;
}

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
    enum { FIRST_SET_AT = 9 };

    if (codec->codec_id != AV_CODEC_ID_H264 || codec->extradata_size <= FIRST_SET_AT ||
        !length_size_of(codec))
        return false;
    bits set = {codec->extradata + FIRST_SET_AT, codec->extradata_size - FIRST_SET_AT, 0};

    *self = (h264_numbering){
        .codec = codec, .number_bits = frame_number_bits(&set), .next_number = NONE};
    return self->number_bits > 0;
}

typedef struct slice {
    bool is_reference, is_idr, is_first;
    int frame_number;
} slice;

/* H.264, 7.3.3. */
static slice read_slice(const h264_numbering *self, units unit)
{
    bits header = {unit.bytes + 1, unit.size - 1, 0};
    const int first_macroblock = read_golomb(&header);

    read_golomb(&header); /* its type, and its picture parameter set */
    read_golomb(&header);
    return (slice){*unit.bytes & 0x60, (*unit.bytes & 0x1f) == IDR_SLICE, first_macroblock == 0,
                   read_bits(&header, self->number_bits)};
}

static bool continues(const slice *first, slice next)
{
    return !next.is_first && next.is_reference == first->is_reference &&
           next.is_idr == first->is_idr && next.frame_number == first->frame_number;
}

bool follows_numbering(h264_numbering *self, const AVPacket *packet, bool *is_skippable)
{
    units unit = units_of(self->codec, packet);
    slice first = {.frame_number = NONE};
    bool has_settings = false;

    while (next_unit(&unit)) {
        const int type = *unit.bytes & 0x1f;

        if (type != SLICE && type != IDR_SLICE)
            has_settings |= type != SEI && type != DELIMITER && type != FILLER;
        else if (first.frame_number == NONE)
            first = read_slice(self, unit);
        else if (!continues(&first, read_slice(self, unit)))
            return false;
    }
    const int due = first.is_idr ? 0 : self->next_number;

    if (unit.bytes != unit.end || !first.is_first || (due != NONE && first.frame_number != due))
        return false;
    self->next_number = (first.frame_number + first.is_reference) % (1 << self->number_bits);
    *is_skippable = !first.is_reference && !has_settings;
    return true;
}
