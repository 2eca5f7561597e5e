#include "options.h"

const rn_option gpu_options[] = {
    RN_CHOICE(
        gpu_settings, precision, "tf32",
        "What products round their factors to. With bfloat16, activations are kept in it too; "
        "weights stay float32.",
        .choices = "float32, tf32, bfloat16"),
    RN_BOOL(gpu_settings, deterministic, "yes",
            "Use only cuDNN engines that repeat their results exactly."),
    RN_INT(gpu_settings, staging_mib, "256",
           "Pinned memory, and as much on the GPU, for batches on their way.",
           .range = "[1, 65536]"),
    RN_BOOL(gpu_settings, graphs, "yes", "Launch calls that repeat as CUDA graphs."),
    RN_INT(gpu_settings, timeout, "300",
           "Seconds that a rank waits for its GPU, and so for the others, before it fails.",
           .range = "[1, inf)"),
    RN_OPTIONS_END,
};
