/* Finds each buffer a place in the arena. */
#include "memory_plan.h"

#include <stdlib.h>

enum { BUFFERS_PER_NODE = sizeof(node_buffers) / sizeof(buffer) };

static int largest_first(const void *a, const void *b)
{
    const buffer *one = *(buffer *const *)a, *other = *(buffer *const *)b;

    return one->bytes == other->bytes  ? one->first - other->first
           : one->bytes < other->bytes ? 1
                                       : -1;
}

/* Each buffer, largest first, takes the lowest place that is free for as long as it lives.
 * Those already placed are kept in order of their offsets. */
static size_t place(buffer **buffers, size_t count)
{
    size_t total = 0;

    qsort(buffers, count, sizeof(buffer *), largest_first);
    for (size_t placed = 0; placed < count && buffers[placed]->bytes; placed++) {
        buffer *next = buffers[placed];
        size_t at = placed;

        next->offset = 0;
        for (size_t i = 0; i < placed && buffers[i]->offset < next->offset + next->bytes; i++)
            if (buffers[i]->first <= next->last && next->first <= buffers[i]->last)
                next->offset = MAX(
                    next->offset, roundup(buffers[i]->offset + buffers[i]->bytes, ARENA_ALIGNMENT));
        for (; at > 0 && buffers[at - 1]->offset > next->offset; at--)
            buffers[at] = buffers[at - 1];
        buffers[at] = next;
        total = MAX(total, next->offset + next->bytes);
    }
    return total;
}

rn_status place_buffers(memory_plan *self, graph *graph)
{
    buffer **buffers = calloc((size_t)graph->count * BUFFERS_PER_NODE + 3, sizeof(buffer *));
    size_t count = 0;

    NEED(buffers);
    buffers[count++] = &self->labels;
    buffers[count++] = &self->targets;
    buffers[count++] = &self->loss_scratch;
    EACH(node, *graph)
        for (size_t i = 0; i < BUFFERS_PER_NODE; i++) {
            buffers[count] = (buffer *)((char *)&node->buffers + i * sizeof(buffer));
            count += buffers[count]->bytes > 0;
        }
    self->bytes = roundup(place(buffers, count), ARENA_ALIGNMENT);
    free(buffers);
    /* Beyond this, the slots of all the micro-batches could not be counted. */
    return self->bytes < (size_t)1 << 50 ? RN_OK
                                         : refuse("the activations are too large for any memory");
}
