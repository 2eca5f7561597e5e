#include "resample.h"

#include <math.h>

enum { FRACTION_BITS = 22, HALF = 1 << (FRACTION_BITS - 1) };

/* Both passes blend this many bytes side by side. */
enum { LANES = 32, TILE = LANES * LANES };

typedef int32_t words __attribute__((vector_size(LANES)));
typedef uint32_t unsigned_words __attribute__((vector_size(LANES)));

/* The choice between clones is made before ThreadSanitizer has started, which it cannot bear. */
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__SANITIZE_THREAD__)
#define ALSO_FOR_AVX2 __attribute__((target_clones("avx2", "default")))
#else
#define ALSO_FOR_AVX2
#endif
/* So that each version of a caller has its own. */
#define INLINE static inline __attribute__((always_inline))

/* The source pixels that make one output pixel, and their fixed-point weights. */
typedef struct taps {
    int64_t first, count;
    int32_t *weights;
} taps;

/* The outputs along an axis that lie inside the resized picture. */
typedef struct axis {
    int64_t first, count;
    taps *taps; /* NULL if the size does not change */
    int64_t source_first, source_count;
} axis;

struct resampler {
    axis y, x;
    int64_t height, width, channels;
    uint8_t blank;
    int64_t length, stride; /* the bytes of a resized row, and those in whole vectors */
    uint8_t *narrowed;      /* the source's rows, resized */
    uint8_t *turned[2];     /* LANES rows on their side, before and after resizing */
};

static double filter(double x, bool bicubic)
{
    x = fabs(x);
    if (!bicubic)
        return fmax(0, 1 - x);
    return x < 1 ? (1.5 * x - 2.5) * x * x + 1 : x < 2 ? ((2.5 - 0.5 * x) * x - 4) * x + 2 : 0;
}

static rn_status plan_axis(pool *scratch, span span, int64_t size, bool bicubic, axis *axis)
{
    const double step = (double)span.length / (double)span.scaled;
    const double blur = fmax(1, step), reach = (bicubic ? 2 : 1) * blur;
    const int64_t first = MAX(0, -span.offset), widest = 2 * (int64_t)ceil(reach) + 1;
    const int64_t count = MAX(0, MIN(size, span.scaled - span.offset) - first);

    *axis = (struct axis){first, count, NULL, span.start + span.offset + first, count};
    if (span.length == span.scaled || count == 0)
        return RN_OK;
    int32_t *weights = NEW(scratch, count * widest, int32_t);

    NEED(weights && (axis->taps = NEW(scratch, count, taps)));
    for (int64_t i = 0; i < count; i++, weights += widest) {
        const double centre = ((double)(span.offset + first + i) + 0.5) * step;
        const int64_t low = MAX(0, (int64_t)(centre - reach + 0.5));
        const int64_t high = MIN(span.length, (int64_t)(centre + reach + 0.5));
        double total = 0;

        for (int64_t at = low; at < high; at++)
            total += filter(((double)at + 0.5 - centre) / blur, bicubic);
        for (int64_t at = low; at < high; at++)
            weights[at - low] = (int32_t)lround(
                filter(((double)at + 0.5 - centre) / blur, bicubic) / total * (1 << FRACTION_BITS));
        axis->taps[i] = (taps){span.start + low, high - low, weights};
    }
    axis->source_first = axis->taps[0].first;
    axis->source_count =
        axis->taps[count - 1].first + axis->taps[count - 1].count - axis->source_first;
    return RN_OK;
}

static int64_t in_whole_vectors(int64_t count)
{
    return (count + LANES - 1) / LANES * LANES;
}

rn_status resampler_new(pool *pool, span y, span x, bool bicubic, uint8_t blank,
                        const rn_pixels *to, resampler **made)
{
    resampler *self = *made = NEW(pool, 1, resampler);

    NEED(self);
    *self = (resampler){
        .height = to->height, .width = to->width, .channels = to->channels, .blank = blank};
    TRY(plan_axis(pool, y, to->height, bicubic, &self->y));
    TRY(plan_axis(pool, x, to->width, bicubic, &self->x));
    self->length = self->x.count * to->channels;
    self->stride = in_whole_vectors(self->length);
    if (self->x.taps || self->y.taps)
        NEED(self->narrowed = NEW(pool, self->y.source_count * self->stride, uint8_t));
    if (self->x.taps)
        NEED((self->turned[0] = NEW(
                  pool, in_whole_vectors(self->x.source_count * to->channels) * LANES, uint8_t)) &&
             (self->turned[1] = NEW(pool, self->stride * LANES, uint8_t)));
    return RN_OK;
}

/* Each of a word's four bytes has sums of its own, which spares widening and narrowing them. */
INLINE void blend(const taps *taps, const uint8_t *from, int64_t stride, uint8_t *to)
{
    words sums[4] = {{0}}, packed;
    unsigned_words blended = {0};

    for (int64_t k = 0; k < taps->count; k++) {
        memcpy(&packed, from + k * stride, LANES);
#pragma GCC unroll 4
        for (int byte = 0; byte < 4; byte++)
            sums[byte] += (packed >> 8 * byte & 255) * taps->weights[k];
    }
#pragma GCC unroll 4
    for (int byte = 0; byte < 4; byte++) {
        const words value = (sums[byte] + HALF) >> FRACTION_BITS;
        const words clamped = ((value & ~(value >> 31)) | (255 - value) >> 31) & 255;

        blended |= (unsigned_words)clamped << 8 * byte;
    }
    memcpy(to, &blended, LANES);
}

INLINE void riffle(const uint8_t *restrict from, uint8_t *restrict to)
{
    for (size_t i = 0; i < TILE / 2; i++) {
        to[2 * i] = from[i];
        to[2 * i + 1] = from[TILE / 2 + i];
    }
}

/* Each riffle rotates the bits of a byte's position by one, so five swap its row and column. */
INLINE void transpose(uint8_t *tile, uint8_t *to)
{
    for (int round = 0; round < 2; round++) {
        riffle(tile, to);
        riffle(to, tile);
    }
    riffle(tile, to);
}

INLINE void copy_vector(uint8_t *to, const uint8_t *from, int64_t left)
{
    if (left >= LANES)
        memcpy(to, from, LANES);
    else
        memcpy(to, from, (size_t)left);
}

/* Resizes up to LANES rows at once: on their side, a pixel's neighbours are whole vectors. */
ALSO_FOR_AVX2 static void narrow_rows(const resampler *self, const uint8_t *from, int64_t from_row,
                                      int64_t rows, uint8_t *to)
{
    const axis *x = &self->x;
    const int64_t pixel = self->channels * LANES, length = x->source_count * self->channels;
    uint8_t *before = self->turned[0], *after = self->turned[1];
    uint8_t tile[TILE] = {0};

    for (int64_t at = 0; at < length; at += LANES) {
        for (int64_t row = 0; row < rows; row++)
            copy_vector(tile + row * LANES, from + row * from_row + at, length - at);
        transpose(tile, before + at * LANES);
    }
    for (int64_t i = 0; i < x->count; i++)
        for (int64_t c = 0; c < pixel; c += LANES)
            blend(&x->taps[i], before + (x->taps[i].first - x->source_first) * pixel + c, pixel,
                  after + i * pixel + c);
    for (int64_t at = 0; at < self->stride; at += LANES) {
        transpose(after + at * LANES, tile);
        for (int64_t row = 0; row < rows; row++)
            memcpy(to + row * self->stride + at, tile + row * LANES, LANES);
    }
}

ALSO_FOR_AVX2 static void blend_rows(const resampler *self, const taps *taps, uint8_t *to)
{
    const uint8_t *from = self->narrowed + (taps->first - self->y.source_first) * self->stride;
    uint8_t blended[LANES];

    for (int64_t at = 0; at < self->length; at += LANES) {
        blend(taps, from + at, self->stride, blended);
        copy_vector(to + at, blended, self->length - at);
    }
}

static void copy_rows(const resampler *self, const uint8_t *from, int64_t from_row, uint8_t *to,
                      int64_t to_row)
{
    for (int64_t row = 0; row < self->y.source_count; row++)
        memcpy(to + row * to_row, from + row * from_row, (size_t)self->length);
}

void resample(const resampler *self, const rn_pixels *from, uint8_t *to)
{
    const axis *y = &self->y, *x = &self->x;
    const int64_t from_row = from->width * self->channels, to_row = self->width * self->channels;

    if (y->count < self->height || x->count < self->width)
        memset(to, self->blank, (size_t)(self->height * to_row));
    if (!x->count || !y->count)
        return;
    const uint8_t *source =
        from->data + y->source_first * from_row + x->source_first * self->channels;
    uint8_t *target = to + y->first * to_row + x->first * self->channels;

    if (!x->taps)
        copy_rows(self, source, from_row, y->taps ? self->narrowed : target,
                  y->taps ? self->stride : to_row);
    for (int64_t row = 0; x->taps && row < y->source_count; row += LANES)
        narrow_rows(self, source + row * from_row, from_row, MIN(LANES, y->source_count - row),
                    self->narrowed + row * self->stride);
    if (x->taps && !y->taps)
        copy_rows(self, self->narrowed, self->stride, target, to_row);
    for (int64_t row = 0; y->taps && row < y->count; row++)
        blend_rows(self, &y->taps[row], target + row * to_row);
}
