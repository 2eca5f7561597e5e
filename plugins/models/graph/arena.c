/* One block of memory holds all of a step's buffers. Those that live at different times share. */
#include "graph.h"

#include <stdlib.h>

enum { BUFFERS_PER_NODE = 8 };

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

rn_status place_buffers(graph *self)
{
    buffer **buffers = calloc((size_t)self->node_count * BUFFERS_PER_NODE + 3, sizeof(buffer *));
    size_t count = 0;

    if (!buffers)
        return fail("out of memory");
    buffers[count++] = &self->labels;
    buffers[count++] = &self->targets;
    buffers[count++] = &self->loss_scratch;
    for (node *node = self->nodes; node <= last_node(self); node++) {
        buffer *own[BUFFERS_PER_NODE] = {
            &node->out.data,         &node->out.gradient, &node->saved,    &node->forward_scratch,
            &node->backward_scratch, &node->spare[0],     &node->spare[1], &node->out.replayed};

        memcpy(buffers + count, own, sizeof own);
        count += BUFFERS_PER_NODE;
    }
    self->laid_out_bytes = roundup(place(buffers, count), ARENA_ALIGNMENT);
    free(buffers);
    /* Beyond this, the slots of all the micro-batches could not be counted. */
    return self->laid_out_bytes < (size_t)1 << 50
               ? RN_OK
               : refuse("the activations are too large for any memory");
}

rn_status fit_arena(graph *self)
{
    if (self->arena && self->largest_plan <= self->arena_bytes)
        return RN_OK;
    if (self->arena)
        BACKEND(self, release, self->arena);
    self->arena_bytes = 0;
    TRY(take_backend_memory(self, self->largest_plan, &self->arena));
    self->arena_bytes = self->largest_plan;
    return RN_OK;
}
