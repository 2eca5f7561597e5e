/* Finds this rank's GPU, or says why there is none. */
#include "gpu.h"

#include <stdio.h>

enum { AMPERE = 8 };

static rn_status count_devices(rn_backend *backend, int *count)
{
    gpu *self = rn_state(backend);
    int driver = 0;

    if (!CUDA(self, cudaDriverGetVersion, &driver))
        return report(backend);
    if (!driver)
        return rn_fail(backend, "no NVIDIA driver (libcuda.so.1) is installed");
    const cudaError_t status = cudaGetDeviceCount(count);

    if (status == cudaErrorInsufficientDriver)
        return rn_fail(backend, "the NVIDIA driver is for CUDA %d.%d, and this build needs CUDA %d",
                       driver / 1000, driver % 1000 / 10, CUDART_VERSION / 1000);
    if (status == cudaErrorNoDevice || (status == cudaSuccess && *count == 0))
        return rn_fail(backend, "the NVIDIA driver sees no GPU; check nvidia-smi and "
                                "CUDA_VISIBLE_DEVICES");
    note_cuda(self, "cudaGetDeviceCount", status);
    return report(backend);
}

rn_status choose_device(rn_backend *backend, char *description, size_t size)
{
    gpu *self = rn_state(backend);
    struct cudaDeviceProp properties;
    int count = 0, memory_khz = 0;
    size_t unused, total;

    RN_TRY(count_devices(backend, &count));
    /* A launcher may show each rank only GPUs of its own, so more ranks than GPUs need be no clash.
     * NCCL finds a real one. */
    const int device = count > 1 ? backend->local_rank % count : 0;

    if (!CUDA(self, cudaGetDeviceProperties, &properties, device) ||
        !CUDA(self, cudaDeviceGetAttribute, &memory_khz, cudaDevAttrMemoryClockRate, device))
        return report(backend);
    if (self->settings.precision == BFLOAT16 && properties.major < AMPERE)
        return rn_refuse(backend, "%s has no bfloat16; leave backend.cuda.precision unset",
                         properties.name);
    if (properties.major < AMPERE)
        self->settings.precision = FLOAT32;
    /* The memory bus moves two words in each cycle. */
    snprintf(description, size, "%.48s, %zu MiB, %.0f GB/s", properties.name,
             properties.totalGlobalMem / MIB, 2e-6 * memory_khz * properties.memoryBusWidth / 8);
    if (CUDA(self, cudaSetDevice, device) && CUDA(self, cudaMemGetInfo, &unused, &total))
        backend->room_for_activations = unused / 2;
    return report(backend);
}
