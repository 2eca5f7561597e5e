/* A transformer's head reads the class token alone. Layers that treat each token by itself give the
 * same result whether that token is picked before or after them, so the pick is moved up past them
 * and the other tokens are never computed:
 *
 *   attention -> linear -> add -> layernorm -> pick    becomes
 *   attention -> pick -> linear -> add -> layernorm    with another pick on the add's other input.
 *
 * A module hook's node is no such layer, so a hook always sees all of its tokens. */
#include "../layers/layers.h"
#include "graph.h"

#include <stdlib.h>

/* Beside the activations. Dropout is not one, since its mask depends on a value's place. */
static const char *const tokenwise[] = {"add",    "droppath", "layernorm",
                                        "linear", "multiply", "scale"};

typedef struct fate {
    bool is_narrowed; /* it is left with the picked token */
    bool is_picked;   /* it is not, but a narrowed node reads it, through a pick of its own */
    node *moved;
} fate;

static bool is_tokenwise(const node *node)
{
    bool is_listed = false;

    if (!runs_its_layers(node) || node->layer->is_scorer)
        return false;
    for (int input = 0; input < node->input_count; input++)
        if (node->in[input]->shape.form != TOKENS ||
            input_extent(node, input).w != node->shape.extent.w)
            return false;
    for (size_t i = 0; i < COUNT(tokenwise); i++)
        is_listed |= same(node->type->name, tokenwise[i]);
    return is_listed || node->type->activation;
}

static bool is_read_in_full(const graph *self, const fate *fates, const node *source)
{
    for (const node *node = source + 1; node <= last_node(self); node++)
        for (int input = 0; input < node->input_count; input++)
            if (node->in[input] == source && !fates[node - self->items].is_narrowed)
                return true;
    return false;
}

/* The pick counts as narrowed. Returns how many picks take its place. */
static int decide_fates(const graph *self, const node *pick, fate *fates)
{
    int picks = 0;

    fates[pick - self->items].is_narrowed = true;
    for (int i = (int)(pick - self->items); i >= 0; i--) {
        const node *node = &self->items[i];
        fate *own = &fates[i];

        if (own->is_picked && is_tokenwise(node) && !is_read_in_full(self, fates, node))
            *own = (fate){.is_narrowed = true};
        picks += own->is_picked;
        for (int input = 0; own->is_narrowed && input < node->input_count; input++)
            fates[node->in[input] - self->items].is_picked = true;
    }
    return picks;
}

/* Copies the nodes, each followed by its pick if it has one, and without the first pick. */
static void rebuild(const graph *old, const node *pick, fate *fates, node *to)
{
    EACH(from, *old) {
        fate *own = &fates[from - old->items];

        if (from == pick) {
            own->moved = fates[pick->in[0] - old->items].moved;
            continue;
        }
        node *copy = own->moved = to++;

        *copy = *from;
        for (int input = 0; input < from->input_count; input++) {
            const fate *source = &fates[from->in[input] - old->items];

            copy->in[input] = source->moved + (own->is_narrowed && source->is_picked);
        }
        if (own->is_picked) {
            *to = *pick;
            to++->in[0] = copy;
        }
    }
    EACH(from, *old)
        if (from->partner)
            fates[from - old->items].moved->partner = fates[from->partner - old->items].moved;
}

static rn_status hoist(graph *self, const node *pick, fate *fates)
{
    const int count = self->count - 1 + decide_fates(self, pick, fates);

    if (!fates[pick->in[0] - self->items].is_narrowed)
        return RN_OK;
    node *items = calloc((size_t)count, sizeof *items);

    NEED(items);
    rebuild(self, pick, fates, items);
    free(self->items);
    self->items = items;
    self->count = count;
    find_own_nodes(self);
    return RN_OK;
}

rn_status hoist_last_pick(graph *self)
{
    const node *pick = last_node(self);

    while (pick > self->items && !(runs_its_layers(pick) && picks_class_token(pick->layer)))
        pick--;
    if (pick == self->items || pick->in[0] != pick - 1)
        return RN_OK;
    fate *fates = calloc((size_t)self->count, sizeof *fates);

    NEED(fates);
    const rn_status status = hoist(self, pick, fates);

    free(fates);
    return status;
}
