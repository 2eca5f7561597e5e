#include "video.h"

static bool holds(const uint8_t *start, uint64_t size, size_t at, const char *bytes)
{
    return size >= at + 4 && memcmp(start + at, bytes, 4) == 0;
}

static int32_t accepts(const uint8_t *start, uint64_t size)
{
    /* Sound and still pictures in MP4's container. */
    static const char *const other_brands[] = {"M4A ", "heic", "heix", "mif1", "avif", "crx "};

    for (size_t i = 0; i < FF_ARRAY_ELEMS(other_brands); i++)
        if (holds(start, size, 8, other_brands[i]))
            return false;
    return holds(start, size, 4, "ftyp") || holds(start, size, 4, "moov") ||
           (holds(start, size, 0, "RIFF") && holds(start, size, 8, "AVI ")) ||
           holds(start, size, 0, "\x1a\x45\xdf\xa3") || holds(start, size, 0, "\0\0\1\xba") ||
           holds(start, size, 0, "\0\0\1\xb3");
}

RN_READER(
    video, 0, .summary = "MP4, AVI, MKV, WebM and MPEG videos, through FFmpeg.",
    .extensions =
        "mp4, m4v, mov, 3gp, avi, mkv, webm, mpg, mpeg, m2v, vob, ts, mts, m2ts, flv, wmv, ogv",
    .accepts = accepts, .open_clip = open_clip, .read_frame = read_frame, .close_clip = close_clip,
    .open_stream = open_stream, .advance = advance_stream, .measure = measure_clip);
