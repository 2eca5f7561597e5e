#include "core/config/decoding_settings.h"

/* A model that does not record one of these keys was made with it off or unset. */
const rn_option decoding_options[] = {
    RN_BOOL(decoding_settings, tone_map, "yes",
            "Bring HDR videos and photos into the usual range and colours.", .flags = RN_FIXED),
    RN_BOOL(decoding_settings, blend_alpha, "yes",
            "Lay a transparent picture on a background, instead of dropping its alpha.",
            .flags = RN_FIXED),
    RN_INTS(decoding_settings, background, "",
            "That background: a grey level, or red, green and blue. Unset, white, unless that "
            "would hide the picture's outline.",
            .range = "[0, 255]", .flags = RN_FIXED),
    RN_BOOL(decoding_settings, stretch_range, "yes",
            "Fit pictures of more than 8 bits by the range of their values, instead of their "
            "format's.",
            .flags = RN_FIXED),
    RN_REALS(decoding_settings, pixel_range, "",
             "The values of such pictures that become 0 and 255. Unset, the training set says.",
             .flags = RN_FIXED),
    RN_BOOL(decoding_settings, reduce_jpeg, "yes",
            "Decode a large JPEG at the smallest size that has the detail the model needs.",
            .flags = RN_FIXED),
    RN_BOOL(decoding_settings, page_bands, "yes",
            "Read a TIFF's pages as the bands of one picture, if it says that they are channels.",
            .flags = RN_FIXED),
    RN_OPTIONS_END,
};
