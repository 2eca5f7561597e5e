/* The back end's options. They need none of NVIDIA's headers, so that every build can test them. */
#ifndef CUDA_OPTIONS_H
#define CUDA_OPTIONS_H

#include <runner/plugin.h>

enum { FLOAT32, TF32, BFLOAT16 };

typedef struct gpu_settings {
    int32_t precision;
    bool deterministic, graphs;
    int64_t staging_mib, timeout;
} gpu_settings;

extern const rn_option gpu_options[];

#endif
