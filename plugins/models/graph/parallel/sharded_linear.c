/* Tensor parallelism: a linear layer whose weight is spread over the grid. Its bias is small, and
 * is kept whole like any other parameter. */
#include "../layers/layers.h"
#include "parallel.h"

#include <stdlib.h>

enum { WEIGHT, BIAS };

/* What the last layer saves in training: three blocks of the shape SCORES. */
enum { LOGITS, DLOGITS, TARGETS, SAVED_BLOCKS };

typedef struct workspace {
    float *inputs, *weights, *product;
    size_t bytes;
} workspace;

bool can_shard(const graph *self, const node *node)
{
    const rn_layout *layout = self->spec->layout;

    return layout->grid_size > 1 &&
           MIN(node->in[0]->out.extent.c, node->out.extent.c) >= layout->side;
}

void shard(graph *self, parameter *weight)
{
    rn_named_tensor *shown = &weight->shown;
    const product whole = {self, shown->value.shape[1], shown->value.shape[0], 0, 0};
    const block own = own_block(&whole, OWN_WEIGHTS);

    shown->placement = (rn_placement){.whole = {whole.outputs, whole.inputs},
                                      .first = {own.rows.first, own.columns.first}};
    shown->value = rn_array(NULL, RN_F32, 2, (int64_t[]){own.rows.count, own.columns.count});
}

static product product_of(const graph *self, const node *node)
{
    const rn_extent out = node->out.extent;

    return (product){(graph *)self, node->in[0]->out.extent.c, out.c, out.t, 0};
}

static size_t bytes_of(const product *product, holding holding)
{
    return (size_t)area_of(own_block(product, holding)) * sizeof(float);
}

static void clear(const product *product, holding holding, float *block)
{
    if (bytes_of(product, holding))
        BACKEND(product->graph, zero, block, bytes_of(product, holding));
}

/* For the first turn, whose panels are the widest. */
static workspace workspace_in(const product *product, char *scratch)
{
    const size_t inputs = roundup(bytes_of(product, INPUT_PANEL), ARENA_ALIGNMENT);
    const size_t panels = inputs + roundup(bytes_of(product, WEIGHT_PANEL), ARENA_ALIGNMENT);

    if (!scratch)
        return (workspace){.bytes = panels + bytes_of(product, PRODUCT)};
    return (workspace){(void *)scratch, (void *)(scratch + inputs), (void *)(scratch + panels), 0};
}

bool scores_are_split(const graph *self)
{
    const node *last = last_node(self);

    return self->pass.purpose == RN_LEARN && last->type == &linear_layer && can_shard(self, last);
}

static bool keeps_scores(const graph *self, const node *node)
{
    return node == last_node(self) && scores_are_split(self);
}

static float *saved_block(const product *product, const node *node, int which)
{
    const int64_t area = area_of(own_block(product, SCORES));

    return area ? (float *)address(product->graph, &node->saved) + which * area : NULL;
}

needs sharded_needs(const graph *self, const node *node)
{
    const product product = product_of(self, node);
    const size_t scratch = workspace_in(&product, NULL).bytes;

    return (needs){.input_for_backward = true,
                   .saved =
                       keeps_scores(self, node) ? SAVED_BLOCKS * bytes_of(&product, SCORES) : 0,
                   .forward_scratch = scratch,
                   .backward_scratch = scratch,
                   .flops = 2 * (double)rn_volume(node->out.extent) * (double)product.inputs};
}

static rn_linear geometry(const product *product)
{
    const block x = own_block(product, INPUT_PANEL), w = own_block(product, WEIGHT_PANEL);

    return (rn_linear){.rows = x.rows.count, .inputs = x.columns.count, .outputs = w.rows.count};
}

/* Of the products that add up to an output, the one with the first inputs brings the bias. */
static float *own_part(const product *product, float *bias)
{
    const block w = own_block(product, WEIGHT_PANEL);

    return bias && w.columns.first == 0 ? bias + w.rows.first : NULL;
}

static rn_status collect(const product *product, const float *sums, holding holding, float *target)
{
    clear(product, holding, target);
    return move(product, PRODUCT, sums, holding, target, true);
}

rn_status sharded_forward(graph *self, node *node)
{
    product product = product_of(self, node);
    const workspace work = workspace_in(&product, address(self, &node->forward_scratch));

    for (; product.turn < turns_of(self->spec->layout); product.turn++) {
        rn_linear op = geometry(&product);

        TRY(move(&product, OWN_INPUTS, data_of(self, node->in[0]), INPUT_PANEL, work.inputs,
                 false));
        TRY(move(&product, OWN_WEIGHTS, weights_at(node->layer, WEIGHT), WEIGHT_PANEL, work.weights,
                 false));
        op.x = work.inputs;
        op.weight = work.weights;
        op.bias = own_part(&product, weights_at(node->layer, BIAS));
        op.y = work.product;
        op.add_to_y = product.turn > 0;
        if (op.rows)
            BACKEND(self, linear_forward, &op);
    }
    if (keeps_scores(self, node))
        TRY(collect(&product, work.product, SCORES, saved_block(&product, node, LOGITS)));
    return collect(&product, work.product, OWN_OUTPUTS, data_of(self, node));
}

static rn_status add_input_gradient(const product *product, const node *node, workspace work)
{
    graph *self = product->graph;
    rn_linear op = geometry(product);

    TRY(move(product, OWN_WEIGHTS, weights_at(node->layer, WEIGHT), WEIGHT_PANEL, work.weights,
             false));
    op.weight = work.weights;
    op.dy = work.product;
    op.dx = work.inputs;
    if (op.rows)
        BACKEND(self, linear_backward, &op);
    return move(product, INPUT_PANEL, work.inputs, OWN_INPUTS, input_gradient(self, node, 0), true);
}

static rn_status add_weight_gradient(const product *product, const node *node, workspace work)
{
    graph *self = product->graph;
    rn_linear op = geometry(product);

    TRY(move(product, OWN_INPUTS, data_of(self, node->in[0]), INPUT_PANEL, work.inputs, false));
    clear(product, WEIGHT_PANEL, work.weights);
    op.x = work.inputs;
    op.dy = work.product;
    op.dweight = work.weights;
    op.dbias = own_part(product, gradients_at(node->layer, BIAS));
    if (op.rows)
        BACKEND(self, linear_backward, &op);
    return move(product, WEIGHT_PANEL, work.weights, OWN_WEIGHTS, gradients_at(node->layer, WEIGHT),
                true);
}

rn_status sharded_backward(graph *self, node *node)
{
    product product = product_of(self, node);
    const workspace work = workspace_in(&product, address(self, &node->backward_scratch));
    const bool wants_dx = node->in[0]->out.needs_gradient;

    if (keeps_scores(self, node))
        TRY(move(&product, SCORES, saved_block(&product, node, DLOGITS), PRODUCT, work.product,
                 false));
    else
        TRY(move(&product, OWN_OUTPUTS, gradient_of(self, node), PRODUCT, work.product, false));
    if (wants_dx)
        clear(&product, OWN_INPUTS, input_gradient(self, node, 0));
    for (; product.turn < turns_of(self->spec->layout); product.turn++) {
        if (wants_dx)
            TRY(add_input_gradient(&product, node, work));
        if (node->layer->parameters[WEIGHT]->trained)
            TRY(add_weight_gradient(&product, node, work));
    }
    return RN_OK;
}

static rn_status upload_labels(const product *product, const int32_t *own)
{
    graph *self = product->graph;
    const rn_span mine = own_block(product, OWN_OUTPUTS).rows;
    const rn_span wanted = own_block(product, SCORES).rows;
    int32_t *all = calloc((size_t)self->grid_rows + 1, sizeof *all);

    if (!all)
        return fail("out of memory");
    memcpy(all + mine.first, own, (size_t)mine.count * sizeof *all);
    rn_reduce(&self->grid.group, all, self->grid_rows, RN_I32, RN_SUM);
    if (wanted.count)
        BACKEND(self, upload, address(self, &self->labels), all + wanted.first,
                (size_t)wanted.count * sizeof *all);
    free(all);
    return RN_OK;
}

rn_status measure_split_loss(graph *self, rn_cross_entropy op, const int32_t *labels)
{
    const node *node = last_node(self);
    const product product = product_of(self, node);
    const block scores = own_block(&product, SCORES);

    TRY(upload_labels(&product, labels));
    if (self->has_targets) {
        float *targets = saved_block(&product, node, TARGETS);

        TRY(move(&product, OWN_OUTPUTS, op.targets, SCORES, targets, false));
        op.targets = targets;
    }
    op.rows = scores.rows.count;
    op.first_class = scores.columns.first;
    op.classes = scores.columns.count;
    op.logits = saved_block(&product, node, LOGITS);
    op.dlogits = saved_block(&product, node, DLOGITS);
    op.across = across(&self->rows);
    if (op.rows)
        BACKEND(self, cross_entropy, &op);
    return RN_OK;
}
