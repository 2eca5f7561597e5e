#include "calls.h"

static rn_room room(gpu *self, const void *op, bool narrow)
{
    (void)narrow;
    return rn_cross_entropy_room(self->backend, op);
}

static void cross_entropy(gpu *self, const void *arguments, bool narrow)
{
    const rn_cross_entropy *op = arguments;
    const form shape = any_form(narrow);

    LAUNCH(self, largest_logit, op->rows, shape, op);
    rn_combine(op->across, op->scratch, op->rows, RN_MAX);
    LAUNCH(self, exponentials, op->rows, shape, op);
    rn_combine(op->across, op->scratch + op->rows, 2 * op->rows, RN_SUM);
    LAUNCH(self, row_loss, op->rows, shape, op);
    LAUNCH(self, record_loss, 1, shape, op);
}

FLOAT32_KERNEL(cross_entropy, .room = room, .forward = cross_entropy, .stands_alone = always);
