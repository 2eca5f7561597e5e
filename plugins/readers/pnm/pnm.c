/* PBM, PGM and PPM pictures, as text or as bytes. Netpbm's own library reports errors through
 * global state, so threads cannot share it. */
#include <runner/reader.h>

#include <string.h>

typedef struct source {
    const uint8_t *at, *end;
} source;

static bool is_blank(uint8_t byte)
{
    return byte == ' ' || (byte >= '\t' && byte <= '\r');
}

static bool is_digit(uint8_t byte)
{
    return byte >= '0' && byte <= '9';
}

static void skip_blanks_and_comments(source *self)
{
    for (bool in_comment = false; self->at < self->end; self->at++) {
        in_comment = *self->at == '#' || (in_comment && *self->at != '\n' && *self->at != '\r');
        if (!in_comment && !is_blank(*self->at))
            return;
    }
}

/* -1 if there is none. */
static int64_t read_number(source *self, int most_digits)
{
    int64_t number = -1;

    skip_blanks_and_comments(self);
    while (most_digits-- && self->at < self->end && is_digit(*self->at))
        number = 10 * (number < 0 ? 0 : number) + *self->at++ - '0';
    return number;
}

enum { LONGEST_NUMBER = 18 };

static int32_t accepts(const uint8_t *start, uint64_t size)
{
    if (size < 4 || start[0] != 'P' || start[1] < '1' || start[1] > '6' ||
        !(is_blank(start[2]) || start[2] == '#'))
        return false;
    source header = {start + 2, start + size};

    return read_number(&header, 1) >= 0 || header.at == header.end;
}

static void store(const rn_raster *raster, int64_t index, int64_t value)
{
    if (raster->value_bytes == 2)
        ((uint16_t *)raster->data)[index] = (uint16_t)value;
    else
        ((uint8_t *)raster->data)[index] = (uint8_t)value;
}

/* A bitmap's digits need nothing between them. */
static bool read_text(source *self, const rn_raster *raster, bool is_bitmap)
{
    for (int64_t i = 0; i < raster->height * raster->width * raster->channels; i++) {
        const int64_t value = read_number(self, is_bitmap ? 1 : LONGEST_NUMBER);

        if (value < 0 || (double)value > raster->greatest)
            return false;
        store(raster, i, value);
    }
    return true;
}

/* They start after one blank. A bitmap's rows are packed, and wide values have the high byte first.
 */
static bool read_bytes(const source *self, const rn_raster *raster, bool is_bitmap)
{
    const int64_t length = raster->width * raster->channels;
    const int64_t row_bytes = is_bitmap ? (length + 7) / 8 : length * raster->value_bytes;

    if (self->end - self->at <= raster->height * row_bytes)
        return false;
    for (int64_t y = 0; y < raster->height; y++) {
        const uint8_t *row = self->at + 1 + y * row_bytes;

        if (!is_bitmap && raster->value_bytes == 1)
            memcpy((uint8_t *)raster->data + y * length, row, (size_t)length);
        else
            for (int64_t x = 0; x < length; x++)
                store(raster, y * length + x,
                      is_bitmap ? row[x / 8] >> (7 - x % 8) & 1 : row[2 * x] << 8 | row[2 * x + 1]);
    }
    return true;
}

static rn_status decode(rn_reader *reader, const uint8_t *file, uint64_t size, rn_sample *sample)
{
    if (!accepts(file, size))
        return rn_fail(reader, "not a PBM, PGM or PPM picture");
    source source = {file + 2, file + size};
    const bool is_text = file[1] <= '3', is_bitmap = file[1] == '1' || file[1] == '4';
    const int64_t width = read_number(&source, LONGEST_NUMBER);
    const int64_t height = read_number(&source, LONGEST_NUMBER);
    const int64_t greatest = is_bitmap ? 1 : read_number(&source, LONGEST_NUMBER);
    rn_raster raster = {.height = height,
                        .width = width,
                        .channels = file[1] == '3' || file[1] == '6' ? 3 : 1,
                        .value_bytes = greatest > UINT8_MAX ? 2 : 1,
                        .inverted = is_bitmap,
                        .greatest = (double)greatest};

    if (height < 0 || greatest < 1 || greatest > UINT16_MAX)
        return rn_fail(reader, "truncated or damaged PNM: its header is wrong");
    RN_TRY(rn_make_raster(reader, sample, &raster));
    if (is_text ? read_text(&source, &raster, is_bitmap) : read_bytes(&source, &raster, is_bitmap))
        return RN_OK;
    return rn_fail(reader, "truncated or damaged PNM: it lacks some of its values");
}

RN_READER(pnm, 0, .summary = "PBM, PGM and PPM pictures.", .extensions = "pbm, pgm, ppm, pnm",
          .accepts = accepts, .decode = decode);
