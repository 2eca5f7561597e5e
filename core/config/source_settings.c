#include "core/config/source_settings.h"

const rn_option source_options[] = {
    RN_PATH(source_settings, root, "", "The folder that a list's paths start from."),
    RN_OPTIONS_END,
};
