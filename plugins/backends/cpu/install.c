#include "kernels.h"

void install(rn_backend_ops *ops)
{
    ops->conv_scratch = conv_scratch;
    ops->conv_forward = conv_forward;
    ops->conv_backward = conv_backward;
    ops->norm_saved = norm_saved;
    ops->norm_scratch = norm_scratch;
    ops->norm_forward = norm_forward;
    ops->norm_backward = norm_backward;
    ops->pool_forward = pool_forward;
    ops->pool_backward = pool_backward;
    ops->shift = shift_frames;
    ops->gate = gate;
    ops->axpby = axpby;
    ops->dropout = dropout;
    ops->transpose = transpose;
    ops->standardize = standardize;
    ops->cross_entropy = cross_entropy;
    ops->update = update;
}
