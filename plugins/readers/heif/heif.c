/* The primary picture of a HEIC or AVIF file, which libheif crops and turns upright. */
#include "../tone_map.h"

#include <runner/reader.h>

#include <libheif/heif.h>
#include <pthread.h>
#include <string.h>

/* libheif holds the codec's planes, their conversion to RGB and a turned copy, all at once. */
enum { COPIES_IN_LIBRARY = 4 };

typedef struct picture {
    rn_reader *reader;
    rn_sample *sample;
    struct heif_context *context;
    struct heif_image_handle *handle;
    struct heif_image *image;
} picture;

static int32_t accepts(const uint8_t *start, uint64_t size)
{
    static const char *const brands[] = {"heic", "heix", "heim", "heis", "hevc",
                                         "hevx", "mif1", "msf1", "avif", "avis"};

    for (size_t i = 0; size >= 12 && i < sizeof brands / sizeof brands[0]; i++)
        if (memcmp(start + 4, "ftyp", 4) == 0 && memcmp(start + 8, brands[i], 4) == 0)
            return true;
    return false;
}

/* By its brand. */
static bool is_sequence(const uint8_t *file)
{
    return memcmp(file + 8, "avis", 4) == 0 || memcmp(file + 8, "msf1", 4) == 0;
}

static rn_status check(const picture *self, struct heif_error error)
{
    if (error.code == heif_error_Ok)
        return RN_OK;
    if (error.code == heif_error_Memory_allocation_error &&
        error.subcode != heif_suberror_Security_limit_exceeded)
        return rn_out_of_memory(self->reader);
    return rn_fail(self->reader,
                   error.code == heif_error_Unsupported_feature
                       ? "this kind of HEIC or AVIF cannot be read: %s"
                       : "truncated or damaged HEIC or AVIF: %s",
                   error.message);
}

/* These are photographs, whose ten or twelve bits run from black to white. */
static void narrow_row(const uint8_t *from, int64_t count, int bits, uint8_t *to)
{
    const int white = (1 << bits) - 1;

    for (int64_t i = 0; i < count; i++, from += 2)
        to[i] = (uint8_t)((((from[0] | from[1] << 8) & white) * UINT8_MAX + white / 2) / white);
}

static void map_row(const tone_map *map, const uint8_t *from, int bits, const rn_raster *raster,
                    uint8_t *to)
{
    const unsigned white = (1u << bits) - 1;
    uint16_t signal[4] = {0};

    for (int64_t x = 0; x < raster->width; x++, to += raster->channels) {
        for (int c = 0; c<raster->channels; c++, from += bits> 8 ? 2 : 1)
            signal[c] = (uint16_t)(((bits > 8 ? from[0] | from[1] << 8 : from[0]) & white) *
                                   UINT16_MAX / white);
        map_tone(map, signal, (int)raster->channels, to);
    }
}

/* False if the picture is not HDR. */
static bool find_tone_map(const picture *self, tone_map *map)
{
    struct heif_color_profile_nclx *colours = NULL;

    if (heif_image_handle_get_nclx_color_profile(self->handle, &colours).code != heif_error_Ok)
        return false;
    const bool is_found = is_hdr((int)colours->transfer_characteristics);

    if (is_found)
        prepare_tone_map(map, (int)colours->transfer_characteristics,
                         (int)colours->color_primaries);
    heif_nclx_color_profile_free(colours);
    return is_found;
}

static rn_status copy_rows(const picture *self, const rn_raster *raster)
{
    const int bits = heif_image_get_bits_per_pixel_range(self->image, heif_channel_interleaved);
    const int64_t length = raster->width * raster->channels;
    int stride;
    const uint8_t *row =
        heif_image_get_plane_readonly(self->image, heif_channel_interleaved, &stride);

    if (!row || bits < 8 || bits > 16 || stride < length * (bits > 8 ? 2 : 1))
        return rn_fail(self->reader, "this kind of HEIC or AVIF cannot be turned into RGB");
    tone_map map = {0};
    const bool maps_tones = self->sample->decoding->tone_map && find_tone_map(self, &map);

    for (int64_t y = 0; y < raster->height; y++, row += stride)
        if (maps_tones)
            map_row(&map, row, bits, raster, (uint8_t *)raster->data + y * length);
        else if (bits > 8)
            narrow_row(row, length, bits, (uint8_t *)raster->data + y * length);
        else
            memcpy((uint8_t *)raster->data + y * length, row, (size_t)length);
    return RN_OK;
}

static rn_status read_picture(picture *self, const uint8_t *file, uint64_t size)
{
    static const enum heif_chroma layouts[2][2] = {
        {heif_chroma_interleaved_RGB, heif_chroma_interleaved_RGBA},
        {heif_chroma_interleaved_RRGGBB_LE, heif_chroma_interleaved_RRGGBBAA_LE}};

    heif_context_set_max_decoding_threads(self->context, 0); /* the loader has its own */
    RN_TRY(
        check(self, heif_context_read_from_memory_without_copy(self->context, file, size, NULL)));
    RN_TRY(check(self, heif_context_get_primary_image_handle(self->context, &self->handle)));
    const bool has_alpha = heif_image_handle_has_alpha_channel(self->handle);
    const bool is_deep = heif_image_handle_get_luma_bits_per_pixel(self->handle) > 8;
    rn_raster raster = {.height = heif_image_handle_get_height(self->handle),
                        .width = heif_image_handle_get_width(self->handle),
                        .channels = 3 + has_alpha};

    if (has_alpha)
        raster.alpha = heif_image_handle_is_premultiplied_alpha(self->handle)
                           ? RN_PREMULTIPLIED_ALPHA
                           : RN_STRAIGHT_ALPHA;
    raster.library_bytes = (uint64_t)raster.height * (uint64_t)raster.width *
                               (uint64_t)raster.channels * COPIES_IN_LIBRARY
                           << is_deep;
    RN_TRY(rn_make_raster(self->reader, self->sample, &raster));
    RN_TRY(check(self, heif_decode_image(self->handle, &self->image, heif_colorspace_RGB,
                                         layouts[is_deep][has_alpha], NULL)));
    /* The codec may give another size than the container declares. */
    raster.height = heif_image_get_height(self->image, heif_channel_interleaved);
    raster.width = heif_image_get_width(self->image, heif_channel_interleaved);
    raster.library_bytes /= COPIES_IN_LIBRARY;
    RN_TRY(rn_make_raster(self->reader, self->sample, &raster));
    if (heif_context_get_number_of_top_level_images(self->context) > 1 || is_sequence(file))
        self->sample->notice = RN_FIRST_ONLY;
    return copy_rows(self, &raster);
}

static void start_library(void)
{
    heif_init(NULL);
}

static rn_status decode(rn_reader *reader, const uint8_t *file, uint64_t size, rn_sample *sample)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, start_library);
    picture self = {.reader = reader, .sample = sample, .context = heif_context_alloc()};
    const rn_status status = read_picture(&self, file, size);

    heif_image_release(self.image);
    heif_image_handle_release(self.handle);
    heif_context_free(self.context);
    return status;
}

RN_READER(heif, 0, .summary = "HEIC and AVIF pictures, through libheif.",
          .extensions = "heic, heif, hif, avif", .accepts = accepts, .decode = decode);
