/* Copies the input into the form that the direct product reads. */
#include "folded.h"

#include <string.h>

bool needs_staging(const rn_folded_conv *op)
{
    const int64_t *pad = op->window.pad;

    /* A run that ends inside a step is read past its end, which only the copy allows. */
    return pad[0] || pad[1] || pad[2] || op->has_gate || op->is_int8 != op->x_is_coded ||
           patch_of(op).run_bytes % STEP;
}

rn_extent staged_extent(const rn_folded_conv *op)
{
    const int64_t *pad = op->window.pad;
    const rn_extent in = op->in;

    return (rn_extent){in.n, in.t + 2 * pad[0], in.h + 2 * pad[1], in.w + 2 * pad[2], in.c};
}

/* How many values are coded at once: a pixel's or, to fill the vectors, several narrow pixels'. */
static int64_t period_of(const rn_folded_conv *op)
{
    return op->in.c < LANES && !op->has_gate ? op->in.c * LANES : op->in.c;
}

/* The coding of a period, and then a pixel of padding. */
int64_t staging_table_bytes(const rn_folded_conv *op)
{
    return op->is_int8 ? divide_up(period_of(op), LANES) * (int64_t)sizeof(vector_coding) + op->in.c
                       : 0;
}

void prepare_staging(const rn_folded_conv *op, void *table)
{
    const int64_t channels = op->in.c, vectors = divide_up(period_of(op), LANES);
    vector_coding *coding = table;
    uint8_t *padding = (uint8_t *)(coding + vectors);

    for (int64_t i = 0; i < vectors * LANES; i++) {
        coding[i / LANES].per_step[i % LANES] = 1 / op->x_coding[i % channels];
        coding[i / LANES].zero[i % LANES] = op->x_coding[channels + i % channels];
    }
    for (int64_t c = 0; c < channels; c++)
        padding[c] = (uint8_t)op->x_coding[channels + c];
}

static void pad(const rn_folded_conv *op, const vector_coding *coding, char *to, int64_t pixels)
{
    const int64_t channels = op->in.c;

    if (!op->is_int8)
        memset(to, 0, (size_t)(pixels * channels) * sizeof(float));
    for (int64_t i = 0; op->is_int8 && i < pixels; i++)
        memcpy(to + i * channels, coding + divide_up(period_of(op), LANES), (size_t)channels);
}

INLINE void encode(uint8_t *to, const float *x, const float *gate, const vector_coding *coding,
                   int64_t count, int64_t period)
{
    for (; count > 0; count -= period, to += period, x += period)
        for (int64_t i = 0, end = least(count, period); i < end; i += LANES) {
            const vector value = stream_some(x + i, end - i);

            store_coded(to + i, gate ? value * load_some(gate + i, end - i) : value,
                        coding[i / LANES], end - i);
        }
}

static void apply_gate(float *to, const float *x, const float *gate, int64_t count,
                       int64_t channels)
{
    for (int64_t first = 0; first < count; first += channels)
        for (int64_t c = 0, left = channels; c < channels; c += LANES, left -= LANES)
            store_some(to + first + c, stream_some(x + first + c, left) * load_some(gate + c, left),
                       left);
}

static void copy_pixels(const rn_folded_conv *op, const vector_coding *coding, char *to,
                        int64_t sample, span pixels)
{
    const int64_t channels = op->in.c, size = value_size(op->x_is_coded);
    const int64_t first = pixels.first * channels, count = length(pixels) * channels;

    if (op->has_gate && !op->is_int8)
        apply_gate((void *)to, op->x.f32 + first, op->gate + sample * channels, count, channels);
    else if (op->is_int8 == op->x_is_coded)
        memcpy(to, op->x.u8 + first * size, (size_t)(count * size));
    else if (op->has_gate)
        encode((uint8_t *)to, op->x.f32 + first, op->gate + sample * channels, coding, count,
               channels);
    else
        encode((uint8_t *)to, op->x.f32 + first, NULL, coding, count, period_of(op));
}

void stage_input(const folded_job *job, span positions, char *staged)
{
    const rn_folded_conv *op = job->op;
    const rn_extent in = op->in, padded = staged_extent(op);
    const int64_t *margin = op->window.pad, pixel = in.c * value_size(op->is_int8);

    for (int64_t line = positions.first / padded.w; line * padded.w < positions.end; line++) {
        const place at = place_of(padded, line);
        const int64_t source = line_at(in, at.n, at.t - margin[0], at.h - margin[1]);
        const int64_t start = line * padded.w, shift = source * in.w - start - margin[2];
        const span own = {most(positions.first, start), least(positions.end, start + padded.w)};
        span inside = {most(own.first, start + margin[2]),
                       least(own.end, start + margin[2] + in.w)};

        if (source == NO_LINE || length(inside) <= 0)
            inside = (span){own.end, own.end};
        pad(op, job->table, staged + (own.first - positions.first) * pixel,
            inside.first - own.first);
        if (length(inside) > 0)
            copy_pixels(op, job->table, staged + (inside.first - positions.first) * pixel, at.n,
                        (span){inside.first + shift, inside.end + shift});
        pad(op, job->table, staged + (inside.end - positions.first) * pixel, own.end - inside.end);
    }
}
