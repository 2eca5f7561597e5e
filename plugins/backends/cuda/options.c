#include "options.h"

const rn_option gpu_options[] = {
    RN_CHOICE(gpu_settings, precision, "float32",
              "What convolutions and linear layers multiply in; weights stay float32.",
              .choices = "float32, tf32, bfloat16"),
    RN_BOOL(gpu_settings, deterministic, "yes",
            "Use only cuDNN engines that repeat their results exactly."),
    RN_INT(gpu_settings, staging_mib, "256",
           "Pinned memory, and as much on the GPU, for batches on their way.",
           .range = "[1, 65536]"),
    RN_OPTIONS_END,
};
