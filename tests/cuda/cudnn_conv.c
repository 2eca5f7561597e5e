/* Runs a plan by reading its descriptors back into an operation for the reference kernels. */
#include "cudnn_stand_in.h"

enum { X, W, Y, OPERANDS, NAN_BYTE = 0xff };

typedef struct execution {
    rn_conv op;
    int result;
    void *operands[OPERANDS], *workspace;
    int64_t counts[OPERANDS], workspace_bytes;
    bool is_short;
} execution;

#define NAME(rest) CUDNN_ATTR_OPERATION_CONVOLUTION_##rest
#define PASS(pass, x, w, y) \
    {NAME(pass##_##x), NAME(pass##_##w), NAME(pass##_##y)}, NAME(pass##_CONV_DESC), \
        NAME(pass##_ALPHA), NAME(pass##_BETA)

static const struct {
    cudnnBackendAttributeName_t tensors[OPERANDS], window, alpha, beta;
} passes[] = {[Y] = {PASS(FORWARD, X, W, Y)},
              [X] = {PASS(BWD_DATA, DX, W, DY)},
              [W] = {PASS(BWD_FILTER, X, DW, DY)}};

rn_extent extent_from(int64_t rank, const int64_t *shape, const int64_t *strides)
{
    const rn_extent e = {shape[0], rank == 5 ? shape[2] : 1, shape[rank - 2], shape[rank - 1],
                         shape[1]};
    int64_t step = e.c;

    assert((rank == 4 || rank == 5) && strides[1] == 1);
    for (int64_t axis = rank - 1; axis > 1; step *= shape[axis--])
        assert(strides[axis] == step);
    assert(strides[0] == step);
    return e;
}

static const noted *part_of(const noted *whole, cudnnBackendAttributeName_t name)
{
    return attribute_of(whole, name)->pointers[0];
}

/* A bfloat16 is the upper half of a float. */
static float *floats_of(const execution *run, int which)
{
    if (!run->is_short)
        return run->operands[which];
    uint32_t *bits = zeroed((size_t)run->counts[which] * sizeof *bits);

    for (int64_t i = 0; i < run->counts[which]; i++)
        bits[i] = (uint32_t)((uint16_t *)run->operands[which])[i] << 16;
    return (float *)bits;
}

static void store_shorts(uint16_t *to, const float *from, int64_t count)
{
    for (int64_t i = 0; i < count; i++) {
        uint32_t bits;

        memcpy(&bits, from + i, sizeof bits);
        to[i] = (uint16_t)((bits >> 16) + (from[i] == from[i] && (bits & 0x8000)));
    }
}

static void convolve(const void *arguments)
{
    const execution *run = arguments;
    float *values[OPERANDS] = {floats_of(run, X), floats_of(run, W), floats_of(run, Y)};
    rn_conv op = run->op;

    op.x.f32 = values[X];
    op.weight.f32 = values[W];
    op.dy.f32 = op.y.f32 = values[Y];
    op.dx.f32 = run->result == X ? values[X] : NULL;
    op.dweight = run->result == W ? values[W] : NULL;
    op.scratch = zeroed(rn_conv_operation.reference.room(NULL, &op).backward_scratch);
    memset(run->workspace, NAN_BYTE, (size_t)run->workspace_bytes);
    memset(values[run->result], 0, (size_t)run->counts[run->result] * sizeof(float));
    (run->result == Y ? rn_conv_operation.reference.forward
                      : rn_conv_operation.reference.backward)(NULL, &op);
    free(op.scratch);
    if (run->is_short) {
        store_shorts(run->operands[run->result], values[run->result], run->counts[run->result]);
        for (int which = 0; which < OPERANDS; which++)
            free(values[which]);
    }
}

static rn_extent read_operand(execution *run, int which, const noted *tensor, const noted *pack)
{
    const struct attribute *shape = attribute_of(tensor, CUDNN_ATTR_TENSOR_DIMENSIONS);
    const struct attribute *ids = attribute_of(pack, CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS);
    const int64_t alignment = attribute_of(tensor, CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT)->integers[0];
    const rn_extent extent = extent_from(shape->count, shape->integers,
                                         attribute_of(tensor, CUDNN_ATTR_TENSOR_STRIDES)->integers);

    for (int64_t i = 0; i < ids->count; i++)
        if (ids->integers[i] == attribute_of(tensor, CUDNN_ATTR_TENSOR_UNIQUE_ID)->integers[0])
            run->operands[which] =
                attribute_of(pack, CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS)->pointers[i];
    assert(run->operands[which] && (uintptr_t)run->operands[which] % (size_t)alignment == 0);
    run->counts[which] = rn_volume(extent);
    run->is_short = attribute_of(tensor, CUDNN_ATTR_TENSOR_DATA_TYPE)->choice != CUDNN_DATA_FLOAT;
    return extent;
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

static execution read_operation(const noted *operation, const noted *pack)
{
    const int result =
        operation->type == CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR         ? Y
        : operation->type == CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR ? X
                                                                                          : W;
    execution run = {.result = result};
    rn_extent extents[OPERANDS];

    assert(attribute_of(operation, passes[result].alpha)->real == 1);
    assert(attribute_of(operation, passes[result].beta)->real == 0);
    for (int which = 0; which < OPERANDS; which++)
        extents[which] =
            read_operand(&run, which, part_of(operation, passes[result].tensors[which]), pack);
    run.op = (rn_conv){.in = extents[X],
                       .out = extents[Y],
                       .window = read_window(part_of(operation, passes[result].window), extents[W]),
                       .groups = extents[X].c / extents[W].c};
    return run;
}

cudnnStatus_t cudnnBackendExecute(cudnnHandle_t handle, cudnnBackendDescriptor_t plan,
                                  cudnnBackendDescriptor_t pack)
{
    const noted *engine = part_of(plan, CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG);
    const noted *graph = part_of(engine->heuristics, CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH);
    execution run = read_operation(part_of(graph, CUDNN_ATTR_OPERATIONGRAPH_OPS), pack);
    const cudnnStatus_t status =
        cudnnBackendGetAttribute(plan, CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, CUDNN_TYPE_INT64,
                                 1, NULL, &run.workspace_bytes);

    run.workspace = attribute_of(pack, CUDNN_ATTR_VARIANT_PACK_WORKSPACE)->pointers[0];
    enqueue(handle->stream, convolve, &run, sizeof run);
    return status;
}
