/* Farbfeld pictures: "farbfeld", a width and a height of 32 bits, and then red, green, blue and
 * alpha in 16 bits each. All of them have their high byte first. */
#include <runner/reader.h>

#include <string.h>

enum { HEADER_BYTES = 16, PIXEL_BYTES = 8 };

static int64_t number_at(const uint8_t *bytes)
{
    return (int64_t)bytes[0] << 24 | bytes[1] << 16 | bytes[2] << 8 | bytes[3];
}

static int32_t accepts(const uint8_t *start, uint64_t size)
{
    return size >= 8 && memcmp(start, "farbfeld", 8) == 0;
}

static rn_status decode(rn_reader *reader, const uint8_t *file, uint64_t size, rn_sample *sample)
{
    if (size < HEADER_BYTES)
        return rn_fail(reader, "the header is cut short");
    const int64_t width = number_at(file + 8), height = number_at(file + 12);

    RN_TRY(rn_make_pixels(reader, sample, 1, height, width, 3));
    if ((size - HEADER_BYTES) / PIXEL_BYTES < (uint64_t)(height * width))
        return rn_fail(reader, "the pixels are cut short");
    for (int64_t i = 0; i < height * width; i++)
        for (int64_t colour = 0; colour < 3; colour++)
            sample->pixels.data[3 * i + colour] = file[HEADER_BYTES + PIXEL_BYTES * i + 2 * colour];
    return RN_OK;
}

RN_READER(THE_NAME, 0, .summary = "Farbfeld pictures, without their alpha.", .extensions = "ff",
          .accepts = accepts, .decode = decode);
