#include "core/loop/weight_names.h"

#include "core/loop/checkpoint.h"

bool is_weight(const named_view *tensor)
{
    return is_weight_name(tensor->name) && tensor->view.dtype >= RN_F32;
}
