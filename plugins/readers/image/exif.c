#include "formats.h"

#include <libexif/exif-data.h>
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
        self->sample->orientation = exif_get_short(entry->data, exif_data_get_byte_order(exif));
    exif_data_unref(exif);
}
