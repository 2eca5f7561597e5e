/* TIFF's layouts and kinds of value. `make parity` has many more, against tifffile. */
#include "seen.h"

#include <runner/random.h>

#include <tiffio.h>

SUITE(tiff);

enum { HEIGHT = 21, WIDTH = 37 };

/* The level L is stored as least + step * L. */
typedef struct kind {
    int bits, format;
    double least, step;
} kind;

typedef struct layout {
    int tile, rows; /* the side of a tile, or else the rows of a strip */
    bool planes, big_endian;
    int compression, photometric;
} layout;

static const kind bytes = {8, SAMPLEFORMAT_UINT, 0, 1};

static void store(uint8_t *row, int index, kind kind, int level)
{
    const double value = kind.least + kind.step * level;
    const int64_t whole = (int64_t)value;

    if (kind.format == SAMPLEFORMAT_IEEEFP)
        memcpy(row + index * kind.bits / 8,
               kind.bits == 32 ? (void *)&(float){(float)value} : (void *)&value, kind.bits / 8);
    else if (kind.bits % 8 == 0)
        memcpy(row + index * kind.bits / 8, &whole, kind.bits / 8);
    else
        for (int bit = 0, at = index * kind.bits; bit < kind.bits; bit++, at++)
            row[at / 8] |= (whole >> (kind.bits - 1 - bit) & 1) << (7 - at % 8);
}

static TIFF *start_page(TIFF *tiff, picture image, kind kind, layout layout)
{
    const int extras =
        image.channels -
        (layout.photometric == PHOTOMETRIC_RGB || layout.photometric == PHOTOMETRIC_YCBCR ? 3 : 1);

    TIFFSetField(tiff, TIFFTAG_IMAGELENGTH, image.height);
    TIFFSetField(tiff, TIFFTAG_IMAGEWIDTH, image.width);
    TIFFSetField(tiff, TIFFTAG_SAMPLESPERPIXEL, image.channels);
    TIFFSetField(tiff, TIFFTAG_EXTRASAMPLES, extras, (uint16_t[8]){0});
    TIFFSetField(tiff, TIFFTAG_BITSPERSAMPLE, kind.bits);
    TIFFSetField(tiff, TIFFTAG_SAMPLEFORMAT, kind.format);
    TIFFSetField(tiff, TIFFTAG_PHOTOMETRIC, layout.photometric);
    TIFFSetField(tiff, TIFFTAG_PLANARCONFIG,
                 layout.planes ? PLANARCONFIG_SEPARATE : PLANARCONFIG_CONTIG);
    TIFFSetField(tiff, TIFFTAG_COMPRESSION,
                 layout.compression ? layout.compression : COMPRESSION_NONE);
    if (layout.tile) {
        TIFFSetField(tiff, TIFFTAG_TILELENGTH, layout.tile);
        TIFFSetField(tiff, TIFFTAG_TILEWIDTH, layout.tile);
    } else
        TIFFSetField(tiff, TIFFTAG_ROWSPERSTRIP, layout.rows);
    return tiff;
}

static TIFF *start_tiff(const char *path, picture image, kind kind, layout layout)
{
    return start_page(TIFFOpen(path, layout.big_endian ? "wb" : "wl"), image, kind, layout);
}

static void write_block(TIFF *tiff, picture image, kind kind, layout layout, int plane, int top,
                        int left)
{
    const int samples = layout.planes ? 1 : image.channels,
              width = layout.tile ? layout.tile : image.width;
    const int rows = layout.tile ? layout.tile : (int)fmin(layout.rows, image.height - top);
    const tmsize_t row_bytes = (width * samples * kind.bits + 7) / 8, size = rows * row_bytes;
    uint8_t *block = lasting(size);

    for (int y = 0; y < rows && top + y < image.height; y++)
        for (int i = 0; i < width * samples && left + i / samples < image.width; i++)
            store(block + y * row_bytes, i, kind,
                  pixel(image, top + y, left)[layout.planes ? i * image.channels + plane : i]);
    if (layout.tile)
        TIFFWriteEncodedTile(tiff, TIFFComputeTile(tiff, left, top, 0, plane), block, size);
    else
        TIFFWriteEncodedStrip(tiff, TIFFComputeStrip(tiff, top, plane), block, size);
}

static void write_page(TIFF *tiff, picture image, kind kind, layout layout)
{
    for (int plane = 0; plane < (layout.planes ? image.channels : 1); plane++)
        for (int top = 0; top < image.height; top += layout.tile ? layout.tile : layout.rows)
            for (int left = 0; left < image.width; left += layout.tile ? layout.tile : image.width)
                write_block(tiff, image, kind, layout, plane, top, left);
}

static void finish_tiff(TIFF *tiff, picture image, kind kind, layout layout)
{
    write_page(tiff, image, kind, layout);
    TIFFClose(tiff);
}

static layout random_layout(rn_random *random, int channels)
{
    const int tiles[] = {0, 0, 16, 240};
    const int compressions[] = {COMPRESSION_NONE, COMPRESSION_LZW, COMPRESSION_ADOBE_DEFLATE};
    layout layout = {.tile = tiles[rn_below(random, COUNT(tiles))]};

    layout.rows = 1 + (int)rn_below(random, HEIGHT);
    layout.planes = rn_below(random, 2);
    layout.big_endian = rn_below(random, 2);
    layout.compression = compressions[rn_below(random, COUNT(compressions))];
    layout.photometric = channels >= 3 && rn_below(random, 2) ? PHOTOMETRIC_RGB
                         : rn_below(random, 4)                ? PHOTOMETRIC_MINISBLACK
                                                              : PHOTOMETRIC_MINISWHITE;
    return layout;
}

/* The pictures span their range, so that it is found from them. */
Test(tiff, any_layout_of_any_kind_of_value_gives_its_levels)
{
    enum { FILES = 8, AREA = HEIGHT * WIDTH };
    const kind kinds[] = {bytes,
                          {10, SAMPLEFORMAT_UINT, 9, 2},
                          {12, SAMPLEFORMAT_UINT, 100, 7},
                          {16, SAMPLEFORMAT_UINT, 51000, 4},
                          {16, SAMPLEFORMAT_INT, -1024, 8},
                          {32, SAMPLEFORMAT_INT, -2e9, 1},
                          {32, SAMPLEFORMAT_IEEEFP, -3, 0.25},
                          {64, SAMPLEFORMAT_IEEEFP, 0, 1e-9}};
    rn_random random = rn_random_for(1, "tiff", 0, 0);

    for (size_t k = 0; k < COUNT(kinds); k++)
        for (int channels = 1; channels <= 5; channels += 2) {
            const floats expected = {lasting(sizeof(float) * FILES * AREA * channels),
                                     (size_t)FILES * AREA * channels};
            float *next = expected.values;

            succeeds("mkdir -p set/a");
            for (int file = 0; file < FILES; file++) {
                const picture image = noise_picture(HEIGHT, WIDTH, channels, file);
                const layout layout = random_layout(&random, channels);
                const int inversion = layout.photometric == PHOTOMETRIC_MINISWHITE ? 255 : 0;

                image.bytes[0] = 0;
                image.bytes[1] = 255;
                finish_tiff(start_tiff(text("set/a/%d.tif", file), image, kinds[k], layout), image,
                            kinds[k], layout);
                for (int i = 0; i < AREA * channels; i++)
                    *next++ = (float)(pixel(image, 0, i % AREA)[i / AREA] ^ inversion);
            }
            const floats seen =
                batch_of(text("data.size=%dx%d data.channels=%d", HEIGHT, WIDTH, channels));

            cr_expect_eq(largest_difference(seen, expected), 0, "kind %zu, %d bands", k, channels);
        }
}

Test(tiff, a_palette_of_four_bits)
{
    const kind nibbles = {4, SAMPLEFORMAT_UINT, 0, 1};
    const layout tiles = {.tile = 16, .photometric = PHOTOMETRIC_PALETTE};
    const picture indices = noise_picture(HEIGHT, WIDTH, 1, 0),
                  colours = blank_picture(HEIGHT, WIDTH, 3);
    TIFF *tiff = start_tiff("x.tif", indices, nibbles, tiles);
    uint16_t palette[3][16];

    for (int i = 0; i < HEIGHT * WIDTH; i++)
        for (int c = 0, index = indices.bytes[i] %= 16; c < 3; c++)
            palette[c][index] = 257 * (pixel(colours, 0, i)[c] = (uint8_t)(index * (5 + 4 * c)));
    TIFFSetField(tiff, TIFFTAG_COLORMAP, palette[0], palette[1], palette[2]);
    finish_tiff(tiff, indices, nibbles, tiles);
    expect_decoded("x.tif", colours, 0, "");
}

Test(tiff, jpeg_tiles_of_ycbcr)
{
    const layout tiles = {
        .tile = 16, .compression = COMPRESSION_JPEG, .photometric = PHOTOMETRIC_YCBCR};
    const picture orange = plain_picture(32, 48, 200, 100, 20);
    TIFF *tiff = start_tiff("x.tif", orange, bytes, tiles);

    TIFFSetField(tiff, TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB);
    finish_tiff(tiff, orange, bytes, tiles);
    expect_decoded("x.tif", orange, 2, "");
}

static const layout rgb_strips = {.rows = 1, .photometric = PHOTOMETRIC_RGB};

Test(tiff, a_fourth_value_is_a_band_or_associated_alpha)
{
    const picture stored = {1, 1, 4, (uint8_t[]){51, 20, 0, 51}};

    finish_tiff(start_tiff("x.tif", stored, bytes, rgb_strips), stored, bytes, rgb_strips);
    expect_decoded("x.tif", plain_picture(1, 1, 51, 20, 0), 0, "");
    assert_has(read_file(".err"), "bands past a picture's colours are left out");
    assert_values(batch_of("data.size=1 data.channels=4"), VALUES(51, 20, 0, 51));
    TIFF *tiff = start_tiff("x.tif", stored, bytes, rgb_strips);

    TIFFSetField(tiff, TIFFTAG_EXTRASAMPLES, 1, &(uint16_t){EXTRASAMPLE_ASSOCALPHA});
    finish_tiff(tiff, stored, bytes, rgb_strips);
    expect_decoded("x.tif", plain_picture(1, 1, 131, 100, 80), 0, "data.background=100");
}

Test(tiff, without_stretching_grey_keeps_its_high_byte)
{
    const kind words = {16, SAMPLEFORMAT_UINT, 255, 256};
    const layout strips = {.rows = 5, .photometric = PHOTOMETRIC_MINISBLACK};
    const picture image = noise_picture(HEIGHT, WIDTH, 1, 0);

    finish_tiff(start_tiff("x.tif", image, words, strips), image, words, strips);
    expect_decoded("x.tif", image, 0, "data.stretch_range=no");
}

Test(tiff, the_thumbnail_of_a_raw_photo_is_no_sample)
{
    const picture thumbnail = plain_picture(1, 1, 1, 2, 3);

    write_picture("set/a/photo.png", plain_picture(1, 1, 7, 8, 9));
    TIFF *tiff = start_tiff("set/a/raw.DNG", thumbnail, bytes, rgb_strips);

    TIFFSetField(tiff, TIFFTAG_DNGVERSION, "\1\4\0");
    finish_tiff(tiff, thumbnail, bytes, rgb_strips);
    assert_values(batch_of("data.size=1 run.dir=run"), VALUES(7, 8, 9));
    succeeds("mv set/a/raw.DNG raw.tif");
    fails(1, "raw.tif: a raw camera file", "runner predict run/last.safetensors raw.tif");
    expect_decoded("raw.tif", thumbnail, 0, "data.layout=literal");
}

static const layout grey_strips = {.rows = 1, .photometric = PHOTOMETRIC_MINISBLACK};

/* Page N has the level 10 + N. The pages after the first are of the subfile type `others`. */
static void write_stack(const char *description, int pages, int others)
{
    succeeds("mkdir -p set/a");
    TIFF *tiff = TIFFOpen("set/a/x.tif", "w");

    for (int i = 0; i < pages; i++) {
        const picture page = {1, 1, 1, &(uint8_t){(uint8_t)(10 + i)}};

        start_page(tiff, page, bytes, grey_strips);
        TIFFSetField(tiff, TIFFTAG_SUBFILETYPE, i ? others : 0);
        if (i == 0)
            TIFFSetField(tiff, TIFFTAG_IMAGEDESCRIPTION, description);
        write_page(tiff, page, bytes, grey_strips);
        TIFFWriteDirectory(tiff);
    }
    TIFFClose(tiff);
}

#define OME(order, depth, list) \
    "<?xml version=\"1.0\"?><OME><Image><Pixels DimensionOrder=\"" order \
    "\" SizeC=\"3\" SizeT=\"1\" SizeZ=\"" depth "\">" list "</Pixels></Image></OME>"
#define PLANE(channel, page) "<TiffData FirstC=\"" channel "\" IFD=\"" page "\"/>"

Test(tiff, pages_are_bands_where_the_file_says_that_they_are_channels)
{
    const struct {
        const char *description;
        int pages;
        float levels[3];
        bool loses_pages;
    } cases[] = {
        {"ImageJ=1.53\nimages=3\nchannels=3\n", 3, {10, 11, 12}, false},
        {"ImageJ=1.53\nimages=6\nchannels=3\nslices=2\n", 6, {10, 11, 12}, true},
        {"ImageJ=1.53\nimages=3\nslices=3\n", 3, {10, 10, 10}, true},
        {"{\"shape\": [3, 1, 1], \"axes\": \"CYX\"}", 3, {10, 11, 12}, false},
        {"{\"shape\": [3, 2, 1, 1], \"axes\": \"CZYX\"}", 6, {10, 12, 14}, true},
        {"{\"shape\": [3, 1, 1]}", 3, {10, 10, 10}, true},
        {OME("XYCZT", "1", ""), 3, {10, 11, 12}, false},
        {OME("XYZCT", "2", "<TiffData IFD=\"0\" PlaneCount=\"6\"/>"), 6, {10, 12, 14}, true},
        {OME("XYCZT", "1", PLANE("0", "2") PLANE("1", "0") PLANE("2", "1")),
         3,
         {12, 10, 11},
         false},
        {OME("XYCZT", "1", PLANE("0", "0") PLANE("1", "0") PLANE("2", "0")),
         1,
         {10, 10, 10},
         false}};

    for (size_t i = 0; i < COUNT(cases); i++) {
        write_stack(cases[i].description, cases[i].pages, 0);
        assert_values(batch_of("data.size=1"), cases[i].levels, 3);
        cr_expect_eq(occurrences(read_file(".err"), "only the first is read"), cases[i].loses_pages,
                     "case %zu", i);
    }
    write_stack("A pyramid", 2, FILETYPE_REDUCEDIMAGE);
    batch_of("data.size=1");
    assert_lacks(read_file(".err"), "only the first");
    write_stack(cases[0].description, 2, 0);
    fails(1, "channel 3 of 3 has no page", "runner train tiny.ini " PLAIN);
    assert_values(batch_of("data.size=1 data.page_bands=no"), VALUES(10, 10, 10));
}

/* One row, which has GDAL's tag unless `no_data` is NULL. */
static void write_map(const char *no_data, float *row, size_t width)
{
    const TIFFFieldInfo tag = {TIFFTAG_GDAL_NODATA, -1, -1, TIFF_ASCII,
                               FIELD_CUSTOM,        1,  0,  (char *)"NoData"};

    succeeds("mkdir -p set/a");
    TIFF *tiff = start_tiff("set/a/x.tif", (picture){1, (int)width, 1, NULL},
                            (kind){32, SAMPLEFORMAT_IEEEFP, 0, 1}, grey_strips);

    TIFFMergeFieldInfo(tiff, &tag, 1);
    if (no_data)
        TIFFSetField(tiff, TIFFTAG_GDAL_NODATA, no_data);
    TIFFWriteScanline(tiff, row, 0, 0);
    TIFFClose(tiff);
}

Test(tiff, gaps_in_a_map_are_black_and_no_part_of_its_range)
{
    const char *const row = "data.channels=1 data.size=1x7";
    const struct {
        const char *tag;
        float gap;
    } cases[] = {{"-9999", -9999}, {"0", 0}, {"700.1", 700.1F}, {NULL, -9999}, {NULL, -3.4e38F}};

    for (size_t i = 0; i < COUNT(cases); i++) {
        const float gap = cases[i].gap;

        write_map(cases[i].tag, VALUES(gap, gap, gap, gap, 100, 300, 610));
        assert_values(batch_of(row), VALUES(0, 0, 0, 0, 0, 100, 255));
        if (cases[i].tag)
            assert_lacks(read_file(".err"), "outside");
    }
    /* In a CT scan, that is air. */
    write_map(NULL, VALUES(-999, -999, -999, -999, -979, -799, -489));
    assert_values(batch_of(row), VALUES(0, 0, 0, 0, 10, 100, 255));
}
