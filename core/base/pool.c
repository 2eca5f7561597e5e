#include "core/base/pool.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

union pool_block {
    union pool_block *older;
    _Alignas(max_align_t) char alignment;
};

void *pool_alloc(pool *pool, size_t count, size_t size)
{
    if (size && count > (SIZE_MAX / 2) / size)
        return NULL;
    union pool_block *block = calloc(1, sizeof *block + count * size);

    if (!block)
        return NULL;
    block->older = pool->newest;
    pool->newest = block;
    return block + 1;
}

char *pool_copy(pool *pool, const char *text, size_t length)
{
    char *copy = pool_alloc(pool, length + 1, 1);

    return copy ? memcpy(copy, text, length) : NULL;
}

char *pool_format(pool *pool, const char *format, ...)
{
    va_list arguments;
    char *text;

    va_start(arguments, format);
    const int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0)
        return NULL;
    char *copy = pool_copy(pool, text, (size_t)length);

    free(text);
    return copy;
}

bool pool_grow(pool *pool, void *items_pointer, size_t count, size_t *capacity, size_t item_size)
{
    if (count < *capacity)
        return true;
    const size_t larger = MAX(8, 2 * count);
    void *old, *items = pool_alloc(pool, larger, item_size);

    if (!items)
        return false;
    memcpy(&old, items_pointer, sizeof old);
    if (count)
        memcpy(items, old, count * item_size);
    memcpy(items_pointer, &items, sizeof items);
    *capacity = larger;
    return true;
}

void pool_rewind(pool *pool, struct pool mark)
{
    while (pool->newest != mark.newest) {
        union pool_block *block = pool->newest;

        pool->newest = block->older;
        free(block);
    }
}

void pool_free(pool *pool)
{
    pool_rewind(pool, (struct pool){0});
}

bool adopt_struct(void *ours, size_t size, const void *theirs, size_t their_size)
{
    memcpy(ours, theirs, MIN(size, their_size));
    for (size_t i = size; i < their_size; i++)
        if (((const char *)theirs)[i])
            return false;
    return true;
}
