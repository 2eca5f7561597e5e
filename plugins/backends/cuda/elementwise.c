/* Operations that are one launch each, or one for each of their parts. */
#include "calls.h"

#define ONE_LAUNCH(name, count) \
    static void name(gpu *self, const void *arguments, bool narrow) \
    { \
        const rn_##name *op = arguments; \
\
        LAUNCH(self, name, count, any_form(narrow), op); \
    }

ONE_LAUNCH(shift, octets_of(op->extent))
ONE_LAUNCH(transpose, op->count * op->rows * op->columns)
ONE_LAUNCH(dropout, octets_in(op->count))
ONE_LAUNCH(axpby, octets_in(op->count))
ONE_LAUNCH(standardize, octets_in(op->outer * op->channels * op->inner))

/* Running averages change their factors from step to step. A plain sum does not. */
static bool is_weighted(const void *arguments)
{
    const rn_axpby *op = arguments;

    return op->a != 1 || op->b != 1;
}

GPU_KERNEL(shift, .forward = shift);
GPU_KERNEL(transpose, .forward = transpose);
GPU_KERNEL(dropout, .forward = dropout, .stands_alone = always);
FLOAT32_KERNEL(axpby, .forward = axpby, .stands_alone = is_weighted);
FLOAT32_KERNEL(standardize, .forward = standardize);

void activate(gpu *self, activating op, bool narrow)
{
    LAUNCH(self, activate, octets_in(op.count), FORM(narrow, op.count, op.x, op.dy, op.y, op.dx),
           &op);
}

static void activation_forward(gpu *self, const void *arguments, bool narrow)
{
    const rn_activation *op = arguments;

    activate(self, (activating){op->count, op->function, op->x.any, .y = op->y.any}, narrow);
}

static void activation_backward(gpu *self, const void *arguments, bool narrow)
{
    const rn_activation *op = arguments;
    const void *kept = op->function == RN_RELU ? op->y.any : op->x.any;

    activate(self, (activating){op->count, op->function, kept, op->dy.any, .dx = op->dx.any},
             narrow);
}

GPU_KERNEL(activation, .forward = activation_forward, .backward = activation_backward);

static void copy_parts(gpu *self, const rn_concat *op, bool going_back, bool narrow)
{
    const int64_t joined = rn_joined_width(op);

    for (int64_t i = 0, first = 0; i < RN_MAX_PARTS && op->widths[i]; first += op->widths[i++]) {
        const int64_t width = op->widths[i];
        const copying copy = going_back
                                 ? (copying){width, joined, width,
                                             moved_by(op->dy.any, first, narrow), op->dparts[i].any}
                                 : (copying){width, width, joined, op->parts[i].any,
                                             moved_by(op->y.any, first, narrow)};

        if (copy.to)
            LAUNCH(self, copy_rows, op->rows * octets_in(width), any_form(narrow), &copy);
    }
}

static void concat_forward(gpu *self, const void *op, bool narrow)
{
    copy_parts(self, op, false, narrow);
}

static void concat_backward(gpu *self, const void *op, bool narrow)
{
    copy_parts(self, op, true, narrow);
}

GPU_KERNEL(concat, .forward = concat_forward, .backward = concat_backward);
