/* Runs the maps and folds of kernels/ on the device. */
#include <cuda_runtime.h>
#include <math.h>
#include <stdint.h>
#include <string.h>

/* The bodies are C, and so are the helpers that they call: this makes device code of them all. */
#define inline __device__ inline
#include "kernels/all.h"
#undef inline

namespace
{

constexpr int64_t MOST_BLOCKS = 1 << 20;

template <typename T, void (*at)(const T *, int64_t)>
__global__ void __launch_bounds__(LANES) map(int64_t count, const __grid_constant__ T arguments)
{
    const int64_t threads = int64_t{gridDim.x} * LANES;

    for (int64_t i = int64_t{blockIdx.x} * LANES + threadIdx.x; i < count; i += threads)
        at(&arguments, i);
}

template <typename T, pair (*part)(const T *, int64_t, int), void (*done)(const T *, int64_t, pair),
          int how>
__global__ void __launch_bounds__(LANES) fold(int64_t count, const __grid_constant__ T arguments)
{
    __shared__ pair parts[LANES];
    const int lane = (int)threadIdx.x;

    for (int64_t j = blockIdx.x; j < count; j += gridDim.x) {
        parts[lane] = part(&arguments, j, lane);
        __syncthreads();
        for (int half = LANES / 2; half > 0; half /= 2) {
            if (lane < half)
                parts[lane] = joined(parts[lane], parts[lane + half], how);
            __syncthreads();
        }
        if (lane == 0)
            done(&arguments, j, parts[0]);
    }
}

template <typename T>
cudaError_t launch(void (*kernel)(int64_t, T), cudaStream_t stream, int64_t blocks, int64_t count,
                   const T *arguments)
{
    void *parameters[] = {&count, const_cast<T *>(arguments)};
    const dim3 grid((unsigned)(blocks < MOST_BLOCKS ? blocks : MOST_BLOCKS));

    return count ? cudaLaunchKernel(kernel, grid, dim3(LANES), parameters, 0, stream) : cudaSuccess;
}

} // namespace

#define DEFINE_MAP(name, type) \
    cudaError_t launch_##name(cudaStream_t stream, int64_t count, const type *arguments) \
    { \
        return launch(map<type, name##_at>, stream, (count + LANES - 1) / LANES, count, \
                      arguments); \
    }

#define DEFINE_FOLD(name, type, how) \
    cudaError_t launch_##name(cudaStream_t stream, int64_t count, const type *arguments) \
    { \
        return launch(fold<type, name##_part, name##_done, how>, stream, count, count, arguments); \
    }

CUDA_MAPS(DEFINE_MAP)
CUDA_FOLDS(DEFINE_FOLD)
