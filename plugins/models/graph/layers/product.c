#include "product.h"

#include "plugins/operations/conv.h"
#include "plugins/operations/linear.h"

#include <math.h>

enum { INIT_DEFAULT, INIT_KAIMING, INIT_ZEROS, INIT_TRUNCATED };

bool is_product(const layer *layer)
{
    const rn_operation *operation = layer->type->operation;

    return operation == &rn_conv_operation || operation == &rn_linear_operation;
}

static initializer initializer_for(const product_options *options, const rn_tensor *weight)
{
    const double fan_in = (double)weight->strides[0];
    const double fan_out = (double)weight->shape[0] * fan_in / (double)weight->shape[1];

    if (options->init == INIT_TRUNCATED)
        return (initializer){TRUNCATED_NORMAL, isnan(options->std) ? 0.02 : options->std};
    if (!isnan(options->std))
        return (initializer){NORMAL, options->std};
    if (options->init == INIT_KAIMING)
        return (initializer){NORMAL, sqrt(2 / fan_out)};
    return (initializer){UNIFORM, options->init == INIT_DEFAULT ? 1 / sqrt(fan_in) : 0};
}

rn_status declare_product(pool *pool, layer *layer, rn_extent filters, int rank)
{
    const product_options *options = layer->options;

    if (is_too_large(filters))
        return refuse("its weights are too large for any memory");
    if (options->init == INIT_TRUNCATED && options->std > 100)
        return refuse("truncated weights lie between -2 and 2, so its std is at most 100");
    const rn_tensor weight = rn_view_of(NULL, RN_F32, RN_HOST, filters, rank);
    const initializer first = initializer_for(options, &weight);

    TRY(add_parameter(
        pool, layer,
        (parameter){
            .tensor.value = weight, .operand = "weight", .is_matrix = true, .initializer = first}));
    if (!options->bias)
        return RN_OK;
    return add_parameter(
        pool, layer,
        (parameter){.tensor.value = rn_vector(NULL, RN_F32, filters.n),
                    .operand = "bias",
                    .initializer = {UNIFORM, first.kind == UNIFORM ? first.scale : 0}});
}
