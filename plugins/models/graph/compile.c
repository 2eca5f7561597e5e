/* From layers and module hooks to nodes. */
#include "layers/layers.h"
#include "parallel/parallel.h"

#include <stdlib.h>

static int width_of(const attachment *attachment)
{
    return attachment->module.last - attachment->module.first;
}

/* At a module's entry: outer modules first, then by position, then in the order attached. Gradients
 * meet the taps from the other side, so those of backward hooks stand in reverse. */
static int entry_order(const void *a, const void *b)
{
    const attachment *one = a, *other = b;
    const int earlier = one->handle < other->handle ? -1 : 1;

    if (width_of(one) != width_of(other))
        return width_of(other) - width_of(one);
    if (one->position != other->position)
        return one->position - other->position;
    return one->position == RN_BACKWARD ? -earlier : earlier;
}

typedef struct compiler {
    graph *graph;
    node **outputs; /* by layer, after the input's at position 0 */
    node **entries; /* by attachment, once its entry tap stands */
    int stage;
} compiler;

static node *emit(compiler *self, node fresh)
{
    node *added = &self->graph->nodes[self->graph->node_count++];

    *added = fresh;
    added->stage = self->stage;
    strncpy(added->label, fresh.type->name, sizeof added->label - 1);
    return added;
}

/* Inside a module, the module's input is what its entry taps have made of it. */
static node *source_for(const compiler *self, int reader, int source)
{
    const graph *graph = self->graph;
    node *found = source == FROM_NOWHERE ? NULL : self->outputs[source + 1];

    for (int i = 0; i < graph->attachment_count; i++)
        if (self->entries[i] && self->entries[i]->in[0] == found &&
            reader <= graph->attachments[i].module.last)
            found = self->entries[i];
    return found;
}

static void emit_exits(compiler *self, int position)
{
    graph *graph = self->graph;

    /* Inner modules first, and those of one size in the order of the list. */
    for (int end = graph->attachment_count, start = end; end > 0; end = start) {
        while (start > 0 &&
               width_of(&graph->attachments[start - 1]) == width_of(&graph->attachments[end - 1]))
            start--;
        for (int i = start; i < end; i++) {
            const attachment *attachment = &graph->attachments[i];

            if (attachment->module.last != position || attachment->position == RN_FORWARD_PRE)
                continue;
            self->entries[i]->partner = self->outputs[position + 1] =
                emit(self, (node){.type = &tap_node,
                                  .layer = &graph->layers[position],
                                  .in[0] = self->outputs[position + 1],
                                  .attachment = attachment,
                                  .partner = self->entries[i],
                                  .is_exit = true});
        }
    }
}

static void emit_cut(compiler *self, int position)
{
    node half = {.type = &handover_node,
                 .layer = &self->graph->layers[position],
                 .in[0] = self->outputs[position]};

    half.in[0] = emit(self, half);
    self->stage++;
    self->outputs[position] = emit(self, half);
}

static void emit_layer(compiler *self, int position)
{
    graph *graph = self->graph;
    layer *layer = &graph->layers[position];

    if (layer->stage > self->stage)
        emit_cut(self, position);
    for (int i = 0; i < graph->attachment_count; i++)
        if (graph->attachments[i].module.first == position)
            self->entries[i] =
                emit(self, (node){.type = &tap_node,
                                  .layer = layer,
                                  .in[0] = source_for(self, position, layer->inputs[0]),
                                  .attachment = &graph->attachments[i]});
    self->outputs[position + 1] =
        emit(self, (node){.type = layer->type,
                          .layer = layer,
                          .in = {source_for(self, position, layer->inputs[0]),
                                 source_for(self, position, layer->inputs[1])}});
    emit_exits(self, position);
}

static void sort_attachments(graph *self)
{
    int kept = 0;

    for (int i = 0; i < self->attachment_count; i++)
        if (!self->attachments[i].detached)
            self->attachments[kept++] = self->attachments[i];
    if ((self->attachment_count = kept))
        qsort(self->attachments, (size_t)kept, sizeof *self->attachments, entry_order);
}

static rn_status check_bytes_arrive(graph *self)
{
    for (const node *node = self->nodes + 1; node <= last_node(self); node++) {
        const bool takes_bytes = node->attachment &&
                                 node->attachment->handle == self->bytes_handle &&
                                 node->attachment->position == RN_FORWARD_PRE;

        if ((node->in[0] == self->nodes || node->in[1] == self->nodes) && !takes_bytes)
            return refuse("a hook is to normalise the batch's bytes, but %s '%s' would get them; "
                          "attach it at forward_pre of the first module, before other hooks",
                          node->attachment ? "a hook on" : "the layer",
                          node->attachment ? node->attachment->name : node->layer->name);
    }
    return RN_OK;
}

static void find_own_nodes(graph *self)
{
    self->first_own = NULL;
    for (node *node = self->nodes + 1; node <= last_node(self); node++)
        if (is_own(self, node)) {
            self->first_own = self->first_own ? self->first_own : node;
            self->last_own = node;
        }
}

rn_status compile(graph *self, bool with_fusion)
{
    sort_attachments(self);
    const size_t layers = (size_t)self->layer_count + 1, taps = (size_t)self->attachment_count;
    compiler compiler = {self, calloc(layers + taps, sizeof(node *)), NULL, 0};
    const size_t cuts = (size_t)self->layers[self->layer_count - 1].stage;

    free(self->nodes);
    self->nodes = calloc(layers + 2 * (taps + cuts), sizeof *self->nodes);
    self->node_count = 0;
    if (!compiler.outputs || !self->nodes) {
        free(compiler.outputs);
        return fail("out of memory");
    }
    compiler.entries = compiler.outputs + layers;
    compiler.outputs[0] = &self->nodes[self->node_count++];
    for (int position = 0; position < self->layer_count; position++)
        emit_layer(&compiler, position);
    free(compiler.outputs);
    if (self->bytes_handle)
        TRY(check_bytes_arrive(self));
    if (with_fusion)
        fuse(self);
    find_own_nodes(self);
    self->stale = false;
    self->planned = false;
    return RN_OK;
}
