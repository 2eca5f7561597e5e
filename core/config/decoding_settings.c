#include "core/config/decoding_settings.h"

const rn_option decoding_options[] = {
    RN_BOOL(decoding_settings, tone_map, "yes", "Bring HDR video into the usual range and colours.",
            .flags = RN_FIXED),
    RN_OPTIONS_END,
};
