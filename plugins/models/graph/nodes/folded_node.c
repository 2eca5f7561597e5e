#include "folded_node.h"

#include "../layers/product.h"
#include "../layers/window.h"
#include "plugins/operations/conv.h"
#include "plugins/operations/folded_conv.h"

static bool has_gate(const node *node)
{
    return node->layers[0] != node->layer;
}

static const node *residual_of(const node *node)
{
    return node->input_count > 1 + has_gate(node) ? node->in[node->input_count - 1] : NULL;
}

/* The product by itself, as if no layer came after it. */
static rn_conv convolution_in(const node *folded, const pass *pass)
{
    const layer *product = folded->layer;
    node alone = {.layer = product, .in = {folded->in[0]}, .shape = folded->in[0]->shape};
    rn_conv conv = {input_extent(folded, 0), .window = {{1, 1, 1}, {1, 1, 1}, {0}}, .groups = 1};

    (void)product->type->shape(product, &alone.shape, NULL);
    conv.out = alone.shape.extent;
    if (product->type->operation == &rn_conv_operation)
        product->type->describe(&alone, pass, &conv);
    return conv;
}

static void describe(const node *node, const pass *pass, void *op)
{
    const layer *norm = fused_layer(node, "batchnorm"), *pooling = fused_layer(node, "maxpool");
    const rn_conv conv = convolution_in(node, pass);

    *(rn_folded_conv *)op =
        (rn_folded_conv){.in = conv.in,
                         .convolved = conv.out,
                         .out = node->shape.extent,
                         .window = conv.window,
                         .pool = pooling ? pool_window(pooling, conv.out) : conv.window,
                         .groups = conv.groups,
                         .is_int8 = node->layer->is_int8,
                         .has_gate = has_gate(node),
                         .has_norm = norm,
                         .scales = fused_layer(node, "scale"),
                         .has_residual = residual_of(node),
                         .has_pool = pooling,
                         .x_is_coded = node->in[0]->coding,
                         .residual_is_coded = residual_of(node) && residual_of(node)->coding,
                         .y_is_coded = node->coding,
                         .eps = norm ? batchnorm_eps(norm) : 0,
                         .activation = activation_of(node)};
}

static const parameter *parameter_in(const node *node, const char *type, const char *operand)
{
    const layer *layer = fused_layer(node, type);

    return layer ? find_parameter(layer, operand) : NULL;
}

static const parameter *parameter_for(const node *node, const char *operand)
{
    const layer *product = node->layer;

    if (after_prefix(operand, "norm."))
        return parameter_in(node, "batchnorm", after_prefix(operand, "norm."));
    if (same(operand, "scale"))
        return parameter_in(node, "scale", "b");
    if (same(operand, "output_coding"))
        return node->coding;
    if (same(operand, "residual_coding"))
        return residual_of(node) ? residual_of(node)->coding : NULL;
    for (int part = 0; product->is_int8 && part < INT8_PARTS; part++)
        if (same(operand, product->int8[part]->operand))
            return product->int8[part];
    return find_parameter(product, operand);
}

const layer_type folded_node = {.name = "folded",
                                .operation = &rn_folded_conv_operation,
                                .describe = describe,
                                .parameter_for = parameter_for};

/* ---- Making them ---- */

static bool is_gate(const node *node)
{
    const rn_extent e = node->shape.extent;

    return runs_its_layers(node) && same(node->type->name, "multiply") &&
           same_extent(input_extent(node, 0), e) &&
           same_extent(input_extent(node, 1), (rn_extent){e.n, 1, 1, 1, e.c});
}

static bool has_folded_kernel(const node *node, const pass *pass)
{
    rn_folded_conv op;

    describe(node, pass, &op);
    return rn_find_kernel(pass->device->backend, folded_node.operation, RN_F32, &op);
}

/* While the product's input is being watched, it has to be there. */
static void absorb_gate(const graph *self, const pass *pass, node *product)
{
    node *gate = product->in[0], both = *product;

    if (!is_gate(gate) || count_readers(self, gate) != 1 || product->layer->is_scorer ||
        product->layer->ranges)
        return;
    both.layers[both.layer_count++] = both.layer;
    both.layers[0] = gate->layer;
    both.in[0] = gate->in[0];
    both.in[both.input_count++] = gate->in[1];
    if (!has_folded_kernel(&both, pass))
        return;
    *product = both;
    *gate = (node){0};
}

void fold_products(graph *self, const pass *pass, bool floats_too)
{
    EACH(node, *self) {
        if (!runs_its_layers(node) || !is_product(node->layer) ||
            !(node->layer->is_int8 || (floats_too && has_folded_kernel(node, pass))))
            continue;
        node->type = &folded_node;
        if (node->layer->is_int8)
            snprintf(node->label, sizeof node->label, "int8 %s", node->layer->type->name);
        if (floats_too)
            absorb_gate(self, pass, node);
    }
}

/* A sum of residuals would gather the rounding of each block, and so takes bytes only from a ReLU,
 * as in a ResNet, whose wide sums cost the most to move. */
static const parameter *coding_for(const graph *self, const node *source)
{
    const layer *first = NULL;

    for (const node *reader = source + 1; reader <= last_node(self); reader++)
        for (int input = 0; input < reader->input_count; input++) {
            if (reader->in[input] != source)
                continue;
            if (reader->type != &folded_node)
                return NULL;
            if (input > has_gate(reader) && activation_of(source) == RN_RELU)
                continue;
            first = first ? first : reader->layer;
            if (input > 0 || !reader->layer->is_int8 || has_gate(reader) ||
                reader->layer->inputs[0] != first->inputs[0])
                return NULL;
        }
    return first ? first->int8[INPUT_CODING] : NULL;
}

void code_outputs(graph *self)
{
    EACH(node, *self)
        if (node->type == &folded_node)
            node->coding = coding_for(self, node);
}
