/* Samples are told apart by size, then by a little of their content, then by all of it. Each round
 * reads only those that are still alike, so that most files are never opened. */
#include "copies.h"

#include "core/base/files.h"
#include "formats.h"
#include "location.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

enum { GLIMPSE_BYTES = 4096, BLOCK_BYTES = 1 << 16 };

/* A larger set file is compared by its path alone, since its reader may be slow. And a plugin gives
 * only whole files, so among more bytes than this its copies are sought under equal names alone. */
static const double most_set_bytes = 1024 * MIB;

typedef struct suspect {
    uint64_t likeness; /* equal for samples that have not been told apart */
    uint64_t identity; /* equal for the same file */
    const record *record;
    bool is_scored, is_folder, is_settled;
} suspect;

typedef struct inquiry {
    const readers *readers;
    bool across; /* only copies between scored and trained samples matter */
    suspect *items;
    size_t count;
} inquiry;

static uint64_t hash_of_pair(uint64_t one, uint64_t other)
{
    return XXH3_64bits_withSeed(&one, sizeof one, other);
}

static suspect suspect_in_set(const dataset *data, int64_t sample, canvas *canvas)
{
    const rn_set *set = &data->set;
    const uint64_t position = (uint64_t)data->records.items[sample].position;
    suspect self = {.likeness = XXH3_64bits_withSeed(data->path, strlen(data->path), position),
                    .is_settled = true};
    clip clip = {0};

    if ((double)set->count * (double)set->height * (double)set->width * (double)set->channels <=
            most_set_bytes &&
        dataset_open_clip(data, sample, canvas, &clip) == RN_OK)
        self.likeness =
            XXH3_64bits(clip.whole.data, (size_t)(clip.frames * frame_bytes(&clip.whole)));
    clip_close(&clip);
    return self;
}

static suspect suspect_in_file(const char *path)
{
    struct stat status;

    if (stat(path, &status) != 0 ||
        !(S_ISDIR(status.st_mode) || (S_ISREG(status.st_mode) && status.st_size)))
        return (suspect){.likeness = XXH3_64bits(path, strlen(path)), .is_settled = true};
    return (suspect){.likeness = S_ISDIR(status.st_mode) ? 0 : (uint64_t)status.st_size,
                     .identity = hash_of_pair(status.st_ino, status.st_dev),
                     .is_folder = S_ISDIR(status.st_mode)};
}

static suspect suspect_in_supply(const record *record)
{
    const char *path = record->supply->public.path;
    const size_t size = supply_size(record->supply, record->position);
    const uint64_t identity = XXH3_64bits_withSeed(path, strlen(path), (uint64_t)record->position);

    return (suspect){.likeness = size ? size : identity, .identity = identity, .is_settled = !size};
}

static void spare_large_supplies(const inquiry *self)
{
    double bytes = 0;

    EACH(one, *self)
        bytes += one->record->supply && !one->is_settled ? (double)one->likeness : 0;
    if (bytes > most_set_bytes)
        EACH(one, *self) {
            const char *name = last_component(one->record->file);

            one->likeness = XXH3_64bits_withSeed(name, strlen(name), one->likeness);
        }
}

static void add_suspects(inquiry *self, const dataset *data, bool is_scored)
{
    canvas canvas = canvas_for(data->readers->settings);

    for (int64_t i = 0; i < dataset_size(data); i++) {
        const record *record = &data->records.items[i];
        suspect *next = &self->items[self->count++];

        *next = record->supply ? suspect_in_supply(record)
                : record->file ? suspect_in_file(record->file)
                               : suspect_in_set(data, i, &canvas);
        next->record = record;
        next->is_scored = is_scored;
    }
    canvas_free(&canvas);
    forget_reason();
}

bool hash_middle(const char *path, uint64_t *hash)
{
    const int file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    char block[GLIMPSE_BYTES];
    struct stat status;
    ssize_t size = -1;

    if (file < 0)
        return false;
    if (fstat(file, &status) == 0)
        size = pread(file, block, sizeof block, MAX(0, status.st_size - GLIMPSE_BYTES) / 2);
    close(file);
    *hash = XXH3_64bits_withSeed(block, (size_t)MAX(0, size), *hash);
    return size > 0;
}

static bool hash_whole(const char *path, uint64_t *hash)
{
    const int file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    char block[BLOCK_BYTES];
    ssize_t size;
    off_t at = 0;

    if (file < 0)
        return false;
    for (; (size = pread(file, block, sizeof block, at)) > 0; at += size)
        *hash = XXH3_64bits_withSeed(block, (size_t)size, *hash);
    close(file);
    return size == 0 && at > 0;
}

static bool hash_file(const char *path, bool whole, uint64_t *hash)
{
    return whole ? hash_whole(path, hash) : hash_middle(path, hash);
}

bool hash_supplied(const readers *readers, const record *record, uint64_t *hash)
{
    canvas canvas = canvas_for(readers->settings);
    const bool is_read = supply_load(record->supply, record->position, &canvas) == RN_OK;

    if (is_read)
        *hash = XXH3_64bits_withSeed(canvas.file.bytes, canvas.file.size, *hash);
    canvas_free(&canvas);
    forget_reason();
    return is_read;
}

static bool hash_frames(const readers *readers, const char *folder, bool whole, uint64_t *hash)
{
    pool scratch = {0};
    name_list frames = {0};
    bool is_read = list_frames(readers, &scratch, folder, &frames) == RN_OK;

    *hash += frames.count;
    for (size_t i = 0; i < frames.count && is_read; i++)
        if (whole || i == frames.count / 2) {
            const char *path = path_in(&scratch, folder, frames.items[i]);

            is_read = path && refuse_special_file(path) == RN_OK && hash_file(path, whole, hash);
        }
    pool_free(&scratch);
    forget_reason();
    return is_read;
}

/* A file that cannot be read is like no other. */
static void look_closer(const inquiry *self, suspect *one, bool whole)
{
    const char *path = one->record->file;

    if (!(one->record->supply ? !whole || hash_supplied(self->readers, one->record, &one->likeness)
          : one->is_folder    ? hash_frames(self->readers, path, whole, &one->likeness)
                              : hash_file(path, whole, &one->likeness)))
        one->likeness = one->identity;
}

static int by_likeness(const void *a, const void *b)
{
    const suspect *one = a, *other = b;

    if (one->likeness != other->likeness)
        return one->likeness < other->likeness ? -1 : 1;
    return (one->identity > other->identity) - (one->identity < other->identity);
}

/* The end of the run of suspects that are like `first`, and how many of them are scored. */
static suspect *end_of_run(const inquiry *self, suspect *first, ptrdiff_t *scored)
{
    suspect *end = first;

    for (*scored = 0; end < self->items + self->count && end->likeness == first->likeness; end++)
        *scored += end->is_scored;
    return end;
}

static void tell_apart(const inquiry *self, bool whole)
{
    ptrdiff_t scored;

    for (suspect *first = self->items, *end; first < self->items + self->count; first = end) {
        end = end_of_run(self, first, &scored);
        if (first->is_settled || first->identity == end[-1].identity ||
            (self->across && (!scored || scored == end - first)))
            continue;
        for (suspect *one = first; one < end; one++)
            if (one > first && one->identity == one[-1].identity)
                one->likeness = one[-1].likeness;
            else if (!one->is_settled)
                look_closer(self, one, whole);
    }
}

static void sort_suspects(inquiry *self)
{
    qsort(self->items, self->count, sizeof *self->items, by_likeness);
}

/* Leaves copies next to one another. Free the items. */
static rn_status inquire(inquiry *self, const dataset *data, const dataset *scored)
{
    *self = (inquiry){.readers = data->readers, .across = scored};
    NEED(self->items =
             calloc(data->records.count + (scored ? scored->records.count : 0), sizeof(suspect)));
    add_suspects(self, data, false);
    if (scored)
        add_suspects(self, scored, true);
    spare_large_supplies(self);
    sort_suspects(self);
    tell_apart(self, false);
    sort_suspects(self);
    tell_apart(self, true);
    sort_suspects(self);
    return RN_OK;
}

rn_status mark_copies(const dataset *data, uint64_t *marks)
{
    inquiry self;

    TRY(inquire(&self, data, NULL));
    EACH(one, self)
        marks[one->record - data->records.items] = one->likeness;
    free(self.items);
    return RN_OK;
}

bool are_copies(const readers *readers, const char *one, const char *other)
{
    const record records[] = {{.file = one}, {.file = other}};
    suspect pair[] = {suspect_in_file(one), suspect_in_file(other)};
    const inquiry self = {.readers = readers, .items = pair, .count = COUNT(pair)};

    for (size_t i = 0; i < COUNT(pair); i++)
        pair[i].record = &records[i];
    tell_apart(&self, true);
    return pair[0].likeness == pair[1].likeness;
}

rn_status count_also_trained(const dataset *trained, dataset *scored)
{
    inquiry self;
    ptrdiff_t count;

    TRY(inquire(&self, trained, scored));
    EACH(one, self) {
        const excerpt *part = one->record->excerpt;

        if (part)
            one->likeness = XXH3_64bits_withSeed((double[]){part->start, part->end},
                                                 sizeof(double[2]), one->likeness);
    }
    sort_suspects(&self);
    scored->also_trained = 0;
    for (suspect *first = self.items, *end; first < self.items + self.count; first = end) {
        end = end_of_run(&self, first, &count);
        scored->also_trained += count < end - first ? count : 0;
    }
    free(self.items);
    return RN_OK;
}
