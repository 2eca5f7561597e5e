/* A reader of ABI 1.0 with every callback. Its files are the word "shade" and one byte, and its
 * pictures are flat. The same file serves as a picture, a clip or a set. */
#include <runner/reader.h>

#include <string.h>

enum { SIDE = 8, COUNT = 6, SHADE_AT = 5 };

typedef struct {
    int64_t step;
} shades;

static const rn_option options[] = {
    RN_INT(shades, step, "10", "From each frame or sample to the next."),
    RN_OPTIONS_END,
};

static rn_status paint(rn_reader *reader, rn_sample *sample, int64_t shade)
{
    RN_TRY(rn_make_pixels(reader, sample, 1, SIDE, SIDE, 1));
    memset(sample->pixels.data, (int)shade, (size_t)SIDE * SIDE);
    return RN_OK;
}

static int32_t accepts(const uint8_t *start, uint64_t size)
{
    return size > SHADE_AT && memcmp(start, "shade", SHADE_AT) == 0;
}

static rn_status decode(rn_reader *reader, const uint8_t *file, uint64_t size, rn_sample *sample)
{
    sample->notice = "it is flat";
    return size == SHADE_AT + 1 ? paint(reader, sample, file[SHADE_AT])
                                : rn_fail(reader, "it has %d bytes", (int)size);
}

static rn_status open_set(rn_reader *reader, const char *path, const char *labels, rn_set *set)
{
    static const int32_t classes[COUNT] = {0, 1, 2, 0, 1, 2};

    (void)reader, (void)path, (void)labels;
    *set = (rn_set){set->size, NULL, COUNT, classes, SIDE, SIDE, 1, 1234};
    return RN_OK;
}

static rn_status read_member(rn_reader *reader, const rn_set *set, int64_t index, rn_sample *sample)
{
    (void)set;
    return paint(reader, sample, index * ((const shades *)rn_state(reader))->step);
}

static void close_set(rn_reader *reader, rn_set *set)
{
    (void)reader, (void)set;
}

static rn_status open_clip(rn_reader *reader, const char *path, rn_clip *clip)
{
    static const double times[COUNT + 1] = {0, 0.5, 1, 1.5, 2, 2.5, 3};

    (void)reader, (void)path;
    *clip = (rn_clip){clip->size, NULL, COUNT, times};
    return RN_OK;
}

static rn_status read_frame(rn_reader *reader, const rn_clip *clip, int64_t index,
                            rn_sample *sample)
{
    (void)clip;
    return read_member(reader, NULL, index, sample);
}

static void close_clip(rn_reader *reader, rn_clip *clip)
{
    (void)reader, (void)clip;
}

RN_READER(shades, sizeof(shades), .summary = "Flat pictures.", .options = options,
          .extensions = "shade", .accepts = accepts, .decode = decode, .open_set = open_set,
          .read = read_member, .close_set = close_set, .open_clip = open_clip,
          .read_frame = read_frame, .close_clip = close_clip);
