/* Puts one of cuDNN's plans on a stream. */
#include "cudnn_stand_in.h"

static int64_t id_of(const noted *tensor)
{
    return attribute_of(tensor, CUDNN_ATTR_TENSOR_UNIQUE_ID)->integers[0];
}

static bool is_virtual(const noted *tensor)
{
    return attribute_of(tensor, CUDNN_ATTR_TENSOR_IS_VIRTUAL)->flag;
}

static bool is_by_value(const noted *tensor)
{
    return attribute_of(tensor, CUDNN_ATTR_TENSOR_IS_BY_VALUE)->flag;
}

view view_of(const execution *run, const noted *tensor)
{
    const struct attribute *shape = attribute_of(tensor, CUDNN_ATTR_TENSOR_DIMENSIONS);
    view its = {is_virtual(tensor)    ? NULL
                : is_by_value(tensor) ? (void *)&run->numbers[id_of(tensor)]
                                      : run->operands[id_of(tensor)],
                attribute_of(tensor, CUDNN_ATTR_TENSOR_DATA_TYPE)->choice != CUDNN_DATA_FLOAT,
                shape->count,
                1,
                shape->integers,
                attribute_of(tensor, CUDNN_ATTR_TENSOR_STRIDES)->integers};

    for (int64_t axis = 0; axis < its.rank; axis++)
        its.count *= its.shape[axis];
    return its;
}

/* The graph's tensors that are in memory, by id. */
static void find_tensors(const noted *graph, const noted *tensors[MOST_VALUES])
{
    const struct attribute *operations = attribute_of(graph, CUDNN_ATTR_OPERATIONGRAPH_OPS);

    for (int64_t i = 0; i < operations->count; i++)
        for (const struct attribute *a = ((noted *)operations->pointers[i])->attributes; a->count;
             a++) {
            const noted *part = a->type == CUDNN_TYPE_BACKEND_DESCRIPTOR ? a->pointers[0] : NULL;

            if (part && part->type == CUDNN_BACKEND_TENSOR_DESCRIPTOR && !is_virtual(part))
                tensors[id_of(part)] = part;
        }
}

static void execute(const void *arguments)
{
    const execution *run = arguments;
    const noted *tensors[MOST_VALUES] = {0};

    find_tensors(run->graph, tensors);
    counted.bytes += 2 * (double)run->workspace_bytes;
    for (int id = 0; id < MOST_VALUES; id++)
        if (tensors[id]) {
            const view its = view_of(run, tensors[id]);

            counted.bytes += (double)(its.count * value_size(its.narrow));
        }
    if (is_dry())
        return;
    memset(run->workspace, NAN_BYTE, (size_t)run->workspace_bytes);
    (is_convolution(run->graph) ? run_convolution : interpret_graph)(run);
}

static void bind(execution *run, const noted *pack)
{
    const struct attribute *ids = attribute_of(pack, CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS);
    const noted *tensors[MOST_VALUES] = {0};

    find_tensors(run->graph, tensors);
    for (int64_t i = 0; i < ids->count; i++) {
        const int64_t id = ids->integers[i];
        void *operand = attribute_of(pack, CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS)->pointers[i];

        assert(tensors[id] && operand);
        if (is_by_value(tensors[id]))
            run->numbers[id] = *(float *)operand;
        else
            assert((int64_t)operand %
                       attribute_of(tensors[id], CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT)->integers[0] ==
                   0);
        run->operands[id] = operand;
    }
    for (int id = 0; id < MOST_VALUES; id++)
        assert(!tensors[id] || run->operands[id]);
    run->workspace = attribute_of(pack, CUDNN_ATTR_VARIANT_PACK_WORKSPACE)->pointers[0];
}

cudnnStatus_t cudnnBackendExecute(cudnnHandle_t handle, cudnnBackendDescriptor_t descriptor,
                                  cudnnBackendDescriptor_t pack)
{
    const noted *plan = descriptor;
    execution run = {.graph = plan->graph};

    if (is_captured(handle->stream) && setting("NO_CAPTURE", 0)) {
        spoil_capture(handle->stream);
        return CUDNN_STATUS_EXECUTION_FAILED;
    }
    if (plan->plans < setting("BAD_ENGINES", 0))
        return CUDNN_STATUS_EXECUTION_FAILED;
    bind(&run, pack);
    const cudnnStatus_t status =
        cudnnBackendGetAttribute(descriptor, CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE,
                                 CUDNN_TYPE_INT64, 1, &(int64_t){0}, &run.workspace_bytes);

    return launch(handle->stream, execute, &run, sizeof run) == cudaSuccess
               ? status
               : CUDNN_STATUS_EXECUTION_FAILED;
}
