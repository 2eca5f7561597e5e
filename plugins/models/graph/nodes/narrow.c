/* Keeps activations in bfloat16 wherever the back end has a kernel for that. The rest stays
 * float32: hooks, plugins' layers, what crosses between ranks, and the head from its features on.
 * Where the two types meet, a node converts. */
#include "../running/pass.h"
#include "graph.h"

#include <stdio.h>
#include <stdlib.h>

static rn_status convert_values(const node *node, const pass *pass)
{
    BACKEND(pass->device, convert,
            &(rn_conversion){data_of(pass, node), data_of(pass, node->in[0]),
                             rn_volume(node->shape.extent), node->dtype, node->in[0]->dtype,
                             false});
    return RN_OK;
}

static rn_status convert_gradient(const node *node, const pass *pass)
{
    BACKEND(pass->device, convert,
            &(rn_conversion){input_gradient(pass, node, 0), gradient_of(pass, node),
                             rn_volume(node->shape.extent), node->in[0]->dtype, node->dtype,
                             node->adds[0]});
    return RN_OK;
}

static needs conversion_needs(const node *node, const pass *pass)
{
    (void)node, (void)pass;
    return (needs){.adds_to_gradient = {true}};
}

static const layer_type conversion_node = {.name = "convert",
                                           .needs = conversion_needs,
                                           .forward = convert_values,
                                           .backward = convert_gradient};

static bool can_be_narrow(const node *node, const pass *pass)
{
    const layer_type *type = node->type;
    rn_arguments arguments = {0};

    if (type->passes_through && type->passes_through(node, pass))
        return node->in[0]->is_narrow;
    if (!type->operation)
        return false;
    type->describe(node, pass, &arguments);
    return rn_find_kernel(pass->device->backend, type->operation, RN_BF16, &arguments);
}

static void choose_types(graph *self, const pass *pass)
{
    for (node *node = self->items + 1; node < last_node(self); node++) {
        for (int i = 0; i < node->layer_count; i++)
            if (node->layers[i]->is_scorer)
                return;
        node->is_narrow = can_be_narrow(node, pass);
    }
}

/* Where in the new list a node is, and where its output is in the other type; 0 if nowhere yet. */
typedef struct successor {
    int itself, converted;
} successor;

static node *input_for(graph *self, const node *reader, successor *source)
{
    node *original = &self->items[source->itself];

    if (original->is_narrow == reader->is_narrow)
        return original;
    if (!source->converted) {
        node *added = &self->items[source->converted = self->count++];

        *added = (node){.type = &conversion_node,
                        .layer = reader->layer,
                        .in = {original},
                        .input_count = 1,
                        .stage = reader->stage,
                        .is_narrow = reader->is_narrow};
        snprintf(added->label, sizeof added->label, "to %s",
                 reader->is_narrow ? "bfloat16" : "float32");
    }
    return &self->items[source->converted];
}

rn_status narrow_activations(graph *self, const pass *pass)
{
    const graph old = *self;
    successor *successors = calloc((size_t)old.count, sizeof *successors);
    node *items = successors ? calloc(2 * (size_t)old.count, sizeof *items) : NULL;

    if (!items) {
        free(successors);
        return fail("out of memory");
    }
    choose_types(self, pass);
    self->items = items;
    self->count = 0;
    for (int i = 0; i < old.count; i++) {
        node moved = old.items[i];

        for (int input = 0; input < moved.input_count; input++)
            moved.in[input] = input_for(self, &moved, &successors[moved.in[input] - old.items]);
        items[successors[i].itself = self->count++] = moved;
    }
    EACH(node, *self)
        if (node->partner)
            node->partner = &items[successors[node->partner - old.items].itself];
    free(successors);
    free(old.items);
    find_own_nodes(self);
    return RN_OK;
}
