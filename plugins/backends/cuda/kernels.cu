/* Runs the kernels of kernels/ on the device, with one template for each kind in kernels.h. */
#include <cuda_runtime.h>
#include <math.h>
#include <stdint.h>
#include <string.h>

/* The bodies are C, and so are the helpers that they call: this makes device code of them all. */
#define inline __device__ __forceinline__
#include "kernels/all.h"
#undef inline

namespace
{

enum variant { ANY_FORM, WHOLE_FLOAT32, WHOLE_BFLOAT16 };

/* Constant in the whole variants, whose loads and stores then have no branches between them. */
template <variant V> __device__ __forceinline__ form form_in(bool narrow)
{
    return {V == ANY_FORM ? narrow : V == WHOLE_BFLOAT16, V != ANY_FORM};
}

/* Left to itself, ptxas spills in some tallies and folds to gain a little occupancy. */
#define ANY_OCCUPANCY __launch_bounds__(LANES)
#define TWO_BLOCKS_WILL_DO __launch_bounds__(LANES, 2)
#define KERNEL(name, bounds) \
    __global__ void bounds name(int64_t count, bool narrow, const __grid_constant__ T arguments)

__device__ __forceinline__ int64_t thread_number()
{
    return int64_t{blockIdx.x} * LANES + threadIdx.x;
}

template <typename T, void (*at)(const T *, int64_t, form), variant V> KERNEL(map, ANY_OCCUPANCY)
{
    if (thread_number() < count)
        at(&arguments, thread_number(), form_in<V>(narrow));
}

template <typename T, void (*rows)(const T *, share, form), variant V> KERNEL(walk, ANY_OCCUPANCY)
{
    const share its = share_of(&arguments.sums.tiles, blockIdx.x, threadIdx.x);

    if (its.count > 0)
        rows(&arguments, its, form_in<V>(narrow));
}

template <typename T, column_sums (*rows)(const T *, share, form), variant V>
KERNEL(tally, TWO_BLOCKS_WILL_DO)
{
    __shared__ column_sums parts[LANES];
    const share its = share_of(&arguments.sums.tiles, blockIdx.x, threadIdx.x);

    if (its.count > 0)
        parts[threadIdx.x] = rows(&arguments, its, form_in<V>(narrow));
    __syncthreads();
    finish_tally(&arguments.sums, parts, blockIdx.x, threadIdx.x);
}

/* Threads past the last row stay, since a shuffle takes the whole warp. */
template <typename T, duo (*part)(const T *, int64_t, int, form),
          void (*finish)(const T *, int64_t, int, duo, form), int how, variant V>
KERNEL(sweep, ANY_OCCUPANCY)
{
    const int team = arguments.team, lane = (int)threadIdx.x & (team - 1);
    const int64_t row = thread_number() >> (__ffs(team) - 1);
    duo result = row < count ? part(&arguments, row, lane, form_in<V>(narrow)) : duo{0, 0};

    for (int distance = team / 2; distance > 0; distance /= 2) {
        const duo other = {__shfl_xor_sync(~0u, result.first, distance),
                           __shfl_xor_sync(~0u, result.second, distance)};

        result =
            lane & distance ? joined_duos(other, result, how) : joined_duos(result, other, how);
    }
    if (row < count)
        finish(&arguments, row, lane, result, form_in<V>(narrow));
}

template <typename T, pair (*part)(const T *, int64_t, int, form),
          void (*done)(const T *, int64_t, pair, form), int how, int lanes>
KERNEL(fold, TWO_BLOCKS_WILL_DO)
{
    constexpr int across = LANES / lanes;
    __shared__ pair parts[LANES];
    const int thread = (int)threadIdx.x;
    const int64_t j = int64_t{blockIdx.x} * across + thread % across;
    const form any = form_in<ANY_FORM>(narrow);

    parts[thread] = j < count ? part(&arguments, j, thread / across, any) : pair{0, 0};
    for (int half = LANES / 2; half >= across; half /= 2) {
        __syncthreads();
        if (thread < half)
            parts[thread] = joined(parts[thread], parts[thread + half], how);
    }
    if (thread < across && j < count)
        done(&arguments, j, parts[thread], any);
}

template <typename T>
cudaError_t launch(void (*kernel)(int64_t, bool, T), cudaStream_t stream, int64_t threads,
                   int64_t count, form shape, const T *arguments)
{
    void *parameters[] = {&count, &shape.narrow, const_cast<T *>(arguments)};
    const int64_t blocks = (threads + LANES - 1) / LANES;

    if (blocks > INT32_MAX)
        return cudaErrorInvalidConfiguration;
    return blocks ? cudaLaunchKernel(kernel, dim3((unsigned)blocks), dim3(LANES), parameters, 0,
                                     stream)
                  : cudaSuccess;
}

} // namespace

#define FOR_FORM(is_busy, kind, ...) \
    (!shape.whole ? kind<__VA_ARGS__, ANY_FORM> : shape.narrow ? kind < __VA_ARGS__, \
     (is_busy) ? WHOLE_BFLOAT16 : ANY_FORM > : kind < __VA_ARGS__, \
     (is_busy) ? WHOLE_FLOAT32 : ANY_FORM >)

#define DEFINE_LAUNCH(name, type, threads, ...) \
    cudaError_t launch_##name(cudaStream_t stream, int64_t count, form shape, \
                              const type *arguments) \
    { \
        return launch<type>(__VA_ARGS__, stream, threads, count, shape, arguments); \
    }

#define DEFINE_MAP(name, type, is_busy) \
    DEFINE_LAUNCH(name, type, count, FOR_FORM(is_busy, map, type, name##_at))
#define DEFINE_WALK(name, type) \
    DEFINE_LAUNCH(name, type, (count * LANES), FOR_FORM(true, walk, type, name##_rows))
#define DEFINE_TALLY(name, type) \
    DEFINE_LAUNCH(name, type, (count * LANES), FOR_FORM(true, tally, type, name##_rows))
#define DEFINE_SWEEP(name, type, how, is_busy) \
    DEFINE_LAUNCH(name, type, (count * arguments->team), \
                  FOR_FORM(is_busy, sweep, type, name##_part, name##_finish, how))
#define DEFINE_FOLD(name, type, how, lanes) \
    DEFINE_LAUNCH(name, type, (count * (lanes)), fold<type, name##_part, name##_done, how, lanes>)

CUDA_MAPS(DEFINE_MAP)
CUDA_WALKS(DEFINE_WALK)
CUDA_TALLIES(DEFINE_TALLY)
CUDA_SWEEPS(DEFINE_SWEEP)
CUDA_FOLDS(DEFINE_FOLD)
