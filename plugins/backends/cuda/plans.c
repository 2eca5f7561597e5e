#include "plans.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

typedef struct shape {
    rn_extent in, out;
    rn_window window;
    int64_t groups, result;
} shape;

typedef struct cached_plan {
    shape shape;
    plan plan;
    struct cached_plan *next;
} cached_plan;

static const int64_t operand_ids[OPERANDS] = {'x', 'w', 'y'};

#define PASS(its_type, prefix, x, w, y) \
    { \
        CUDNN_BACKEND_OPERATION_CONVOLUTION_##its_type##_DESCRIPTOR, prefix##_CONV_DESC, \
            prefix##_ALPHA, prefix##_BETA, prefix##_##x, prefix##_##w, prefix##_##y \
    }

static const struct pass {
    cudnnBackendDescriptorType_t type;
    cudnnBackendAttributeName_t window, alpha, beta, x, w, y;
} passes[] = {
    [Y] = PASS(FORWARD, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD, X, W, Y),
    [X] = PASS(BACKWARD_DATA, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA, DX, W, DY),
    [W] = PASS(BACKWARD_FILTER, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER, X, DW, DY),
};

static descriptor describe_operand(gpu *self, const rn_conv *op, operand which, int rank)
{
    const rn_tensor view = rn_view_of(NULL, RN_F32, RN_DEVICE, extent_of(op, which), rank);
    const cudnnDataType_t type =
        self->settings.precision == BFLOAT16 ? CUDNN_DATA_BFLOAT16 : CUDNN_DATA_FLOAT;

    return DESCRIBE(new_descriptor, self, CUDNN_BACKEND_TENSOR_DESCRIPTOR,
                    ONE(TENSOR_DATA_TYPE, DATA_TYPE, &type),
                    MANY(TENSOR_DIMENSIONS, INT64, rank, view.shape),
                    MANY(TENSOR_STRIDES, INT64, rank, view.strides),
                    ONE(TENSOR_UNIQUE_ID, INT64, &operand_ids[which]),
                    ONE(TENSOR_BYTE_ALIGNMENT, INT64, &(int64_t){OPERAND_ALIGNMENT}));
}

/* cuDNN tells the number of groups from the operands' channels. */
static descriptor describe_window(gpu *self, const rn_window *window, int64_t axes)
{
    static const int64_t no_dilation[] = {1, 1, 1};
    const cudnnDataType_t sums = CUDNN_DATA_FLOAT;
    const cudnnConvolutionMode_t mode = CUDNN_CROSS_CORRELATION;
    const int64_t *stride = window->stride + 3 - axes, *pad = window->pad + 3 - axes;

    return DESCRIBE(new_descriptor, self, CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR,
                    ONE(CONVOLUTION_COMP_TYPE, DATA_TYPE, &sums),
                    ONE(CONVOLUTION_CONV_MODE, CONVOLUTION_MODE, &mode),
                    ONE(CONVOLUTION_SPATIAL_DIMS, INT64, &axes),
                    MANY(CONVOLUTION_PRE_PADDINGS, INT64, axes, pad),
                    MANY(CONVOLUTION_POST_PADDINGS, INT64, axes, pad),
                    MANY(CONVOLUTION_DILATIONS, INT64, axes, no_dilation),
                    MANY(CONVOLUTION_FILTER_STRIDES, INT64, axes, stride));
}

/* The result is always overwritten, because not every engine can add to it. */
static void describe_graph(gpu *self, plan *plan, rn_conv op, const struct pass *pass)
{
    const int rank = fold_frames(&op.in, &op.out, &op.window);
    const cudnnBackendAttributeType_t reference = CUDNN_TYPE_BACKEND_DESCRIPTOR;

    for (operand which = X; which < OPERANDS; which++)
        plan->tensors[which] = describe_operand(self, &op, which, rank);
    plan->window = describe_window(self, &op.window, rank - 2);
    plan->operation = DESCRIBE(
        new_descriptor, self, pass->type, {pass->x, reference, 1, &plan->tensors[X]},
        {pass->w, reference, 1, &plan->tensors[W]}, {pass->y, reference, 1, &plan->tensors[Y]},
        {pass->window, reference, 1, &plan->window},
        {pass->alpha, CUDNN_TYPE_FLOAT, 1, &(float){1}},
        {pass->beta, CUDNN_TYPE_FLOAT, 1, &(float){0}});
    plan->graph = DESCRIBE(new_descriptor, self, CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR,
                           ONE(OPERATIONGRAPH_OPS, BACKEND_DESCRIPTOR, &plan->operation),
                           ONE(OPERATIONGRAPH_HANDLE, HANDLE, &self->cudnn));
}

/* Room for an engine to rearrange and pad its operands, but not for the hungriest transforms. */
static int64_t most_workspace(const rn_conv *op)
{
    const int64_t values = rn_volume(op->in) + rn_volume(extent_of(op, W)) + rn_volume(op->out);

    return 256 * MIB + 2 * values * (int64_t)sizeof(float);
}

static void make_plan(gpu *self, plan *plan, const rn_conv *op, operand result)
{
    describe_graph(self, plan, *op, &passes[result]);
    if (!choose_engine(self, plan, most_workspace(op)))
        note_failure(self,
                     "cuDNN has no engine%s for the convolution from %" PRId64 " to %" PRId64
                     " channels at %" PRId64 " x %" PRId64 "; try other [backend.cuda] settings",
                     self->settings.deterministic ? " that is deterministic" : "", op->in.c,
                     op->out.c, op->in.h, op->in.w);
}

const plan *plan_for(gpu *self, const rn_conv *op, operand result)
{
    const shape wanted = {op->in, op->out, op->window, op->groups, result};
    cached_plan *found = self->plans;

    while (found && memcmp(&found->shape, &wanted, sizeof wanted) != 0)
        found = found->next;
    if (!found && (found = calloc(1, sizeof *found))) {
        found->shape = wanted;
        found->next = self->plans;
        self->plans = found;
        make_plan(self, &found->plan, op, result);
    }
    if (!found)
        note_failure(self, "out of memory");
    return found && healthy(self) ? &found->plan : NULL;
}

void run_plan(gpu *self, const plan *plan, void *const operands[OPERANDS], void *workspace)
{
    descriptor pack = DESCRIBE(new_descriptor, self, CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR,
                               MANY(VARIANT_PACK_DATA_POINTERS, VOID_PTR, OPERANDS, operands),
                               MANY(VARIANT_PACK_UNIQUE_IDS, INT64, OPERANDS, operand_ids),
                               ONE(VARIANT_PACK_WORKSPACE, VOID_PTR, &workspace));

    (void)CUDNN(self, cudnnBackendExecute, self->cudnn, plan->execution, pack);
    free_descriptor(self, pack);
}

void close_plans(gpu *self)
{
    for (cached_plan *old; (old = self->plans); free(old)) {
        const plan *p = &old->plan;
        const descriptor parts[] = {p->execution,  p->engine,     p->heuristics,
                                    p->graph,      p->operation,  p->window,
                                    p->tensors[X], p->tensors[W], p->tensors[Y]};

        for (size_t i = 0; i < sizeof parts / sizeof *parts; i++)
            free_descriptor(self, parts[i]);
        self->plans = old->next;
    }
}
