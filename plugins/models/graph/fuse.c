/* Folds the add, ReLU and max pooling that follow a batch norm into it, which saves a trip through
 * memory for each. A module hook's tap is a node like any other, so fusion never crosses one. */
#include "layers/layers.h"

#include <stdio.h>

static bool has_one_reader(const graph *self, const node *source)
{
    int readers = 0;

    for (const node *node = source + 1; node <= last_node(self); node++)
        readers += (node->in[0] == source) + (node->in[1] == source);
    return readers == 1;
}

static bool can_take(const graph *self, const node *norm, const node *next)
{
    if (!norm || norm->type != &batchnorm_layer || norm->pool)
        return false;
    const bool fits = next->type == &add_layer       ? !norm->relu && !norm->in[1]
                      : next->type == &relu_layer    ? !norm->relu
                      : next->type == &maxpool_layer ? norm->relu && !norm->in[1]
                                                     : false;

    return fits && has_one_reader(self, norm);
}

/* The fused node takes the later place, where all of its inputs are ready. */
static void absorb(node *next, int input)
{
    node *norm = next->in[input], fused = *norm;
    const size_t used = strlen(fused.label);

    if (next->type == &add_layer)
        fused.in[1] = next->in[1 - input];
    else if (next->type == &relu_layer)
        fused.relu = true;
    else
        fused.pool = next->layer;
    snprintf(fused.label + used, sizeof fused.label - used, "+%s", next->type->name);
    *next = fused;
    *norm = (node){0};
}

static void close_gaps(graph *self)
{
    node *kept = self->nodes + 1;

    for (node *moved = kept; moved <= last_node(self); moved++) {
        if (!moved->type)
            continue;
        for (node *other = self->nodes; kept < moved && other <= last_node(self); other++) {
            for (int input = 0; input < MAX_INPUTS; input++)
                other->in[input] = other->in[input] == moved ? kept : other->in[input];
            other->partner = other->partner == moved ? kept : other->partner;
        }
        *kept++ = *moved;
    }
    self->node_count = (int)(kept - self->nodes);
}

void fuse(graph *self)
{
    for (node *next = self->nodes + 1; next <= last_node(self); next++)
        for (int input = 0; input < MAX_INPUTS; input++)
            if (can_take(self, next->in[input], next))
                absorb(next, input);
    close_gaps(self);
}
