/* From layers and module hooks to nodes. */
#include "../parallel/sharded_linear.h"
#include "../parallel/stages.h"
#include "graph.h"

#include <stdlib.h>

typedef struct compiler {
    graph *graph;
    const attachments *hooks;
    node **outputs; /* by layer, from FROM_INPUT on */
    node **entries; /* by attachment, once its entry node stands */
    int stage;
} compiler;

static node *emit(compiler *self, node fresh)
{
    node *added = &self->graph->items[self->graph->count++];

    *added = fresh;
    added->stage = self->stage;
    strncpy(added->label, fresh.type->name, sizeof added->label - 1);
    return added;
}

static node between_layers(const layer_type *type, const layer *layer, node *input)
{
    return (node){.type = type, .layer = layer, .in = {input}, .input_count = 1};
}

/* Inside a module, the module's input is what its hooks have made of it. */
static node *source_for(const compiler *self, const layer *reader, int input)
{
    node *found = self->outputs[reader->inputs[input]];

    for (int i = 0; i < self->hooks->count; i++)
        if (self->entries[i] && self->entries[i]->in[0] == found &&
            reader->position <= self->hooks->items[i].range.last)
            found = self->entries[i];
    return found;
}

static void emit_entries(compiler *self, const layer *layer)
{
    for (int i = 0; i < self->hooks->count; i++)
        if (self->hooks->items[i].range.first == layer->position) {
            self->entries[i] =
                emit(self, between_layers(&hook_node, layer, source_for(self, layer, 0)));
            self->entries[i]->attachment = &self->hooks->items[i];
        }
}

static void emit_exit(compiler *self, const layer *layer, node *entry)
{
    node *exit = emit(self, between_layers(&hook_node, layer, self->outputs[layer->position]));

    exit->attachment = entry->attachment;
    exit->is_exit = true;
    exit->partner = entry;
    entry->partner = self->outputs[layer->position] = exit;
}

/* Inner modules first, and those of one size in the order of the list. */
static void emit_exits(compiler *self, const layer *layer)
{
    const attachment *hooks = self->hooks->items;

    for (int end = self->hooks->count, start = end; end > 0; end = start) {
        while (start > 0 && layers_spanned(&hooks[start - 1]) == layers_spanned(&hooks[end - 1]))
            start--;
        for (int i = start; i < end; i++)
            if (hooks[i].range.last == layer->position && hooks[i].position != RN_FORWARD_PRE)
                emit_exit(self, layer, self->entries[i]);
    }
}

static void emit_cut(compiler *self, const layer *first)
{
    node **crossing = &self->outputs[first->position - 1];

    *crossing = emit(self, between_layers(&handover_node, first, *crossing));
    self->stage++;
    *crossing = emit(self, between_layers(&handover_node, first, *crossing));
}

static void emit_layer(compiler *self, const layer *layer)
{
    node fresh = {.type = layer->is_sharded ? &sharded_linear_node : layer->type,
                  .layer = layer,
                  .layers = {layer},
                  .layer_count = 1,
                  .input_count = layer->input_count};

    if (layer->stage > self->stage)
        emit_cut(self, layer);
    emit_entries(self, layer);
    for (int input = 0; input < layer->input_count; input++)
        fresh.in[input] = source_for(self, layer, input);
    self->outputs[layer->position] = emit(self, fresh);
    emit_exits(self, layer);
}

static rn_status check_bytes_arrive(const graph *self, int64_t bytes_handle)
{
    EACH(node, *self) {
        const bool takes_bytes = node->attachment && node->attachment->handle == bytes_handle &&
                                 node->attachment->position == RN_FORWARD_PRE;

        for (int input = 0; input < node->input_count && !takes_bytes; input++)
            if (node->in[input] == self->items)
                return refuse(
                    "a hook is to normalise the batch's bytes, but %s '%s' would get them; "
                    "attach it at forward_pre of the first module, before other hooks",
                    node->attachment ? "a hook on" : "the layer",
                    node->attachment ? node->attachment->name : node->layer->name);
    }
    return RN_OK;
}

void find_own_nodes(graph *self)
{
    self->first_own = NULL;
    last_node(self)->is_last = true;
    for (node *node = self->items + 1; node <= last_node(self); node++)
        if (is_own(self, node)) {
            self->first_own = self->first_own ? self->first_own : node;
            self->last_own = node;
        }
}

node *features_node(const graph *self)
{
    EACH(node, *self)
        if (node->layer_count && node->layer->is_scorer)
            return node->in[0];
    return last_node(self);
}

rn_status compile(graph *self, const definition *layers, attachments *hooks)
{
    sort_attachments(hooks);
    const size_t sources = (size_t)layers->count + 1, entries = (size_t)hooks->count;
    const size_t cuts = (size_t)LAST(*layers).stage;
    node **lists = calloc(sources + entries, sizeof(node *));

    free_graph(self);
    self->items = lists ? calloc(sources + 2 * (entries + cuts), sizeof *self->items) : NULL;
    if (!self->items) {
        free(lists);
        return fail("out of memory");
    }
    compiler compiler = {self, hooks, lists + 1, lists + sources, 0};

    compiler.outputs[FROM_INPUT] = &self->items[self->count++];
    if (self->part.start) {
        node *given =
            emit(&compiler,
                 between_layers(&given_node, &layers->items[self->part.start - 1], self->items));

        given->given = &self->part.given;
        compiler.outputs[self->part.start - 1] = given;
    }
    for (int i = self->part.start; i < (self->part.stop ? self->part.stop : layers->count); i++)
        emit_layer(&compiler, &layers->items[i]);
    free(lists);
    find_own_nodes(self);
    return hooks->bytes_handle && !self->part.start ? check_bytes_arrive(self, hooks->bytes_handle)
                                                    : RN_OK;
}

void free_graph(graph *self)
{
    free(self->items);
    *self = (graph){.part = self->part, .stage = self->stage};
}
