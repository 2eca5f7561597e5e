#include "block_node.h"

#include "../running/pass.h"
#include "plugins/operations/inverted_block.h"

/* The layers of a whole block. It may lack those before FILTER, and those from MEAN to GATED. */
enum {
    EXPAND,
    NORM1,
    ACTIVATION1,
    FILTER,
    NORM2,
    ACTIVATION2,
    MEAN,
    SQUEEZE,
    SQUEEZED,
    EXCITE,
    GATE,
    GATED,
    PROJECT,
    PARTS
};

static const struct {
    const char *type; /* NULL for any activation */
    const char *name; /* among the operation's operands */
} parts[PARTS] = {
    [EXPAND] = {"conv", "expand."},   [NORM1] = {"batchnorm", "norm1."},
    [FILTER] = {"conv", "filter."},   [NORM2] = {"batchnorm", "norm2."},
    [MEAN] = {"avgpool", NULL},       [SQUEEZE] = {"conv", "squeeze."},
    [EXCITE] = {"conv", "excite."},   [GATED] = {"multiply", NULL},
    [PROJECT] = {"conv", "project."},
};

enum { EXPANSION_LAYERS = FILTER, GATE_LAYERS = PROJECT - MEAN };
enum { FEWEST_LAYERS = PARTS - EXPANSION_LAYERS - GATE_LAYERS };

/* Where a part comes among `count` layers, or -1 if a block of so many lacks it. */
static int place_of(int part, int count)
{
    const bool gates = count >= FEWEST_LAYERS + GATE_LAYERS;
    const bool expands = count > FEWEST_LAYERS + gates * GATE_LAYERS;

    if (part == PROJECT)
        return count - 1;
    if ((part < FILTER && !expands) || (part >= MEAN && !gates))
        return -1;
    return expands ? part : part - EXPANSION_LAYERS;
}

static const layer *layer_for(const node *block, int part)
{
    const int place = place_of(part, block->layer_count);

    return place < 0 ? NULL : block->layers[place];
}

/* Each part as a node by itself, so that its own type can describe it. Those that the block lacks
 * are zero. Shapes that fitted when the block was found still do. */
static void unfold(const node *block, node alone[PARTS])
{
    node *source = block->in[0];

    for (int part = 0; part < PARTS; part++) {
        const layer *layer = layer_for(block, part);

        alone[part].layer = NULL;
        if (!layer)
            continue;
        alone[part] =
            (node){.layer = layer, .in = {source}, .input_count = 1, .shape = source->shape};
        if (part == GATED)
            alone[part].shape = alone[ACTIVATION2].shape;
        else if (layer->type->shape)
            (void)layer->type->shape(layer, &alone[part].shape, NULL);
        source = &alone[part];
    }
}

static shape shape_of(const node *block)
{
    node alone[PARTS];

    unfold(block, alone);
    return alone[PROJECT].shape;
}

static void describe(const node *block, const pass *pass, void *arguments)
{
    rn_inverted_block *op = arguments;
    void *const described[PARTS] = {
        [EXPAND] = &op->expand,  [NORM1] = &op->norm1,     [FILTER] = &op->filter,
        [NORM2] = &op->norm2,    [SQUEEZE] = &op->squeeze, [EXCITE] = &op->excite,
        [PROJECT] = &op->project};
    int32_t *const functions[PARTS] = {[ACTIVATION1] = &op->norm1.activation,
                                       [ACTIVATION2] = &op->norm2.activation,
                                       [SQUEEZED] = &op->squeeze_function,
                                       [GATE] = &op->gate_function};
    node alone[PARTS];

    unfold(block, alone);
    for (int part = 0; part < PARTS; part++)
        if (alone[part].layer && described[part])
            alone[part].layer->type->describe(&alone[part], pass, described[part]);
        else if (alone[part].layer && functions[part])
            *functions[part] = alone[part].layer->type->activation;
    op->expands = alone[EXPAND].layer != NULL;
    op->gates = alone[GATE].layer != NULL;
    op->backward_follows = block->needs_gradient;
}

static const parameter *parameter_for(const node *block, const char *operand)
{
    for (int part = 0; part < PARTS; part++) {
        const char *name = parts[part].name;

        if (name && strncmp(operand, name, strlen(name)) == 0 && layer_for(block, part))
            return find_parameter(layer_for(block, part), operand + strlen(name));
    }
    return NULL;
}

static const layer_type block_node = {.name = "inverted_block",
                                      .operation = &rn_inverted_block_operation,
                                      .describe = describe,
                                      .fused_shape = shape_of,
                                      .parameter_for = parameter_for};

/* ---- Finding one ---- */

static bool plays(const node *node, int part)
{
    const bool has_bias = parameter_of(node, "bias") != NULL;

    if (node->layer_count != 1 || node->type != node->layer->type || node->layer->is_scorer)
        return false;
    if (!parts[part].type)
        return node->type->activation != RN_IDENTITY;
    return same(node->type->name, parts[part].type) &&
           (has_bias ? part != EXPAND && part != FILTER && part != PROJECT
                     : part != SQUEEZE && part != EXCITE);
}

static bool reads(const node *reader, const node *source)
{
    for (int input = 0; input < reader->input_count; input++)
        if (reader->in[input] == source)
            return true;
    return false;
}

/* Each node must read the one before it, and nothing else may see inside. */
static bool lies_at(const graph *self, const node *first, int count)
{
    if (count > last_node(self) - first + 1)
        return false;
    for (int part = 0; part < PARTS; part++) {
        const int place = place_of(part, count);

        if (place < 0)
            continue;
        if (!plays(first + place, part) ||
            (place > 0 && !reads(first + place, first + place - 1)) ||
            (part == GATED && !reads(first + place, first + place_of(ACTIVATION2, count))))
            return false;
    }
    for (const node *later = first + count; later <= last_node(self); later++)
        for (int place = 0; place < count - 1; place++)
            if (reads(later, first + place))
                return false;
    return true;
}

static bool is_pointwise(const rn_conv *op)
{
    return op->groups == 1 && rn_is_pointwise(&op->window);
}

static bool is_plain(const rn_batch_norm *op)
{
    return op->splits <= 1 && !op->across.combine;
}

static bool has_plain_gate(const node *block, const rn_inverted_block *op, const node *first)
{
    const node *mean = first + place_of(MEAN, block->layer_count);
    const rn_extent whole = op->filter.out, means = {whole.n, 1, 1, 1, whole.c};
    rn_pool pooling;

    mean->type->describe(mean, NULL, &pooling);
    return is_pointwise(&op->squeeze) && is_pointwise(&op->excite) &&
           same_extent(op->excite.out, means) && pooling.window.kernel[0] == whole.t &&
           pooling.window.kernel[1] == whole.h && pooling.window.kernel[2] == whole.w &&
           same_extent(pooling.out, means) &&
           pooling.window.pad[0] + pooling.window.pad[1] + pooling.window.pad[2] == 0;
}

static bool suits_the_operation(const node *block, const pass *pass, const node *first)
{
    rn_inverted_block op = {0};

    describe(block, pass, &op);
    return (!op.expands || (is_pointwise(&op.expand) && is_plain(&op.norm1))) &&
           op.filter.groups == op.filter.in.c && op.filter.groups == op.filter.out.c &&
           is_plain(&op.norm2) && (!op.gates || has_plain_gate(block, &op, first)) &&
           is_pointwise(&op.project);
}

bool find_inverted_block(const graph *self, const pass *pass, node *first, node *block)
{
    static const int counts[] = {PARTS, PARTS - EXPANSION_LAYERS, PARTS - GATE_LAYERS,
                                 FEWEST_LAYERS};

    for (size_t i = 0; i < COUNT(counts); i++) {
        if (!lies_at(self, first, counts[i]))
            continue;
        *block = *first;
        block->type = &block_node;
        block->shape = first[counts[i] - 1].shape;
        for (block->layer_count = 0; block->layer_count < counts[i]; block->layer_count++)
            block->layers[block->layer_count] = first[block->layer_count].layer;
        strncpy(block->label, block_node.name, sizeof block->label - 1);
        return suits_the_operation(block, pass, first);
    }
    return false;
}
