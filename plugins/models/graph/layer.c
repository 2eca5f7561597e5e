#include "layer.h"

RN_LIST_BOUNDS("rn_layer_types", layer_type, first_type, end_of_types);

const layer_type *layer_type_at(int64_t position)
{
    for (const layer_type *const *type = first_type; type < end_of_types; type++) {
        int64_t earlier = 0;

        for (const layer_type *const *other = first_type; other < end_of_types; other++)
            earlier += strcmp((*other)->name, (*type)->name) < 0;
        if (earlier == position)
            return *type;
    }
    return NULL;
}

const layer_type *find_layer_type(const char *name)
{
    for (const layer_type *const *type = first_type; type < end_of_types; type++)
        if (strcasecmp((*type)->name, name) == 0)
            return *type;
    return NULL;
}

schema schema_of(const layer_type *type)
{
    schema all = {0};
    int count = 0;

    for (; type->options && type->options[count].name && count < MAX_LAYER_OPTIONS; count++)
        all.options[count] = type->options[count];
    all.options[count] =
        (rn_option){.name = "from",
                    .type = RN_TYPE_TEXT,
                    .offset = (uint32_t)roundup(type->options_size, sizeof(char *)),
                    .initial = "",
                    .help = "An earlier layer, or `input`, to read in place of the previous one."};
    return all;
}

rn_status add_parameter(pool *pool, layer *layer, parameter given)
{
    parameter *fresh = NEW(pool, 1, parameter);

    NEED(fresh);
    *fresh = given;
    fresh->layer = layer;
    NEED(fresh->tensor.name = given.has_layers_name
                                  ? layer->name
                                  : pool_format(pool, "%s.%s", layer->name, given.operand));
    APPEND(pool, layer->parameters, fresh);
    return RN_OK;
}

rn_status add_vector(pool *pool, layer *layer, const char *operand, int64_t length, double value)
{
    return add_parameter(pool, layer,
                         (parameter){.tensor.value = rn_vector(NULL, RN_F32, length),
                                     .operand = operand,
                                     .initializer = {CONSTANT, value}});
}

parameter *find_parameter(const layer *layer, const char *operand)
{
    EACH(each, layer->parameters)
        if (same((*each)->operand, operand))
            return *each;
    return NULL;
}

rn_status blame(const layer *layer, rn_status status)
{
    if (status != RN_OK)
        explain_context("%s: layer %s", layer->origin, layer->name);
    return status;
}

bool always_cheap(const node *node)
{
    (void)node;
    return true;
}

bool in_every_pass(const node *node, const pass *pass)
{
    (void)node, (void)pass;
    return true;
}
