#include "node.h"

#include "plugins/operations/activation.h"

const layer *fused_layer(const node *node, const char *type)
{
    for (int i = 0; i < node->layer_count; i++)
        if (same(node->layers[i]->type->name, type))
            return node->layers[i];
    return NULL;
}

const parameter *parameter_of(const node *node, const char *operand)
{
    if (node->type && node->type->parameter_for)
        return node->type->parameter_for(node, operand);
    EACH_PARAMETER(each, node)
        if (same((*each)->operand, operand))
            return *each;
    return NULL;
}

int32_t activation_of(const node *node)
{
    for (int i = 0; i < node->layer_count; i++)
        if (node->layers[i]->type->activation)
            return node->layers[i]->type->activation;
    return RN_IDENTITY;
}
