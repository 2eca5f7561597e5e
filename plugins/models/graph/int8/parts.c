#include "int8.h"

#include "../layers/product.h"
#include "plugins/operations/folded_conv.h"

bool may_be_int8(const layer *layer)
{
    if (!is_product(layer) || layer->is_scorer || is_grouped(layer))
        return false;
    const rn_tensor *weight = &find_parameter(layer, "weight")->tensor.value;

    return weight->strides[0] <= RN_MOST_INT8_TERMS;
}

rn_status declare_int8_parts(pool *pool, layer *layer)
{
    static const char *const operands[INT8_PARTS] = {[BYTE_WEIGHT] = "weight",
                                                     [WEIGHT_SCALE] = "weight_scale",
                                                     [WEIGHT_OFFSET] = "weight_offset",
                                                     [INPUT_CODING] = "input_coding"};
    const rn_tensor weight = find_parameter(layer, "weight")->tensor.value;
    const rn_tensor values[INT8_PARTS] = {
        [BYTE_WEIGHT] = weight,
        [WEIGHT_SCALE] = rn_vector(NULL, RN_F32, weight.shape[0]),
        [WEIGHT_OFFSET] = rn_vector(NULL, RN_F32, weight.shape[0]),
        [INPUT_CODING] = rn_array(NULL, RN_F32, 2, (int64_t[]){2, weight.shape[1]})};

    for (int part = 0; part < INT8_PARTS; part++) {
        const char *name = pool_format(pool, "%s.%s", layer->name, operands[part]);

        NEED(name && (layer->int8[part] = NEW(pool, 1, parameter)));
        *layer->int8[part] =
            (parameter){.tensor = {.name = name,
                                   .role = part == BYTE_WEIGHT ? RN_PARAMETER : RN_BUFFER,
                                   .value = values[part]},
                        .operand = operands[part],
                        .is_matrix = part == BYTE_WEIGHT,
                        .layer = layer};
    }
    layer->int8[BYTE_WEIGHT]->tensor.value.dtype = RN_U8;
    return RN_OK;
}

static bool is_stored_as_bytes(const rn_model_spec *spec, const layer *layer)
{
    const rn_tensor *stored =
        spec->stored(spec->store, find_parameter(layer, "weight")->tensor.name);

    return stored && stored->dtype == RN_U8;
}

rn_status adopt_stored_int8(definition *layers)
{
    const rn_model_spec *spec = layers->spec;

    EACH(layer, *layers) {
        if (!spec->stored || !may_be_int8(layer) || !is_stored_as_bytes(spec, layer))
            continue;
        if (layer->is_sharded)
            return refuse("an int8 model cannot be split by parallel.tensor");
        TRY(declare_int8_parts(layers->pool, layer));
        layer->is_int8 = true;
        *layer->parameters.items = layer->int8[BYTE_WEIGHT];
        for (int part = BYTE_WEIGHT + 1; part < INT8_PARTS; part++)
            APPEND(layers->pool, layer->parameters, layer->int8[part]);
    }
    return RN_OK;
}
