/* ONNX's messages, and their bytes. */
#include "file.h"

#include "plugins/models/graph/onnx/onnx.pb-c.h"

/* Old enough for any runtime still in use. */
enum { IR_VERSION = 7, OPERATOR_SET = 13 };

/* Those of that set that turn tensors into one tensor. */
static const char operators[] =
    " Abs Acos Acosh Add And ArgMax ArgMin Asin Asinh Atan Atanh AveragePool BatchNormalization "
    "BitShift Cast Ceil Celu Clip Compress Concat ConstantOfShape Conv ConvInteger ConvTranspose "
    "Cos Cosh CumSum DepthToSpace DequantizeLinear Det Div Dropout Einsum Elu Equal Erf Exp Expand "
    "EyeLike Flatten Floor GRU Gather GatherElements GatherND Gemm GlobalAveragePool GlobalLpPool "
    "GlobalMaxPool Greater GreaterOrEqual HardSigmoid Hardmax Identity InstanceNormalization IsInf "
    "IsNaN LRN LSTM LeakyRelu Less LessOrEqual Log LogSoftmax LpNormalization LpPool MatMul "
    "MatMulInteger Max MaxPool MaxRoiPool MaxUnpool Mean MeanVarianceNormalization Min Mod Mul Neg "
    "NonZero Not OneHot Or PRelu Pad Pow QLinearConv QLinearMatMul QuantizeLinear RNN Range "
    "Reciprocal ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin "
    "ReduceProd ReduceSum ReduceSumSquare Relu Reshape Resize ReverseSequence RoiAlign Round "
    "ScatterElements ScatterND Selu Shape Shrink Sigmoid Sign Sin Sinh Size Slice Softmax Softplus "
    "Softsign SpaceToDepth Sqrt Squeeze Sub Sum Tan Tanh ThresholdedRelu Tile Transpose Unsqueeze "
    "Where Xor ";

struct onnx {
    pool *pool;
    Onnx__Model model;
    Onnx__Graph graph;
    Onnx__OperatorSet operators, *operator_sets[1];
};

/* Zeroed memory for a pointer's `count` targets, or a return from the calling function. */
#define TAKE(pool, pointer, count) \
    NEED((pointer) = pool_alloc(pool, count, sizeof(__typeof__(*(pointer)))))

/* Adds to a repeated field, whose room doubles whenever it is full. */
#define ADD(self, message, field, item) \
    do { \
        const size_t had = (message).n_##field; \
        if ((had & (had - 1)) == 0) { \
            const void *old = (message).field; \
            TAKE((self)->pool, (message).field, MAX(1, 2 * had)); \
            if (had) \
                memcpy((void *)(message).field, old, had * sizeof(void *)); \
        } \
        (message).field[(message).n_##field++] = (item); \
    } while (0)

rn_status onnx_new(pool *pool, onnx **made)
{
    onnx *self;

    TAKE(pool, self, 1);
    *self = (onnx){
        pool, ONNX__MODEL__INIT, ONNX__GRAPH__INIT, ONNX__OPERATOR_SET__INIT, {&self->operators}};
    self->operators.version = OPERATOR_SET;
    self->model.ir_version = IR_VERSION;
    self->model.producer_name = self->graph.name = (char *)"runner";
    self->model.producer_version = (char *)RN_PLUGIN_VERSION;
    self->model.graph = &self->graph;
    self->model.n_opset_import = 1;
    self->model.opset_import = self->operator_sets;
    *made = self;
    return RN_OK;
}

rn_status onnx_add_tensor(onnx *self, const char *name, const rn_tensor *values)
{
    Onnx__Tensor *tensor;

    TAKE(self->pool, tensor, 1);
    onnx__tensor__init(tensor);
    TAKE(self->pool, tensor->dims, RN_MAX_RANK);
    memcpy(tensor->dims, values->shape, sizeof values->shape);
    tensor->n_dims = (size_t)values->rank;
    tensor->name = (char *)name;
    tensor->data_type = values->dtype == RN_I64 ? ONNX__ELEMENT__INT64 : ONNX__ELEMENT__FLOAT;
    tensor->raw_data.len = (size_t)(rn_elements(values) * rn_dtype_size(values->dtype));
    tensor->raw_data.data = values->data;
    ADD(self, self->graph, initializer, tensor);
    return RN_OK;
}

static rn_status add_constant(onnx *self, Onnx__Node *node, integers *constant)
{
    const rn_tensor values = rn_vector(constant->items, RN_I64, (int64_t)constant->count);
    char *name = pool_format(self->pool, "%s/%zu", node->name, node->n_input);

    NEED(name);
    TRY(onnx_add_tensor(self, name, &values));
    ADD(self, *node, input, name);
    return RN_OK;
}

static rn_status add_attribute(onnx *self, Onnx__Node *node, attribute *given)
{
    Onnx__Attribute *fresh;

    TAKE(self->pool, fresh, 1);
    onnx__attribute__init(fresh);
    fresh->name = (char *)given->name;
    fresh->type = given->list.count                    ? ONNX__ATTRIBUTE__TYPE__INTS
                  : given->real != 0 || given->is_real ? ONNX__ATTRIBUTE__TYPE__FLOAT
                                                       : ONNX__ATTRIBUTE__TYPE__INT;
    fresh->n_ints = given->list.count;
    fresh->ints = given->list.items;
    fresh->has_f = fresh->type == ONNX__ATTRIBUTE__TYPE__FLOAT;
    fresh->f = (float)given->real;
    fresh->has_i = fresh->type == ONNX__ATTRIBUTE__TYPE__INT;
    fresh->i = given->integer;
    ADD(self, *node, attribute, fresh);
    return RN_OK;
}

rn_status onnx_add_node(onnx *self, const char *scope, const onnx_node *given, const char **output)
{
    Onnx__Node *node;
    onnx_node *kept;
    char word[40];

    snprintf(word, sizeof word, " %s ", given->type);
    if (!strstr(operators, word))
        return refuse("ONNX's operator set %d has no '%s'", OPERATOR_SET, given->type);
    TAKE(self->pool, kept, 1);
    *kept = *given;
    TAKE(self->pool, node, 1);
    onnx__node__init(node);
    node->op_type = (char *)kept->type;
    NEED(node->name = pool_format(self->pool, "%s/%s_%zu", scope, kept->type, self->graph.n_node));
    for (int i = 0; i < MAX_OPERANDS && kept->inputs[i]; i++)
        ADD(self, *node, input, (char *)kept->inputs[i]);
    for (int i = 0; i < MAX_CONSTANTS && kept->constants[i].count; i++)
        TRY(add_constant(self, node, &kept->constants[i]));
    for (int i = 0; i < MAX_ATTRIBUTES && kept->attributes[i].name; i++)
        TRY(add_attribute(self, node, &kept->attributes[i]));
    *output = kept->output ? kept->output : node->name;
    ADD(self, *node, output, (char *)*output);
    ADD(self, self->graph, node, node);
    return RN_OK;
}

typedef struct port {
    Onnx__ValueInfo info;
    Onnx__Type type;
    Onnx__TensorType tensor;
    Onnx__Shape shape;
    Onnx__Dimension axes[RN_MAX_RANK];
} port;

rn_status onnx_add_port(onnx *self, bool is_input, const char *name, const rn_tensor *like,
                        const char *description)
{
    port *fresh;

    TAKE(self->pool, fresh, 1);
    *fresh = (port){.info = ONNX__VALUE_INFO__INIT,
                    .type = ONNX__TYPE__INIT,
                    .tensor = ONNX__TENSOR_TYPE__INIT,
                    .shape = ONNX__SHAPE__INIT};
    fresh->info.name = (char *)name;
    fresh->info.doc_string = (char *)description;
    fresh->info.type = &fresh->type;
    fresh->type.tensor_type = &fresh->tensor;
    fresh->tensor.elem_type = ONNX__ELEMENT__FLOAT;
    fresh->tensor.shape = &fresh->shape;
    for (int64_t i = 0; i < like->rank; i++) {
        Onnx__Dimension *axis = &fresh->axes[i];

        onnx__dimension__init(axis);
        axis->dim_param = i == 0 ? (char *)"batch" : NULL;
        axis->has_dim_value = i > 0;
        axis->dim_value = like->shape[i];
        ADD(self, fresh->shape, dim, axis);
    }
    if (is_input)
        ADD(self, self->graph, input, &fresh->info);
    else
        ADD(self, self->graph, output, &fresh->info);
    return RN_OK;
}

rn_status onnx_add_property(onnx *self, const char *key, const char *value)
{
    Onnx__Property *property;

    TAKE(self->pool, property, 1);
    onnx__property__init(property);
    property->key = (char *)key;
    property->value = (char *)value;
    ADD(self, self->model, metadata_props, property);
    return RN_OK;
}

typedef struct sink {
    ProtobufCBuffer buffer;
    FILE *file;
} sink;

static void pour(ProtobufCBuffer *buffer, size_t size, const uint8_t *bytes)
{
    fwrite(bytes, 1, size, ((sink *)buffer)->file);
}

rn_status onnx_write(const onnx *self, FILE *file)
{
    sink sink = {{pour}, file};

    if (onnx__model__get_packed_size(&self->model) > RN_MAX_ONNX_BYTES)
        return refuse("the model is past ONNX's limit of 2 GiB");
    onnx__model__pack_to_buffer(&self->model, &sink.buffer);
    return RN_OK;
}
