/* The back end's kernels, compiled for the host. Threads run last first, so that one which relies
 * on an earlier one, or overwrites its neighbour, is found out. */
#include "stand_in.h"

#include "plugins/backends/cuda/kernels/all.h"

#define DEFINE_LAUNCH(name, type, statement) \
    typedef struct { \
        type arguments; \
        int64_t count; \
    } name##_grid; \
\
    static void run_##name(const void *queued) \
    { \
        const type *arguments = &((const name##_grid *)queued)->arguments; \
\
        for (int64_t i = ((const name##_grid *)queued)->count; i-- > 0;) \
            statement; \
    } \
\
    cudaError_t launch_##name(cudaStream_t stream, int64_t count, const type *arguments) \
    { \
        enqueue(stream, run_##name, &(name##_grid){*arguments, count}, sizeof(name##_grid)); \
        return launched(); \
    }

#define DEFINE_MAP(name, type) DEFINE_LAUNCH(name, type, name##_at(arguments, i))

#define DEFINE_FOLD(name, type, how) \
    static void fold_##name(const type *arguments, int64_t j) \
    { \
        pair result = name##_part(arguments, j, 0); \
\
        for (int lane = 1; lane < LANES; lane++) \
            result = joined(result, name##_part(arguments, j, lane), how); \
        name##_done(arguments, j, result); \
    } \
    DEFINE_LAUNCH(name, type, fold_##name(arguments, i))

CUDA_MAPS(DEFINE_MAP)
CUDA_FOLDS(DEFINE_FOLD)
