/* Allocations that are all freed together. Each returns NULL when memory runs out. */
#ifndef RUNNER_POOL_H
#define RUNNER_POOL_H

#include "core/base/error.h"
#include "core/base/macros.h"

typedef struct pool {
    union pool_block *newest;
} pool;

void *pool_alloc(pool *, size_t count, size_t size); /* zeroed */
char *pool_copy(pool *, const char *text, size_t length);
char *pool_format(pool *, const char *format, ...) RN_PRINTF(2);
void pool_free(pool *);
/* Frees what has been allocated since `mark` was copied from the pool. */
void pool_rewind(pool *, pool mark);

#define NEW(pool, count, type) ((type *)pool_alloc(pool, (size_t)(count), sizeof(type)))

/* A list that grows in a pool. Growing may move its items. */
#define VECTOR(type) \
    struct { \
        type *items; \
        size_t count, capacity; \
    }

typedef VECTOR(const char *) name_list;

bool pool_grow(pool *, void *items_pointer, size_t count, size_t *capacity, size_t item_size);

/* Appends, or returns from the calling function for lack of memory. */
#define APPEND(pool, vector, ...) \
    do { \
        NEED(pool_grow(pool, &(vector).items, (vector).count, &(vector).capacity, \
                       sizeof(__typeof__(*(vector).items)))); \
        (vector).items[(vector).count] = (__VA_ARGS__); \
        (vector).count++; \
    } while (0)

#define LAST(vector) ((vector).items[(vector).count - 1])

typedef struct bytes {
    char *data;
    size_t size;
} bytes;

static inline rn_texts texts_of(name_list list)
{
    return (rn_texts){list.items, (int64_t)list.count};
}

/* Copies a struct that was built against another version into one of ours, which starts zeroed.
 * False if it is longer, and has set something that we cannot know the meaning of. */
bool adopt_struct(void *ours, size_t size, const void *theirs, size_t their_size);

#endif
