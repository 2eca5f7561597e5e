/* Linear layers. The scale is folded into the weights as they are rounded, and the bias and the
 * residual are added in the product's epilogue. The activation is a kernel of ours: cuBLASLt's GELU
 * is the approximation by tanh. */
#include "products.h"
#include "sums.h"

/* In the scratch memory. */
typedef struct layout {
    void *weight, *bias, *activated, *product;
    float *dweight, *dbias; /* as they would be without the scale */
    totalling sums;
    carving scratch;
} layout;

static bool changes_weights(const rn_linear *op, bool narrow)
{
    return narrow || op->scales;
}

static layout lay_out(const rn_linear *op, void *scratch, bool backward, bool narrow)
{
    const size_t size = (size_t)value_size(narrow);
    const int64_t weights = op->outputs * op->inputs;
    layout all = {.scratch = {scratch, 0}};

    all.weight = carve(&all.scratch, changes_weights(op, narrow) ? weights : 0, size);
    all.bias = carve(&all.scratch, op->outputs, size);
    if (op->activation)
        all.activated = carve(&all.scratch, op->rows * op->inputs, size);
    if (op->path.rows)
        all.product = carve(&all.scratch, op->rows * op->outputs, size);
    if (backward && op->scales) {
        all.dweight = carve(&all.scratch, weights, sizeof(float));
        all.dbias = carve(&all.scratch, op->outputs, sizeof(float));
    }
    if (backward)
        all.sums = plan_sums(&all.scratch, 1, op->rows, op->outputs);
    return all;
}

static rn_room room(gpu *self, const void *op, bool narrow)
{
    (void)self;
    return (rn_room){0, carved_bytes(lay_out(op, NULL, false, narrow).scratch),
                     carved_bytes(lay_out(op, NULL, true, narrow).scratch)};
}

static factor weights_of(gpu *self, const rn_linear *op, const layout *all, bool narrow)
{
    const preparing change = {
        op->outputs, op->inputs, op->weight.f32, op->bias, op->scales ? op->scale : NULL,
        all->weight, all->bias};

    if (!changes_weights(op, narrow))
        return plain(op->weight.any, op->inputs);
    LAUNCH(self, prepare_weights, op->outputs * octets_in(op->inputs), any_form(narrow), &change);
    return plain(all->weight, op->inputs);
}

static factor inputs_of(const rn_linear *op, const layout *all)
{
    return plain(op->activation ? all->activated : op->x.any, op->inputs);
}

static void forward(gpu *self, const void *arguments, bool narrow)
{
    const rn_linear *op = arguments;
    const layout all = lay_out(op, op->scratch, false, narrow);
    product main =
        product_of(op->path.rows ? all.product : op->y.any, op->rows, op->outputs, op->inputs,
                   inputs_of(op, &all), turned(weights_of(self, op, &all, narrow)), narrow);

    main.bias = op->bias && changes_weights(op, narrow) ? all.bias : op->bias;
    if (op->activation)
        activate(self,
                 (activating){op->rows * op->inputs, op->activation, op->x.any, .y = all.activated},
                 narrow);
    if (op->path.rows) {
        multiply(self, main);
        LAUNCH(self, join_branch, op->rows * octets_in(op->outputs), any_form(narrow),
               &(branching){.op = *op, .product = all.product});
        return;
    }
    if (op->add_to_y && op->has_residual)
        combine(self, op->rows,
                (combining){op->outputs, {.values = op->residual.any}, .add = true, .y = op->y.any},
                narrow);
    main.addend = op->add_to_y ? op->y.any : op->has_residual ? op->residual.any : NULL;
    multiply(self, main);
}

static bool unscales(const rn_linear *op)
{
    return op->scales && (op->dweight || op->dbias || op->dscale);
}

/* Returns the gradient of the product. */
static factor split_gradient(gpu *self, const rn_linear *op, const layout *all, bool narrow)
{
    branching split = {all->sums, *op, all->product};

    split.sums.first = unscales(op) ? all->dbias : op->dbias;
    split.sums.add = !unscales(op);
    if (split.sums.first || op->dresidual.any || op->path.rows) {
        LAUNCH(self, split_branch, blocks_in(split.sums.tiles),
               FORM(narrow, op->outputs, op->dy.any, op->dresidual.any), &split);
        join_sums(self, &split.sums);
    }
    return plain(op->path.rows ? all->product : op->dy.any, op->outputs);
}

static void add_weight_gradient(gpu *self, const rn_linear *op, const layout *all, factor dy,
                                bool narrow)
{
    const unscaling unscale = {team_for(op->inputs), *op, all->dweight, all->dbias};
    product gradient = product_of(op->scales ? all->dweight : op->dweight, op->outputs, op->inputs,
                                  op->rows, turned(dy), inputs_of(op, all), narrow);

    gradient.narrow_result = false;
    gradient.addend = op->scales ? NULL : op->dweight;
    multiply(self, gradient);
    if (op->scales)
        LAUNCH(self, unscale, op->outputs, any_form(false), &unscale);
}

/* One reading of x gives both the activation's slope and the factor that dweight needs. */
static void backward(gpu *self, const void *arguments, bool narrow)
{
    const rn_linear *op = arguments;
    const layout all = lay_out(op, op->scratch, true, narrow);
    const factor dy = split_gradient(self, op, &all, narrow);
    const bool learns = op->dweight || unscales(op);

    if (op->dx.any)
        multiply(self, product_of(op->dx.any, op->rows, op->inputs, op->outputs, dy,
                                  weights_of(self, op, &all, narrow), narrow));
    if (op->activation && (learns || op->dx.any))
        activate(self,
                 (activating){op->rows * op->inputs, op->activation, op->x.any, op->dx.any,
                              learns ? all.activated : NULL, op->dx.any},
                 narrow);
    if (learns)
        add_weight_gradient(self, op, &all, dy, narrow);
}

static bool drops_paths(const void *op)
{
    return ((const rn_linear *)op)->path.rows;
}

GPU_KERNEL(linear, .room = room, .forward = forward, .backward = backward,
           .stands_alone = drops_paths);
