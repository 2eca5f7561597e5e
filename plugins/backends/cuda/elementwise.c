/* Operations that are one kernel each. */
#include "gpu.h"

#define OPERATION(name, count) \
    static void name(rn_backend *backend, const rn_##name *op) \
    { \
        gpu *self = rn_state(backend); \
\
        LAUNCH(self, name, count, op); \
    }

OPERATION(shift, quads_of(op->extent))
OPERATION(gate, quads_in(op->count))
OPERATION(axpby, quads_in(op->count))
OPERATION(dropout, quads_in(op->count))
OPERATION(transpose, op->count * op->rows * op->columns)
OPERATION(standardize, quads_in(op->outer * op->channels * op->inner))

void install_elementwise(rn_backend_ops *ops)
{
    ops->shift = shift;
    ops->gate = gate;
    ops->axpby = axpby;
    ops->dropout = dropout;
    ops->transpose = transpose;
    ops->standardize = standardize;
}
