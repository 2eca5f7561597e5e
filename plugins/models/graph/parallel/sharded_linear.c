#include "sharded_linear.h"

#include "../running/memory_plan.h"
#include "grid.h"
#include "plugins/operations/linear.h"

#include <stdlib.h>

/* What the last layer saves in training: three tiles of the shape LOGIT_TILE. */
enum { LOGITS, DLOGITS, TARGETS, SAVED_TILES };

typedef struct workspace {
    float *inputs, *weights, *product;
    void *for_kernel;
    size_t bytes;
} workspace;

static void shard(const pass *pass, rn_named_tensor *weight)
{
    const product whole = {pass, weight->value.shape[1], weight->value.shape[0], 0, 0};
    const tile own = own_tile(&whole, OWN_WEIGHTS);

    weight->placement = (rn_placement){.whole = {whole.outputs, whole.inputs},
                                       .first = {own.rows.first, own.columns.first}};
    weight->value = rn_array(NULL, RN_F32, 2, (int64_t[]){own.rows.count, own.columns.count});
}

void shard_layers(definition *layers, const pass *pass)
{
    const rn_layout *layout = layout_of(pass);

    EACH(layer, *layers) {
        if (layout->grid_size == 1 || layer->type->operation != &rn_linear_operation)
            continue;
        rn_named_tensor *weight = &find_parameter(layer, "weight")->tensor;

        layer->is_sharded = MIN(weight->value.shape[0], weight->value.shape[1]) >= layout->side;
        if (layer->is_sharded)
            shard(pass, weight);
    }
}

static product product_of(const node *node, const pass *pass)
{
    const rn_extent out = node->shape.extent;

    return (product){pass, input_extent(node, 0).c, out.c, out.t * out.h * out.w, 0};
}

static size_t bytes_of(const product *product, holding holding)
{
    return (size_t)area_of(own_tile(product, holding)) * sizeof(float);
}

static void clear(const product *product, holding holding, float *tile)
{
    if (bytes_of(product, holding))
        BACKEND(product->pass->device, zero, tile, bytes_of(product, holding));
}

static rn_linear geometry(const product *product)
{
    const tile x = own_tile(product, INPUT_PANEL), w = own_tile(product, WEIGHT_PANEL);

    return (rn_linear){.rows = x.rows.count, .inputs = x.columns.count, .outputs = w.rows.count};
}

/* The most scratch memory that the kernel asks for in any turn. */
static size_t room_for_kernel(product product)
{
    rn_backend *backend = product.pass->device->backend;
    size_t bytes = 0;

    for (; product.turn < turns_of(layout_of(product.pass)); product.turn++) {
        const rn_linear op = geometry(&product);

        if (op.rows) {
            const rn_room room = rn_choose(backend, &rn_linear_operation, RN_F32, &op).room;

            bytes = MAX(bytes, MAX(room.forward_scratch, room.backward_scratch));
        }
    }
    return bytes;
}

/* For the first turn, whose panels are the widest. */
static workspace workspace_in(const product *product, char *scratch)
{
    const size_t inputs = roundup(bytes_of(product, INPUT_PANEL), ARENA_ALIGNMENT);
    const size_t panels = inputs + roundup(bytes_of(product, WEIGHT_PANEL), ARENA_ALIGNMENT);
    const size_t tiles = panels + roundup(bytes_of(product, PRODUCT), ARENA_ALIGNMENT);

    if (!scratch)
        return (workspace){.bytes = tiles + room_for_kernel(*product)};
    return (workspace){(void *)scratch, (void *)(scratch + inputs), (void *)(scratch + panels),
                       .for_kernel = scratch + tiles};
}

bool keeps_logits_split(const node *node, const pass *pass)
{
    return pass->splits_loss && node->type == &sharded_linear_node && node->is_last;
}

static float *saved_tile(const product *product, const node *node, int which)
{
    const int64_t area = area_of(own_tile(product, LOGIT_TILE));

    return area ? (float *)address(product->pass, &node->buffers.saved) + which * area : NULL;
}

static needs sharded_needs(const node *node, const pass *pass)
{
    const product product = product_of(node, pass);
    const size_t scratch = workspace_in(&product, NULL).bytes;
    const size_t saved =
        keeps_logits_split(node, pass) ? SAVED_TILES * bytes_of(&product, LOGIT_TILE) : 0;

    return (needs){.keeps_input = {true},
                   .room = {saved, scratch, scratch},
                   .flops = 2 * (double)rn_volume(node->shape.extent) * (double)product.inputs};
}

/* NULL if the layer has no such parameter; a gradient also if it is not being trained. */
static float *values_of(const node *node, const char *operand)
{
    const parameter *found = parameter_of(node, operand);

    return found ? found->tensor.value.data : NULL;
}

static float *gradients_of(const node *node, const char *operand)
{
    const parameter *found = parameter_of(node, operand);

    return found ? found->tensor.gradient.data : NULL;
}

static rn_status multiply(const pass *pass, rn_linear op, workspace work, rn_direction direction)
{
    rn_choice choice;

    op.scratch = work.for_kernel;
    if (!op.rows)
        return RN_OK;
    TRY(choose_kernel(pass->device, &rn_linear_operation, &op, NULL, &choice));
    return rn_call(pass->device->backend, &choice, direction, &op);
}

/* Of the products that add up to an output, the one with the first inputs brings the bias. */
static float *own_part(const product *product, float *bias)
{
    const tile w = own_tile(product, WEIGHT_PANEL);

    return bias && w.columns.first == 0 ? bias + w.rows.first : NULL;
}

static rn_status collect(const product *product, const float *sums, holding holding, float *target)
{
    clear(product, holding, target);
    return move(product, PRODUCT, sums, holding, target, true);
}

static rn_status sharded_forward(const node *node, const pass *pass)
{
    product product = product_of(node, pass);
    const workspace work = workspace_in(&product, address(pass, &node->buffers.forward_scratch));

    for (; product.turn < turns_of(layout_of(pass)); product.turn++) {
        rn_linear op = geometry(&product);

        TRY(move(&product, OWN_INPUTS, data_of(pass, node->in[0]), INPUT_PANEL, work.inputs,
                 false));
        TRY(move(&product, OWN_WEIGHTS, values_of(node, "weight"), WEIGHT_PANEL, work.weights,
                 false));
        op.x.f32 = work.inputs;
        op.weight.f32 = work.weights;
        op.bias = own_part(&product, values_of(node, "bias"));
        op.y.f32 = work.product;
        op.add_to_y = product.turn > 0;
        TRY(multiply(pass, op, work, RN_GOING_FORWARD));
    }
    if (keeps_logits_split(node, pass))
        TRY(collect(&product, work.product, LOGIT_TILE, saved_tile(&product, node, LOGITS)));
    return collect(&product, work.product, OWN_OUTPUTS, data_of(pass, node));
}

static rn_status add_input_gradient(const product *product, const node *node, workspace work)
{
    const pass *pass = product->pass;
    rn_linear op = geometry(product);

    TRY(move(product, OWN_WEIGHTS, values_of(node, "weight"), WEIGHT_PANEL, work.weights, false));
    op.weight.f32 = work.weights;
    op.dy.f32 = work.product;
    op.dx.f32 = work.inputs;
    TRY(multiply(pass, op, work, RN_GOING_BACKWARD));
    return move(product, INPUT_PANEL, work.inputs, OWN_INPUTS, input_gradient(pass, node, 0), true);
}

static rn_status add_weight_gradient(const product *product, const node *node, workspace work)
{
    const pass *pass = product->pass;
    rn_linear op = geometry(product);

    TRY(move(product, OWN_INPUTS, data_of(pass, node->in[0]), INPUT_PANEL, work.inputs, false));
    clear(product, WEIGHT_PANEL, work.weights);
    op.x.f32 = work.inputs;
    op.dy.f32 = work.product;
    op.dweight = work.weights;
    op.dbias = own_part(product, gradients_of(node, "bias"));
    TRY(multiply(pass, op, work, RN_GOING_BACKWARD));
    return move(product, WEIGHT_PANEL, work.weights, OWN_WEIGHTS, gradients_of(node, "weight"),
                true);
}

static rn_status sharded_backward(const node *node, const pass *pass)
{
    product product = product_of(node, pass);
    const workspace work = workspace_in(&product, address(pass, &node->buffers.backward_scratch));
    const bool wants_dx = node->in[0]->needs_gradient;

    if (keeps_logits_split(node, pass))
        TRY(move(&product, LOGIT_TILE, saved_tile(&product, node, DLOGITS), PRODUCT, work.product,
                 false));
    else
        TRY(move(&product, OWN_OUTPUTS, gradient_of(pass, node), PRODUCT, work.product, false));
    if (wants_dx)
        clear(&product, OWN_INPUTS, input_gradient(pass, node, 0));
    for (; product.turn < turns_of(layout_of(pass)); product.turn++) {
        if (wants_dx)
            TRY(add_input_gradient(&product, node, work));
        if (learns_in(pass, node))
            TRY(add_weight_gradient(&product, node, work));
    }
    return RN_OK;
}

const layer_type sharded_linear_node = {.name = "linear",
                                        .needs = sharded_needs,
                                        .forward = sharded_forward,
                                        .backward = sharded_backward,
                                        .is_collective = in_every_pass};

static rn_status upload_labels(const product *product, int32_t *there, const int32_t *own)
{
    const pass *pass = product->pass;
    const rn_span mine = own_tile(product, OWN_OUTPUTS).rows;
    const rn_span wanted = own_tile(product, LOGIT_TILE).rows;
    int32_t *all = calloc((size_t)samples_on_grid(pass) + 1, sizeof *all);

    NEED(all);
    memcpy(all + mine.first, own, (size_t)mine.count * sizeof *all);
    rn_reduce(&pass->groups->grid.ranks, all, samples_on_grid(pass), RN_I32, RN_SUM);
    if (wanted.count)
        BACKEND(pass->device, upload, there, all + wanted.first,
                (size_t)wanted.count * sizeof *all);
    free(all);
    return RN_OK;
}

rn_status split_loss(const node *node, const pass *pass, rn_cross_entropy *op,
                     const int32_t *labels, bool has_targets)
{
    const product product = product_of(node, pass);
    const tile logits = own_tile(&product, LOGIT_TILE);

    TRY(upload_labels(&product, (int32_t *)op->labels, labels));
    if (has_targets) {
        float *targets = saved_tile(&product, node, TARGETS);

        TRY(move(&product, OWN_OUTPUTS, op->targets, LOGIT_TILE, targets, false));
        op->targets = targets;
    }
    op->rows = logits.rows.count;
    op->first_class = logits.columns.first;
    op->classes = logits.columns.count;
    op->logits = saved_tile(&product, node, LOGITS);
    op->dlogits = saved_tile(&product, node, DLOGITS);
    op->across = across(&pass->groups->rows);
    return RN_OK;
}
