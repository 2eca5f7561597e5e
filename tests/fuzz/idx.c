/* An input is an images file and a labels file. What is read must be what they hold, and packing
 * them with gzip must change nothing. */
#include "fuzz.h"

#include "plugins/sources/vision/index/dataset.h"

#include <zlib.h>

#define IMAGES "images-idx3-ubyte"
#define LABELS "labels-idx1-ubyte"

static readers *idx;

static bool is_packed(input file)
{
    return file.size >= 2 && memcmp(file.data, "\x1f\x8b", 2) == 0;
}

static input packed(pool *pool, input file)
{
    enum { GZIP_SMALL_WINDOW = 16 + 9, ROOM_TO_SPARE = 256 };
    const size_t room = 2 * file.size + ROOM_TO_SPARE;
    char *out = NEW(pool, room, char);
    z_stream stream = {.next_in = (Bytef *)file.data,
                       .avail_in = (uInt)file.size,
                       .next_out = (Bytef *)out,
                       .avail_out = (uInt)room};

    CHECK(out && deflateInit2(&stream, 1, Z_DEFLATED, GZIP_SMALL_WINDOW, 1, 0) == Z_OK);
    CHECK(deflate(&stream, Z_FINISH) == Z_STREAM_END && deflateEnd(&stream) == Z_OK);
    return (input){out, stream.total_out};
}

static void prepare(void)
{
    static const char grey[] = "\0\0\x08\x03\0\0\0\x02\0\0\0\x02\0\0\0\x03"
                               "greypictures";
    static const char colour[] = "\0\0\x08\x04\0\0\0\x02\0\0\0\x01\0\0\0\x01\0\0\0\x03"
                                 "RGBrgb";
    static const char two[] = "\0\0\x08\x01\0\0\0\x02\x01\x00";
    const input images[] = {{grey, sizeof grey - 1}, {colour, sizeof colour - 1}};
    const input labels = {two, sizeof two - 1};
    pool pool = {0};

    idx = lasting_readers("[data]\nreaders = idx\n");
    for (size_t i = 0; i < COUNT(images); i++) {
        add_seed(joined(&pool, images[i], NEXT_PART, labels));
        add_seed(joined(&pool, packed(&pool, images[i]), NEXT_PART, packed(&pool, labels)));
    }
    add_bad_seed((input){"\0\0\x08\x01\x7f\xff\xff\xff", 8}, "it has 0 of 2147483647 bytes");
    pool_free(&pool);
}

/* The samples lie at the end of a plain file. */
static void check_samples(reader *reader, const rn_set *set, input images, input labels)
{
    const int64_t size = set->height * set->width * set->channels;
    canvas canvas = canvas_for(idx->settings);

    for (int64_t i = MAX(0, set->count - 16); i < set->count; i++) {
        const int64_t from_end = set->count - i;

        CHECK(is_packed(labels) || set->labels[i] == (uint8_t)labels.data[labels.size - from_end]);
        if (accepted(reader->calls->read(&reader->handle, set, i, &canvas.sample)))
            CHECK(is_packed(images) ||
                  memcmp(canvas.sample.pixels.data, images.data + images.size - from_end * size,
                         (size_t)size) == 0);
    }
    canvas_free(&canvas);
}

/* Leaves only the numbers in `set`. */
static bool read_set(input images, input labels, rn_set *set)
{
    reader *reader;

    put_file(IMAGES, images);
    put_file(is_packed(labels) ? LABELS ".gz" : LABELS, labels);
    remove(is_packed(labels) ? LABELS : LABELS ".gz");
    MUST(find_set_reader(idx, IMAGES, &reader));
    *set = (rn_set){.size = sizeof *set};
    if (!reader)
        return false;
    if (!accepted(reader->calls->open_set(&reader->handle, IMAGES, "", set))) {
        CHECK(strstr(reason(), "-ubyte"));
        return false;
    }
    check_samples(reader, set, images, labels);
    reader->calls->close_set(&reader->handle, set);
    return true;
}

static bool feed_idx(pool *scratch, input labels)
{
    const input images = next_part(&labels);
    rn_set plain, again;
    const bool taken = read_set(images, labels, &plain);

    if (!is_packed(images) && !is_packed(labels)) {
        CHECK(read_set(packed(scratch, images), packed(scratch, labels), &again) == taken);
        CHECK(!taken || (again.count == plain.count && again.fingerprint == plain.fingerprint));
    }
    return taken;
}

const harness idx_harness = {"idx", prepare, feed_idx, NEXT_PART "|\x1f\x8b\x08|\x7f\xff\xff\xff",
                             .quick_rounds = 1500};
