#include "formats.h"

#include <libexif/exif-data.h>
#include <stdlib.h>
#include <string.h>

enum { LARGEST_BLOCK = 0xfff0 };

/* JPEG's block starts with this label, which libexif needs and other formats mostly leave out. */
static const char label[6] = "Exif";

void read_exif(picture *self, const uint8_t *block, size_t size)
{
    uint8_t labelled[sizeof label + LARGEST_BLOCK];
    const size_t skipped =
        size >= sizeof label && !memcmp(block, label, sizeof label) ? sizeof label : 0;
    const size_t kept = size - skipped < LARGEST_BLOCK ? size - skipped : LARGEST_BLOCK;

    memcpy(labelled, label, sizeof label);
    memcpy(labelled + sizeof label, block + skipped, kept);
    ExifData *exif = exif_data_new_from_data(labelled, (unsigned)(sizeof label + kept));

    if (!exif)
        return;
    const ExifEntry *entry = exif_content_get_entry(exif->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION);

    if (entry && entry->format == EXIF_FORMAT_SHORT && entry->size >= 2)
        self->orientation = exif_get_short(entry->data, exif_data_get_byte_order(exif));
    exif_data_unref(exif);
}

rn_status turn_upright(picture *self)
{
    /* How to read the stored picture: its columns as rows, from the right, from the bottom. */
    static const struct {
        bool transposed, leftwards, upwards;
    } turns[] = {[2] = {0, 1, 0}, {0, 1, 1}, {0, 0, 1}, {1, 0, 0}, {1, 0, 1}, {1, 1, 1}, {1, 1, 0}};

    if (self->orientation < 2 || self->orientation > 8)
        return RN_OK;
    const rn_pixels stored = self->sample->pixels, *upright = &self->sample->pixels;
    const bool transposed = turns[self->orientation].transposed;
    const size_t channels = (size_t)stored.channels;
    const size_t size = (size_t)(stored.height * stored.width) * channels;
    uint8_t *copy = malloc(size);

    if (!copy)
        return out_of_memory(self);
    memcpy(copy, stored.data, size);
    const rn_status status =
        transposed ? make_room(self, stored.width, stored.height, stored.channels) : RN_OK;

    for (int64_t y = 0; status == RN_OK && y < upright->height; y++)
        for (int64_t x = 0; x < upright->width; x++) {
            int64_t row = transposed ? x : y, column = transposed ? y : x;

            row = turns[self->orientation].upwards ? stored.height - 1 - row : row;
            column = turns[self->orientation].leftwards ? stored.width - 1 - column : column;
            memcpy(upright->data + (size_t)(y * upright->width + x) * channels,
                   copy + (size_t)(row * stored.width + column) * channels, channels);
        }
    free(copy);
    return status;
}
