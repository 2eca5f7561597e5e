#include "gpu.h"

static void cross_entropy(rn_backend *backend, const void *arguments)
{
    const rn_cross_entropy *op = arguments;
    gpu *self = rn_state(backend);

    LAUNCH(self, largest_logit, op->rows, op);
    rn_combine(op->across, op->scratch, op->rows, RN_MAX);
    LAUNCH(self, exponentials, op->rows, op);
    rn_combine(op->across, op->scratch + op->rows, 2 * op->rows, RN_SUM);
    LAUNCH(self, row_loss, op->rows, op);
    LAUNCH(self, record_loss, 1, op);
}

RN_KERNEL(cross_entropy, RN_F32, .room = rn_cross_entropy_room, .forward = cross_entropy);
