/* Copies of parts of a gemm's factors, in the layouts that multiply_strip reads. */
#ifndef CPU_GEMM_PACK_H
#define CPU_GEMM_PACK_H

#include "gemm.h"
#include "strip.h"

enum { ROW_STRIDE = BLOCK_DEPTH + CACHE_LINE /* in a strip that is not turned */ };

/* Rows of memory. */
typedef struct area {
    const float *data;
    int64_t stride, rows, width;
} area;

static inline area area_of(const float *data, int64_t stride, span rows, span columns)
{
    return data && length(rows) > 0 && length(columns) > 0
               ? (area){data + rows.first * stride + columns.first, stride, length(rows),
                        length(columns)}
               : (area){0};
}

static inline area area_of_factor(const factor *f, span rows, span columns)
{
    return f->transposed ? area_of(f->data, f->stride, columns, rows)
                         : area_of(f->data, f->stride, rows, columns);
}

/* Panels of STRIP_COLUMNS, one after another, and the scaled bias. Both are padded with zeros. */
void pack_block(const gemm *, span depth, span columns, float *panels, float *bias)
    PER_ISA(pack_block);
/* The strip is turned if the factor is transposed. Rows that come by again must not add to its
 * sums. */
void pack_strip(const factor *a, span rows, span depth, bool adds_to_sums, float *strip)
    PER_ISA(pack_strip);

#endif
