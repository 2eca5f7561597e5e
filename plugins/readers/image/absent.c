/* The linker takes each of these only if configure left that format's own file out. */
#include "formats.h"

#define IF_ABSENT(decode, format, library) \
    __attribute__((weak)) rn_status decode(picture *self) \
    { \
        return rn_fail(self->reader, \
                       format " cannot be read: this runner was built without " library); \
    }

IF_ABSENT(decode_jpeg, "JPEG", "libjpeg and libexif")
IF_ABSENT(decode_png, "PNG", "libpng and libexif")
IF_ABSENT(decode_tiff, "TIFF", "libtiff")
IF_ABSENT(decode_webp, "WebP", "libwebp and libexif")
IF_ABSENT(decode_bmp, "BMP", "stb")
