/* Joins neighbouring layers into one node, which saves a trip through memory for each. A module
 * hook's node stands between them like any other, so fusion never crosses one. */
#include "../layers/product.h"
#include "block_node.h"
#include "folded_node.h"

#include <stdio.h>

#define MAYBE "?" /* before a layer that may be missing */
#define ANY_ACTIVATION "*"
#define ANY_PRODUCT "conv or linear"
#define CLASS_TOKEN "pick first=0 count=1"

/* The runs of layers that a node may do; so may it the start of one. The first layer that is no
 * activation leads: its `describe` tells its operation of the others, and they are fused only if
 * the back end accepts that. */
static const char *const patterns[][MAX_FUSED] = {
    {"batchnorm", ANY_ACTIVATION},
    {"batchnorm", "add", ANY_ACTIVATION},
    {"batchnorm", "relu", "maxpool"},
    {"attention", CLASS_TOKEN},
    {MAYBE ANY_ACTIVATION, "linear", MAYBE "scale", MAYBE "droppath", "add"},
};

/* The same for a node that is folded. */
static const char *const foldings[][MAX_FUSED] = {
    {MAYBE "multiply", ANY_PRODUCT, MAYBE "batchnorm", MAYBE "scale", MAYBE "add", ANY_ACTIVATION},
    {MAYBE "multiply", ANY_PRODUCT, MAYBE "batchnorm", MAYBE ANY_ACTIVATION, "maxpool"},
};

static bool fits(const char *wanted, const layer *layer)
{
    wanted += *wanted == *MAYBE;
    return same(wanted, ANY_ACTIVATION) ? layer->type->activation != 0
           : same(wanted, ANY_PRODUCT)  ? is_product(layer)
           : same(wanted, CLASS_TOKEN)  ? picks_class_token(layer)
                                        : same(wanted, layer->type->name);
}

static bool follows(const node *node, const char *const *pattern)
{
    int matched = 0;

    for (int i = 0; i < MAX_FUSED && pattern[i] && matched < node->layer_count; i++)
        if (fits(pattern[i], node->layers[matched]))
            matched++;
        else if (*pattern[i] != *MAYBE)
            break;
    return matched == node->layer_count;
}

static bool follows_a_pattern(const node *node)
{
    const bool is_folded = node->type == &folded_node;

    for (size_t i = 0; i < (is_folded ? COUNT(foldings) : COUNT(patterns)); i++)
        if (follows(node, is_folded ? foldings[i] : patterns[i]))
            return true;
    return false;
}

int count_readers(const graph *self, const node *source)
{
    int readers = 0;

    for (const node *node = source + 1; node <= last_node(self); node++)
        for (int input = 0; input < node->input_count; input++)
            readers += node->in[input] == source;
    return readers;
}

/* No fused operation broadcasts a further input. */
static bool has_inputs_alike(const node *node)
{
    for (int input = 1; input < node->input_count; input++)
        if (!same_extent(input_extent(node, input), input_extent(node, 0)))
            return false;
    return true;
}

static node joined(const node *next, int input)
{
    node both = *next->in[input];
    const size_t used = strlen(both.label);

    if (both.type->activation) {
        both.type = next->type;
        both.layer = next->layer;
    }
    both.layers[both.layer_count++] = next->layer;
    both.shape = next->shape;
    for (int other = 0; other < next->input_count; other++)
        if (other != input)
            both.in[both.input_count++] = next->in[other];
    snprintf(both.label + used, sizeof both.label - used, "+%s", next->type->name);
    return both;
}

static bool has_kernel(const node *node, const pass *pass)
{
    rn_arguments arguments = {0};

    node->type->describe(node, pass, &arguments);
    const rn_choice choice =
        rn_choose(pass->device->backend, node->type->operation, RN_F32, &arguments);

    return !is_unwelcome(pass->device, &choice);
}

/* The fused node takes the later place, where all of its inputs are ready. */
static bool try_to_absorb(const graph *self, const pass *pass, node *next, int input)
{
    node *earlier = next->in[input];

    /* The scorer's input is the features, which must be there to be read. */
    if (!(runs_its_layers(earlier) || earlier->type == &folded_node) || next->layer->is_scorer ||
        earlier->layer_count == MAX_FUSED || earlier->input_count + next->input_count > MAX_INPUTS)
        return false;
    const node both = joined(next, input);

    if (!follows_a_pattern(&both) || count_readers(self, earlier) != 1 || !has_kernel(&both, pass))
        return false;
    *next = both;
    *earlier = (node){0};
    return true;
}

static void redirect(graph *self, const node *from, node *to)
{
    EACH(node, *self) {
        for (int input = 0; input < node->input_count; input++)
            node->in[input] = node->in[input] == from ? to : node->in[input];
        node->partner = node->partner == from ? to : node->partner;
    }
}

static void close_gaps(graph *self)
{
    node *kept = self->items + 1;

    for (node *moved = kept; moved <= last_node(self); moved++) {
        if (!moved->type)
            continue;
        if (kept < moved)
            redirect(self, moved, kept);
        *kept++ = *moved;
    }
    self->count = (int)(kept - self->items);
}

/* As dropout does in evaluation. */
static bool does_nothing(const node *node, const pass *pass)
{
    return node->layer->does_nothing ||
           (node->type->passes_through && node->type->passes_through(node, pass) &&
            node->shape.form == node->in[0]->shape.form &&
            same_extent(node->shape.extent, input_extent(node, 0)));
}

static void fuse_inverted_blocks(graph *self, const pass *pass)
{
    node block;

    for (node *first = self->items + 1; first <= last_node(self); first++)
        if (find_inverted_block(self, pass, first, &block) && has_kernel(&block, pass)) {
            for (int i = 1; i < block.layer_count; i++)
                *first++ = (node){0};
            *first = block;
        }
    close_gaps(self);
}

void fuse(graph *self, const pass *pass)
{
    fold_products(self, pass, pass->request.purpose == RN_EVALUATE);
    close_gaps(self);
    fuse_inverted_blocks(self, pass);
    for (node *next = self->items + 1; next <= last_node(self); next++) {
        if (!runs_its_layers(next) || !has_inputs_alike(next))
            continue;
        if (does_nothing(next, pass) && next < last_node(self) && next->in[0] > self->items) {
            redirect(self, next, next->in[0]);
            *next = (node){0};
        }
        for (int input = 0; input < next->input_count; input++)
            if (try_to_absorb(self, pass, next, input))
                break;
    }
    close_gaps(self);
    code_outputs(self);
    find_own_nodes(self);
}
