/* The rarer kinds of video. They have a reader of their own so that a data set can do without
 * them: to some, a GIF among the clips is a preview of one. */
#include "video.h"

/* An animated PNG announces itself in a chunk that follows the header. */
static int32_t accepts(const uint8_t *start, uint64_t size)
{
    return size >= 4 && (memcmp(start, "GIF8", 4) == 0 ||
                         (memcmp(start, "\x89PNG", 4) == 0 && memmem(start, size, "acTL", 4)));
}

RN_READER(extra_video, 0,
          .summary = "Animated GIF and PNG, raw streams, MXF, DV and NUT, through FFmpeg.",
          .extensions = "gif, apng, h264, 264, h265, 265, hevc, m1v, mjpeg, mjpg, ivf, obu, y4m, "
                        "mxf, dv, nut",
          .accepts = accepts, .open_clip = open_clip, .read_frame = read_frame,
          .close_clip = close_clip, .open_stream = open_stream, .advance = advance_stream,
          .measure = measure_clip);
