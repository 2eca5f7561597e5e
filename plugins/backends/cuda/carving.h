/* Cuts a block of device memory into parts. Carving from NULL measures the block. */
#ifndef CUDA_CARVING_H
#define CUDA_CARVING_H

#include <stddef.h>
#include <stdint.h>

/* As cudaMalloc aligns, which is what cuDNN expects of a workspace. */
enum { PART_ALIGNMENT = 256 };

typedef struct carving {
    char *base;
    size_t used;
} carving;

static inline void *carve(carving *block, int64_t count, size_t size)
{
    const size_t start = block->used + -((uintptr_t)block->base + block->used) % PART_ALIGNMENT;

    block->used = start + (size_t)count * size;
    return block->base ? block->base + start : NULL;
}

/* What the parts need wherever the block begins. */
static inline size_t carved_bytes(carving block)
{
    return block.used + PART_ALIGNMENT;
}

#endif
