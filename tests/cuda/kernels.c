/* The back end's kernels, compiled for the host. Threads run last first, so that one which relies
 * on an earlier one, or overwrites its neighbour, is found out. A dry run takes a sample of them,
 * whose large arrays are zeros, and scales their bytes up. */
#include "stand_in.h"

#include <runner/random.h>

static int64_t bytes_moved;
static bool runs_dry;

static void *reached(const void *address, int64_t bytes, bool is_whole, void *substitute)
{
    assert(!is_whole || ((uintptr_t)address % ACCESS == 0 && bytes % ACCESS == 0));
    bytes_moved += bytes;
    return runs_dry ? substitute : (void *)address;
}

static _Alignas(ACCESS) float only_zeros[OCTET], only_written[OCTET];

#define READ_FROM(address, bytes, is_whole) reached(address, bytes, is_whole, only_zeros)
#define WRITE_TO(address, bytes, is_whole) reached(address, bytes, is_whole, only_written)
#include "plugins/backends/cuda/kernels/all.h"

typedef struct grid {
    void (*run)(const void *arguments, int64_t i, form);
    int64_t count, most_if_dry;
    form shape;
    rn_arguments arguments;
} grid;

static void run_grid(const void *queued)
{
    const grid *all = queued;

    runs_dry = is_dry();
    const int64_t taken = runs_dry && all->count > all->most_if_dry ? all->most_if_dry : all->count;

    bytes_moved = 0;
    for (int64_t i = taken; i-- > 0;) {
        const int64_t first = i * all->count / taken, end = (i + 1) * all->count / taken;

        all->run(&all->arguments,
                 first + (int64_t)(rn_scramble((uint64_t)i) % (uint64_t)(end - first)), all->shape);
    }
    counted.bytes += (double)bytes_moved * (double)all->count / (double)taken;
}

static cudaError_t launch_grid(cudaStream_t stream, grid *all, const void *arguments, size_t size)
{
    assert(size <= sizeof all->arguments);
    memcpy(&all->arguments, arguments, size);
    return all->count ? launch(stream, run_grid, all, offsetof(grid, arguments) + size)
                      : cudaSuccess;
}

#define DEFINE_LAUNCH(name, type, items, most_if_dry) \
    cudaError_t launch_##name(cudaStream_t stream, int64_t count, form shape, \
                              const type *arguments) \
    { \
        const cudaError_t status = \
            launch_grid(stream, &(grid){run_##name, items, most_if_dry, shape, {.bytes = {0}}}, \
                        arguments, sizeof *arguments); \
\
        if (strcmp(#name, "step") == 0) \
            end_step(stream); \
        return status; \
    }

#define DEFINE_MAP(name, type, is_busy) \
    static void run_##name(const void *arguments, int64_t i, form shape) \
    { \
        name##_at(arguments, i, shape); \
    } \
    DEFINE_LAUNCH(name, type, count, 512)

#define DEFINE_WALK(name, type) \
    static void run_##name(const void *arguments, int64_t thread, form shape) \
    { \
        const share its = share_of(&((const type *)arguments)->sums.tiles, \
                                   (uint32_t)(thread / LANES), (uint32_t)(thread % LANES)); \
\
        if (its.count > 0) \
            name##_rows(arguments, its, shape); \
    } \
    DEFINE_LAUNCH(name, type, (count * LANES), 128)

/* A block's first thread runs last, when the others have left their parts. */
static void finish_block(const totalling *sums, column_sums *parts, int64_t thread)
{
    const uint32_t block = (uint32_t)(thread / LANES), lane = (uint32_t)(thread % LANES);

    if (runs_dry)
        finish_tally(sums, parts, block, lane);
    else if (lane == 0) {
        for (uint32_t each = LANES; each-- > 0;)
            finish_tally(sums, parts, block, each);
        memset(parts, NAN_BYTE, LANES * sizeof *parts);
    }
}

#define DEFINE_TALLY(name, type) \
    static void run_##name(const void *arguments, int64_t thread, form shape) \
    { \
        static column_sums parts[LANES]; \
        const totalling *sums = &((const type *)arguments)->sums; \
        const share its = \
            share_of(&sums->tiles, (uint32_t)(thread / LANES), (uint32_t)(thread % LANES)); \
\
        if (its.count > 0) \
            parts[thread % LANES] = name##_rows(arguments, its, shape); \
        finish_block(sums, parts, thread); \
    } \
    DEFINE_LAUNCH(name, type, (count * LANES), 128)

#define DEFINE_SWEEP(name, type, how, is_busy) \
    static void run_##name(const void *arguments, int64_t row, form shape) \
    { \
        const int team = ((const type *)arguments)->team; \
        duo result = name##_part(arguments, row, 0, shape); \
\
        assert(team > 0 && team <= WARP && (team & (team - 1)) == 0); \
        for (int lane = 1; lane < team; lane++) \
            result = joined_duos(result, name##_part(arguments, row, lane, shape), how); \
        for (int lane = team; lane-- > 0;) \
            name##_finish(arguments, row, lane, result, shape); \
    } \
    DEFINE_LAUNCH(name, type, count, 8)

/* The loss must come out finite even in a dry run, so that takes every row of a usual batch. */
#define DEFINE_FOLD(name, type, how, lanes) \
    static void run_##name(const void *arguments, int64_t j, form shape) \
    { \
        shape.whole = false; \
        pair result = name##_part(arguments, j, 0, shape); \
\
        for (int lane = 1; lane < (lanes); lane++) \
            result = joined(result, name##_part(arguments, j, lane, shape), how); \
        name##_done(arguments, j, result, shape); \
    } \
    DEFINE_LAUNCH(name, type, count, (int)(lanes) == (int)LANES ? 256 : 4)

CUDA_MAPS(DEFINE_MAP)
CUDA_WALKS(DEFINE_WALK)
CUDA_TALLIES(DEFINE_TALLY)
CUDA_SWEEPS(DEFINE_SWEEP)
CUDA_FOLDS(DEFINE_FOLD)
