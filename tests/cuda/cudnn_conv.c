/* Runs a convolution by reading its descriptors back into an operation for the reference loops. */
#include "cudnn_stand_in.h"

enum { X, W, Y, OPERANDS };

#define NAME(rest) CUDNN_ATTR_OPERATION_CONVOLUTION_##rest
#define PASS(pass, x, w, y) \
    {NAME(pass##_##x), NAME(pass##_##w), NAME(pass##_##y)}, NAME(pass##_CONV_DESC), \
        NAME(pass##_ALPHA), NAME(pass##_BETA)

static const struct {
    cudnnBackendAttributeName_t tensors[OPERANDS], window, alpha, beta;
} passes[] = {[Y] = {PASS(FORWARD, X, W, Y)},
              [X] = {PASS(BWD_DATA, DX, W, DY)},
              [W] = {PASS(BWD_FILTER, X, DW, DY)}};

/* The strides must be those of channels-last memory. */
static rn_extent extent_of(view its)
{
    const int64_t rank = its.rank, *shape = its.shape, *strides = its.strides;
    const rn_extent e = {shape[0], rank == 5 ? shape[2] : 1, shape[rank - 2], shape[rank - 1],
                         shape[1]};
    int64_t step = e.c;

    assert((rank == 4 || rank == 5) && strides[1] == 1);
    for (int64_t axis = rank - 1; axis > 1; step *= shape[axis--])
        assert(strides[axis] == step);
    assert(strides[0] == step);
    return e;
}

static rn_window read_window(const noted *from, rn_extent filters)
{
    const int64_t axes = attribute_of(from, CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS)->integers[0];
    rn_window window = {{filters.t, filters.h, filters.w}, {1, 1, 1}, {0}};

    assert(attribute_of(from, CUDNN_ATTR_CONVOLUTION_CONV_MODE)->choice == CUDNN_CROSS_CORRELATION);
    for (int64_t i = 0; i < axes; i++) {
        window.stride[3 - axes + i] =
            attribute_of(from, CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES)->integers[i];
        window.pad[3 - axes + i] =
            attribute_of(from, CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS)->integers[i];
    }
    return window;
}

static void convolve(rn_conv op, const view *views, int result)
{
    float *values[OPERANDS];

    for (int which = 0; which < OPERANDS; which++) {
        values[which] = zeroed((size_t)views[which].count * sizeof(float));
        for (int64_t i = 0; which != result && i < views[which].count; i++)
            values[which][i] = read_value(views[which].values, i, views[which].narrow);
    }
    op.x.f32 = values[X];
    op.weight.f32 = values[W];
    op.dy.f32 = op.y.f32 = values[Y];
    op.dx.f32 = result == X ? values[X] : NULL;
    op.dweight = result == W ? values[W] : NULL;
    op.scratch = zeroed(rn_conv_operation.reference.room(NULL, &op).backward_scratch);
    (result == Y ? rn_conv_operation.reference.forward : rn_conv_operation.reference.backward)(NULL,
                                                                                               &op);
    free(op.scratch);
    for (int64_t i = 0; i < views[result].count; i++)
        write_value(views[result].values, i, views[result].narrow, values[result][i]);
    for (int which = 0; which < OPERANDS; which++)
        free(values[which]);
}

void run_convolution(const execution *run)
{
    const noted *operation = part_of(run->graph, CUDNN_ATTR_OPERATIONGRAPH_OPS);
    const int result =
        operation->type == CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR         ? Y
        : operation->type == CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR ? X
                                                                                          : W;
    view views[OPERANDS];

    assert(attribute_of(operation, passes[result].alpha)->real == 1);
    assert(attribute_of(operation, passes[result].beta)->real == 0);
    for (int which = 0; which < OPERANDS; which++)
        views[which] = view_of(run, part_of(operation, passes[result].tensors[which]));
    const rn_extent in = extent_of(views[X]), filters = extent_of(views[W]);

    convolve((rn_conv){.in = in,
                       .out = extent_of(views[Y]),
                       .window = read_window(part_of(operation, passes[result].window), filters),
                       .groups = in.c / filters.c},
             views, result);
}
