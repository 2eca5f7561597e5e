/* Operations that only move values, or take each output from one element of each input. */
#include "kernels.h"
#include "lines.h"

#include <runner/random.h>

/* Some channels of a position in frame `t`, from the frame that lies `offset` ahead. */
INLINE void shift_channels(const rn_shift *op, int64_t position, int64_t t, int64_t offset,
                           span channels)
{
    const rn_extent e = op->extent;
    const bool inside = t + offset >= 0 && t + offset < e.t;

    for (int64_t c = channels.first; c < channels.end; c += LANES) {
        const int64_t i = position * e.c + c, left = channels.end - c;
        const vector x =
            inside ? stream_some(op->x + (i + offset * e.h * e.w * e.c), left) : splat(0);

        store_some(op->y + i, op->add_to_y ? x + stream_some(op->y + i, left) : x, left);
    }
}

void shift_frames(rn_backend *backend, const rn_shift *op)
{
    const rn_extent e = op->extent;
    const int workers = workers_for(rn_volume(e), backend->threads);

    EACH_WORKER(worker, workers) {
        const rn_shift own = *op;
        const span lines = part_of(lines_in(e), worker, workers);
        const int64_t ahead = own.backward ? -1 : 1;

        for (int64_t line = lines.first; line < lines.end; line++) {
            const int64_t t = place_of(e, line).t;

            for (int64_t position = line * e.w; position < (line + 1) * e.w; position++) {
                shift_channels(&own, position, t, ahead, (span){0, own.fold});
                shift_channels(&own, position, t, -ahead, (span){own.fold, 2 * own.fold});
                shift_channels(&own, position, t, 0, (span){2 * own.fold, e.c});
            }
        }
    }
}

void gate(rn_backend *backend, const rn_gate *op)
{
    const int workers = workers_for(op->count, backend->threads);

    EACH_WORKER(worker, workers) {
        const rn_gate own = *op;
        const span mine = aligned_part_of(own.count, CACHE_LINE, worker, workers);

        for (int64_t i = mine.first; i < mine.end; i += LANES) {
            const int64_t left = mine.end - i;

            store_some(own.y + i,
                       gated(stream_some(own.x + i, left), stream_some(own.gate + i, left)), left);
        }
    }
}

void axpby(rn_backend *backend, const rn_axpby *op)
{
    const int workers = workers_for(op->count, backend->threads);

    EACH_WORKER(worker, workers) {
        const rn_axpby own = *op;
        const span mine = aligned_part_of(own.count, CACHE_LINE, worker, workers);

        for (int64_t i = mine.first; i < mine.end; i += LANES) {
            const int64_t left = mine.end - i;
            const vector kept = own.a == 0 ? splat(0) : own.a * stream_some(own.y + i, left);

            store_some(own.y + i, kept + own.b * stream_some(own.x + i, left), left);
        }
    }
}

void dropout(rn_backend *backend, const rn_dropout *op)
{
    const int workers = workers_for(op->count, backend->threads);

    EACH_WORKER(worker, workers) {
        const rn_dropout own = *op;
        const span mine = aligned_part_of(own.count, CACHE_LINE, worker, workers);
        const float scale = 1 / (1 - own.rate);

        for (int64_t i = mine.first; i < mine.end; i += LANES) {
            const int64_t left = mine.end - i;
            integers draws;

            for (int lane = 0; lane < LANES; lane++)
                draws[lane] = (int32_t)(rn_scramble(own.key + (uint64_t)(i + lane)) >> 40);
            const integers dropped = __builtin_convertvector(draws, vector) * 0x1p-24f < own.rate;

            store_some(own.y + i, choose(dropped, splat(0), scale * load_some(own.x + i, left)),
                       left);
        }
    }
}

/* The columns from `column`, as many as a vector holds, of one matrix. */
static void transpose_strip(const float *x, float *y, int64_t rows, int64_t columns, int64_t column)
{
    for (int64_t row = 0; row < rows; row += LANES) {
        vector square[LANES];

        UNROLLED
        for (int i = 0; i < LANES; i++)
            square[i] = row + i < rows
                            ? load_some(x + (row + i) * columns + column, columns - column)
                            : splat(0);
        transpose_square(square);
        UNROLLED
        for (int i = 0; i < LANES; i++)
            if (column + i < columns)
                store_some(y + (column + i) * rows + row, square[i], rows - row);
    }
}

void transpose(rn_backend *backend, const rn_transpose *op)
{
    const int64_t size = op->rows * op->columns, strips = divide_up(op->columns, LANES);
    const int workers = workers_for(op->count * size, backend->threads);

    EACH_WORKER(worker, workers) {
        const span tasks = part_of(op->count * strips, worker, workers);

        for (int64_t task = tasks.first; task < tasks.end; task++)
            transpose_strip(op->x + task / strips * size, op->y + task / strips * size, op->rows,
                            op->columns, task % strips * LANES);
    }
}

/* Vectors that lie a `period` apart have the same channel in each lane. */
static void standardize_interleaved(const rn_standardize *op, span range)
{
    const int64_t period = op->channels * LANES;

    for (int64_t phase = range.first; phase < range.first + period; phase += LANES) {
        vector mean, std;

        for (int lane = 0; lane < LANES; lane++) {
            mean[lane] = op->mean[(phase + lane) % op->channels];
            std[lane] = op->std[(phase + lane) % op->channels];
        }
        for (int64_t i = phase; i < range.end; i += period)
            store_some(op->y + i, (load_bytes(op->x + i, range.end - i) - mean) / std,
                       range.end - i);
    }
}

static void standardize_planes(const rn_standardize *op, span range)
{
    for (int64_t first = range.first, end; first < range.end; first = end) {
        const int64_t plane = first / op->inner;
        const float mean = op->mean[plane % op->channels], std = op->std[plane % op->channels];

        end = least(range.end, (plane + 1) * op->inner);
        for (int64_t i = first; i < end; i += LANES)
            store_some(op->y + i, (load_bytes(op->x + i, end - i) - mean) / std, end - i);
    }
}

void standardize(rn_backend *backend, const rn_standardize *op)
{
    enum { RUN = 16384 };
    const int64_t count = op->outer * op->channels * op->inner;
    const int workers = workers_for(count, backend->threads);

    EACH_WORKER(worker, workers) {
        const span mine = aligned_part_of(count, CACHE_LINE, worker, workers);

        for (int64_t first = mine.first; first < mine.end; first += RUN)
            (op->inner == 1 ? standardize_interleaved
                            : standardize_planes)(op, (span){first, least(first + RUN, mine.end)});
    }
}
