/* Most demuxers end quietly where a file was cut, so its own word on its length is looked up. */
#include "video.h"

#include <libavutil/avstring.h>

enum { MOST_PARTS = 1 << 20 };

/* Passes the four-byte name of a Matroska element, and its size. A stream's is unknown: 0. */
static int64_t element_size(AVIOContext *file)
{
    avio_rb32(file);
    const int first = avio_r8(file), digits = av_log2((unsigned)first);
    int64_t size = first & ((1 << digits) - 1), unknown = (1 << digits) - 1;

    for (int more = 7 - digits; more > 0; more--) {
        size = size << 8 | avio_r8(file);
        unknown = unknown << 8 | 0xff;
    }
    return size == unknown ? 0 : size;
}

static bool lacks(AVIOContext *file, uint64_t bytes)
{
    return bytes > (uint64_t)FFMAX(0, avio_size(file) - avio_tell(file));
}

/* One element follows the header, and holds all the rest. */
static bool is_cut_matroska(const video *self)
{
    AVIOContext *file = self->container->pb;

    avio_skip(file, element_size(file));
    return lacks(file, (uint64_t)element_size(file));
}

/* There is a RIFF chunk for each gigabyte. A stream's has the greatest size, or none. */
static bool is_cut_avi(const video *self)
{
    AVIOContext *file = self->container->pb;

    for (int i = 0; i < MOST_PARTS && avio_rl32(file) == MKTAG('R', 'I', 'F', 'F'); i++) {
        const uint32_t size = avio_rl32(file);

        if (lacks(file, size))
            return size != UINT32_MAX;
        avio_skip(file, size);
    }
    return false;
}

/* Only the boxes with frames count, since cameras append data that is no box. */
static bool is_cut_mp4(const video *self)
{
    AVIOContext *file = self->container->pb;

    for (int i = 0; i < MOST_PARTS; i++) {
        const uint32_t short_size = avio_rb32(file), name = avio_rl32(file);
        const uint64_t size = short_size == 1 ? avio_rb64(file) : short_size;
        const uint64_t header = short_size == 1 ? 16 : 8;

        if (size < header)
            break;
        if (lacks(file, size - header))
            return name == MKTAG('m', 'd', 'a', 't') || name == MKTAG('m', 'o', 'o', 'f');
        avio_skip(file, (int64_t)(size - header));
    }
    return false;
}

/* Each object in the header has a 16-byte name and a size. One has the file's size. */
static bool is_cut_asf(const video *self)
{
    enum { FIRST_OBJECT = 30, NAME = 16, HEADER = NAME + 8 };
    const uint32_t file_properties = 0x8cabdca1;
    AVIOContext *file = self->container->pb;

    avio_skip(file, FIRST_OBJECT);
    for (int i = 0; i < MOST_PARTS; i++) {
        const uint32_t name = avio_rl32(file);

        avio_skip(file, NAME - sizeof name);
        const uint64_t size = avio_rl64(file);

        if (size < HEADER || lacks(file, size - HEADER))
            break;
        avio_skip(file, name == file_properties ? NAME : (int64_t)size - HEADER);
        if (name == file_properties)
            return avio_rl64(file) > (uint64_t)self->file.st_size;
    }
    return false;
}

static bool is_cut_flv(const video *self)
{
    const AVDictionaryEntry *size = av_dict_get(self->container->metadata, "filesize", NULL, 0);

    return size && strtoll(size->value, NULL, 10) > self->file.st_size;
}

static bool is_cut_apng(const video *self)
{
    enum { SIGNATURE = 8, CHECKSUM = 4 };
    AVIOContext *file = self->container->pb;

    avio_skip(file, SIGNATURE);
    for (int i = 0; i < MOST_PARTS && !avio_feof(file); i++) {
        const int64_t size = avio_rb32(file);

        if (avio_rl32(file) == MKTAG('a', 'c', 'T', 'L'))
            return avio_rb32(file) > (unsigned)self->entry_count;
        avio_skip(file, size + CHECKSUM);
    }
    return false;
}

/* Its time is counted in frames. */
static bool is_cut_mxf(const video *self)
{
    return self->stream->duration > self->entry_count;
}

bool is_shorter_than_stated(const video *self)
{
    static const struct {
        const char *demuxer;
        bool (*is_cut)(const video *); /* reads from the file's start */
    } kinds[] = {{"matroska", is_cut_matroska},
                 {"avi", is_cut_avi},
                 {"mov", is_cut_mp4},
                 {"asf", is_cut_asf},
                 {"flv", is_cut_flv},
                 {"apng", is_cut_apng},
                 {"mxf", is_cut_mxf}};
    AVIOContext *file = self->container->pb;
    const int64_t position = avio_tell(file);
    bool is_cut = false;

    for (size_t i = 0; i < FF_ARRAY_ELEMS(kinds); i++)
        if (av_match_name(kinds[i].demuxer, self->container->iformat->name)) {
            is_cut = avio_seek(file, 0, SEEK_SET) == 0 && kinds[i].is_cut(self);
            avio_seek(file, position, SEEK_SET);
        }
    return is_cut;
}
