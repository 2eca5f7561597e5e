/* IDX files, as MNIST and its relatives come in: plain or gzipped, and read whole into memory. */
#include "signature.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <xxhash.h>
#include <zlib.h>

enum { MAX_AXES = 4, FIRST_PIECE = 1 << 20 };

#define MAX_BYTES 0x1p34

typedef struct array {
    int rank;
    int64_t shape[MAX_AXES];
    size_t size;
    uint8_t *bytes;
} array;

typedef struct contents {
    array images, labels;
    int32_t *classes;
} contents;

static rn_status refuse_stream(rn_reader *reader, gzFile file, const char *path, const char *lack)
{
    int code;
    const char *why = gzerror(file, &code);

    return code == Z_OK || code == Z_BUF_ERROR ? rn_fail(reader, "%s is truncated: %s", path, lack)
                                               : rn_fail(reader, "damaged file %s", why);
}

static rn_status read_header(rn_reader *reader, gzFile file, const char *path, array *array)
{
    uint8_t word[4];
    double size = 1;

    if (gzfread(word, sizeof word, 1, file) != 1)
        return refuse_stream(reader, file, path, "it has no header");
    if (word[0] || word[1] || word[2] != UNSIGNED_BYTE || word[3] < 1 || word[3] > MAX_AXES)
        return rn_fail(reader, "%s is not an IDX file of bytes", path);
    array->rank = word[3];
    for (int axis = 0; axis < array->rank; axis++) {
        if (gzfread(word, sizeof word, 1, file) != 1)
            return refuse_stream(reader, file, path, "its header is incomplete");
        array->shape[axis] = (int64_t)word[0] << 24 | word[1] << 16 | word[2] << 8 | word[3];
        size *= (double)array->shape[axis];
    }
    if (size < 1 || size > MAX_BYTES)
        return rn_fail(reader, "%s is empty, or past the limit of 16 GiB", path);
    array->size = (size_t)size;
    return RN_OK;
}

/* Memory follows what has really arrived, whatever the header promises. */
static rn_status read_body(rn_reader *reader, gzFile file, const char *path, array *array)
{
    char lack[96];
    int code;

    for (size_t got = 0, room = FIRST_PIECE; got < array->size; room *= 2) {
        room = room < array->size ? room : array->size;
        uint8_t *larger = realloc(array->bytes, room);

        if (!larger)
            return rn_fail(reader, "%s does not fit in memory", path);
        array->bytes = larger;
        if ((got += gzfread(larger + got, 1, room - got, file)) < room) {
            snprintf(lack, sizeof lack, "it has %zu of %zu bytes", got, array->size);
            return refuse_stream(reader, file, path, lack);
        }
    }
    /* Reading on also makes zlib check the stream's CRC. */
    if (gzgetc(file) != -1)
        return rn_fail(reader, "%s is longer than its header says", path);
    gzerror(file, &code);
    return code == Z_OK ? RN_OK : refuse_stream(reader, file, path, "its checksum is missing");
}

static rn_status read_array(rn_reader *reader, const char *path, array *array)
{
    gzFile file = gzopen(path, "rbe");

    if (!file)
        return rn_fail(reader, "cannot open %s: %s", path, strerror(errno));
    gzbuffer(file, 1 << 18);
    rn_status status = read_header(reader, file, path, array);

    if (status == RN_OK)
        status = read_body(reader, file, path, array);
    gzclose(file);
    return status;
}

static bool is_file(const char *path)
{
    struct stat status;

    return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

/* train-images-idx3-ubyte goes with train-labels-idx1-ubyte, either of them gzipped or not. */
static rn_status usual_labels(rn_reader *reader, const char *images, char path[PATH_MAX])
{
    snprintf(path, PATH_MAX - sizeof ".gz", "%s", images);
    char *name = strrchr(path, '/') ? strrchr(path, '/') : path;
    char *kind = strstr(name, "images"), *rank = strstr(name, "idx"), *end = name + strlen(name);

    if (!kind)
        return rn_refuse(reader, "%s has no 'images' in its name, so name its labels in the config",
                         images);
    memcpy(kind, (char[]){'l', 'a', 'b', 'e', 'l', 's'}, strlen("labels"));
    if (rank && isdigit((uint8_t)rank[3]))
        rank[3] = '1';
    if (is_file(path))
        return RN_OK;
    char usual[PATH_MAX];

    snprintf(usual, sizeof usual, "%s", path);
    if (strcmp(end - 3, ".gz") == 0)
        end[-3] = '\0';
    else
        memcpy(end, ".gz", sizeof ".gz");
    return is_file(path) ? RN_OK : rn_fail(reader, "the labels file %s is missing", usual);
}

static rn_status read_both(rn_reader *reader, const char *path, const char *labels, contents *self)
{
    char usual[PATH_MAX];

    RN_TRY(read_array(reader, path, &self->images));
    if (self->images.rank < 3)
        return rn_fail(reader, "%s holds no images: is it the labels file?", path);
    if (!*labels) {
        RN_TRY(usual_labels(reader, path, usual));
        labels = usual;
    }
    RN_TRY(read_array(reader, labels, &self->labels));
    if (self->labels.rank != 1 || self->labels.shape[0] != self->images.shape[0])
        return rn_fail(reader, "%s does not hold one label for each of the %" PRId64 " images",
                       labels, self->images.shape[0]);
    if (!(self->classes = malloc(self->labels.size * sizeof *self->classes)))
        return rn_fail(reader, "out of memory");
    for (size_t i = 0; i < self->labels.size; i++)
        self->classes[i] = self->labels.bytes[i];
    return RN_OK;
}

static void close_set(rn_reader *reader, rn_set *set)
{
    contents *self = set->handle;

    (void)reader;
    free(self->images.bytes);
    free(self->labels.bytes);
    free(self->classes);
    free(self);
}

static rn_status open_set(rn_reader *reader, const char *path, const char *labels, rn_set *set)
{
    contents *self = set->handle = calloc(1, sizeof *self);

    if (!self)
        return rn_fail(reader, "out of memory");
    const rn_status status = read_both(reader, path, labels, self);

    if (status != RN_OK) {
        close_set(reader, set);
        return status;
    }
    set->count = self->images.shape[0];
    set->labels = self->classes;
    set->height = self->images.shape[1];
    set->width = self->images.shape[2];
    set->channels = self->images.rank == 4 ? self->images.shape[3] : 1;
    set->fingerprint = XXH3_64bits(self->images.bytes, self->images.size);
    return RN_OK;
}

static rn_status read_sample(rn_reader *reader, const rn_set *set, int64_t index, rn_sample *sample)
{
    const contents *self = set->handle;
    const size_t size = self->images.size / (size_t)set->count;

    RN_TRY(rn_make_pixels(reader, sample, 1, set->height, set->width, set->channels));
    memcpy(sample->pixels.data, self->images.bytes + (size_t)index * size, size);
    return RN_OK;
}

RN_READER(idx, 0, .summary = IDX_SUMMARY, .accepts = accepts, .open_set = open_set,
          .read = read_sample, .close_set = close_set);
