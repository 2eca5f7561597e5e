/* A strip of results stays in registers while the window's rows go by. Each value of a row is
 * loaded once, and serves every tap that reaches it. */
#include "stencil.h"

enum { MAX_SIDE = 7 };

void gather_lines(plane_lines frame, int64_t pitch, int64_t width, view from, int64_t lanes)
{
    for (int64_t line = 0; line < length(frame.lines); line++)
        for (int64_t w = 0; w < width; w++, from.at += from.row) {
            __builtin_prefetch(from.at + 32 * from.row, 0, 2);
            frame.at[line * pitch + w] = load_some(from.at, lanes);
        }
}

INLINE void fetch_row(const next_planes *next, int tensors, int64_t row)
{
    UNROLLED
    for (int i = 0; i < tensors; i++)
        __builtin_prefetch(next->tensors[i].at + row * next->tensors[i].row, 0, 2);
}

INLINE void filter_row(vector sums[STRIP], const vector *x, const vector *taps, int side,
                       int stride)
{
    UNROLLED
    for (int column = 0; column < (STRIP - 1) * stride + side; column++) {
        const vector value = in_register(x[column - side / 2]);

        UNROLLED
        for (int i = 0; i < STRIP; i++)
            if (column >= i * stride && column < i * stride + side)
                sums[i] += value * taps[column - i * stride];
    }
}

INLINE void filter(int side, int stride, const stencil *s, const vector *taps, plane_lines x,
                   plane_lines y, const next_planes *next)
{
    const int64_t width = s->out.w, height = s->in.h, pitch = s->in_pitch;
    int64_t fetched = 0;

    for (int64_t line = y.lines.first; line < y.lines.end; line++, y.at += width) {
        const int64_t top = line * stride - side / 2;
        const span rows = {most(0, -top), least(side, height - top)};

        for (int64_t w = 0; w < width; w += STRIP) {
            vector sums[STRIP] = {0};

            for (int64_t row = rows.first; row < rows.end; row++) {
                if (next)
                    fetch_row(next, 2, fetched++);
                filter_row(sums, x.at + (top + row - x.lines.first) * pitch + w * stride,
                           taps + row * side, side, stride);
            }
            UNROLLED
            for (int i = 0; i < STRIP; i++)
                y.at[w + i] = sums[i];
        }
    }
}

/* A strip of the backward pass. Its inputs lie a stride apart, from the column `phase`, so that the
 * same taps reach them all. */
typedef struct strip {
    int side, stride, phase;
    vector x[STRIP], dx[STRIP];
} strip;

INLINE void unfilter_row(strip *s, const vector *dy, const vector *taps, vector *dtaps)
{
    const int margin = s->side / 2, shift = s->phase + margin;
    vector sums[MAX_SIDE];

    UNROLLED
    for (int tap = shift % s->stride; tap < s->side; tap += s->stride)
        sums[tap] = dtaps[tap];
    UNROLLED
    for (int column = -margin; column < STRIP + margin; column++) {
        const vector value = in_register(dy[column]);

        UNROLLED
        for (int i = 0; i < STRIP; i++) {
            const int tap = (i - column) * s->stride + shift;

            if (tap >= 0 && tap < s->side) {
                s->dx[i] += value * taps[tap];
                sums[tap] += value * s->x[i];
            }
        }
    }
    UNROLLED
    for (int tap = shift % s->stride; tap < s->side; tap += s->stride)
        dtaps[tap] = sums[tap];
}

INLINE void unfilter(int side, int stride, const stencil *s, const vector *taps, vector *dtaps,
                     plane_lines dy, plane_lines x, vector *dx, const next_planes *next)
{
    const int64_t width = s->in.w, pitch = s->out_pitch;
    int64_t fetched = 0;

    for (int64_t line = x.lines.first; line < x.lines.end; line++) {
        const int64_t bottom = line + side / 2;
        const span readers = {divide_up(most(0, bottom - side + 1), stride),
                              least(s->out.h, bottom / stride + 1)};

        for (int64_t w = 0; w * stride < width; w += STRIP) {
            UNROLLED
            for (int phase = 0; phase < stride; phase++) {
                strip part = {.side = side, .stride = stride, .phase = phase};

                UNROLLED
                for (int i = 0; i < STRIP; i++)
                    part.x[i] = x.at[(w + i) * stride + phase];
                for (int64_t reader = readers.first; reader < readers.end; reader++) {
                    const int64_t first_tap = (bottom - reader * stride) * side;

                    if (next)
                        fetch_row(next, 3, fetched++);
                    unfilter_row(&part, dy.at + (reader - dy.lines.first) * pitch + w,
                                 taps + first_tap, dtaps + first_tap);
                }
                UNROLLED
                for (int i = 0; i < STRIP; i++)
                    dx[(w + i) * stride + phase] = part.dx[i];
            }
        }
        x.at += s->in_pitch;
        dx += width;
    }
}

/* Calls `routine(side, stride, s, ...)` with the first two as constants. */
#define WITH_STRIDE(routine, side, s, ...) \
    ((s)->stride == 1 ? routine(side, 1, s, __VA_ARGS__) : routine(side, 2, s, __VA_ARGS__))
#define WITH_WINDOW(routine, s, ...) \
    ((s)->side == 3   ? WITH_STRIDE(routine, 3, s, __VA_ARGS__) \
     : (s)->side == 5 ? WITH_STRIDE(routine, 5, s, __VA_ARGS__) \
                      : WITH_STRIDE(routine, 7, s, __VA_ARGS__))

void filter_lines(const stencil *s, const vector *taps, plane_lines x, plane_lines y,
                  const next_planes *next)
{
    WITH_WINDOW(filter, s, taps, x, y, next);
}

void unfilter_lines(const stencil *s, const vector *taps, vector *dtaps, plane_lines dy,
                    plane_lines x, vector *dx, const next_planes *next)
{
    WITH_WINDOW(unfilter, s, taps, dtaps, dy, x, dx, next);
}
