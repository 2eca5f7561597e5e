/* cuDNN recognises attention by the pattern of a graph's operations, and then runs kernels that
 * keep the scores out of memory. Even a product with 1 is part of the pattern. */
#include "attention_plans.h"

enum { TILE = 128, WIDEST_HEAD = 128 };

typedef struct builder {
    gpu *self;
    plan *plan;
    const rn_attention *op;
} builder;

static const cudnnDataType_t arithmetic = CUDNN_DATA_FLOAT;

/* The axes are sequences, heads, tokens and then `columns`. */
static tensor packed(const builder *b, int operand, int64_t columns)
{
    const rn_attention *op = b->op;
    const int64_t head = op->tokens * columns;

    return (tensor){operand, .rank = 4, .shape = {op->sequences, op->heads, op->tokens, columns},
                    .strides = {op->heads * head, head, columns, 1}};
}

/* One of `parts` that lie side by side in each token, as the queries, keys and values do. */
static tensor by_token(const builder *b, int operand, int64_t parts)
{
    const rn_attention *op = b->op;
    const int64_t token = parts * op->heads * op->width;

    return (tensor){operand, true, .rank = 4,
                    .shape = {op->sequences, op->heads, op->tokens, op->width},
                    .strides = {op->tokens * token, op->width, token, 1}};
}

static tensor transposed(tensor its)
{
    const tensor was = its;

    for (int axis = 2; axis < 4; axis++) {
        its.shape[axis] = was.shape[5 - axis];
        its.strides[axis] = was.strides[5 - axis];
    }
    return its;
}

static tensor narrowed(tensor its)
{
    its.narrow = true;
    return its;
}

static descriptor given(const builder *b, tensor its)
{
    return add_tensor(b->self, b->plan, its);
}

static descriptor number(const builder *b, int operand)
{
    return given(b, (tensor){operand, false, true, 4, {1, 1, 1, 1}, {1, 1, 1, 1}});
}

#define LINK(name, to) ONE(OPERATION_##name, BACKEND_DESCRIPTOR, &(to))

static descriptor matmul(const builder *b, descriptor left, descriptor right, tensor result)
{
    descriptor c = given(b, result);
    descriptor how = add_part(b->self, b->plan, CUDNN_BACKEND_MATMUL_DESCRIPTOR,
                              ATTRIBUTES(ONE(MATMUL_COMP_TYPE, DATA_TYPE, &arithmetic)));

    add_operation(b->self, b->plan, CUDNN_BACKEND_OPERATION_MATMUL_DESCRIPTOR,
                  ATTRIBUTES(LINK(MATMUL_ADESC, left), LINK(MATMUL_BDESC, right),
                             LINK(MATMUL_CDESC, c), LINK(MATMUL_DESC, how)));
    return c;
}

/* `other` is NULL for a function of one value, and then ends the list of attributes. */
static descriptor pointwise(const builder *b, cudnnPointwiseMode_t mode, descriptor x,
                            descriptor other, tensor result)
{
    descriptor y = given(b, result);
    descriptor how = add_part(b->self, b->plan, CUDNN_BACKEND_POINTWISE_DESCRIPTOR,
                              ATTRIBUTES(ONE(POINTWISE_MODE, POINTWISE_MODE, &mode),
                                         ONE(POINTWISE_MATH_PREC, DATA_TYPE, &arithmetic)));

    add_operation(
        b->self, b->plan, CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR,
        ATTRIBUTES(LINK(POINTWISE_PW_DESCRIPTOR, how), LINK(POINTWISE_XDESC, x),
                   LINK(POINTWISE_YDESC, y),
                   ONE(OPERATION_POINTWISE_BDESC, BACKEND_DESCRIPTOR, other ? &other : NULL)));
    return y;
}

static descriptor over_rows(const builder *b, cudnnReduceTensorOp_t mode, descriptor x)
{
    descriptor y = given(b, packed(b, INTERMEDIATE, 1));
    descriptor how = add_part(b->self, b->plan, CUDNN_BACKEND_REDUCTION_DESCRIPTOR,
                              ATTRIBUTES(ONE(REDUCTION_OPERATOR, REDUCTION_OPERATOR_TYPE, &mode),
                                         ONE(REDUCTION_COMP_TYPE, DATA_TYPE, &arithmetic)));

    add_operation(
        b->self, b->plan, CUDNN_BACKEND_OPERATION_REDUCTION_DESCRIPTOR,
        ATTRIBUTES(LINK(REDUCTION_XDESC, x), LINK(REDUCTION_YDESC, y), LINK(REDUCTION_DESC, how)));
    return y;
}

/* The same memory, by other strides. */
static descriptor viewed_as(const builder *b, descriptor x, tensor result)
{
    descriptor y = given(b, result);

    add_operation(b->self, b->plan, CUDNN_BACKEND_OPERATION_RESHAPE_DESCRIPTOR,
                  ATTRIBUTES(LINK(RESHAPE_XDESC, x), LINK(RESHAPE_YDESC, y)));
    return y;
}

static void describe_forward(const builder *b)
{
    const tensor square = packed(b, INTERMEDIATE, b->op->tokens);
    descriptor q = given(b, by_token(b, QUERIES, 3));
    descriptor k = given(b, transposed(by_token(b, KEYS, 3)));
    descriptor v = given(b, by_token(b, VALUES, 3)), scale = number(b, SCALE);
    descriptor scores = pointwise(b, CUDNN_POINTWISE_MUL, matmul(b, q, k, square), scale, square);
    descriptor highest = over_rows(b, CUDNN_REDUCE_TENSOR_MAX, scores);
    descriptor lowered = pointwise(b, CUDNN_POINTWISE_SUB, scores, highest, square);
    descriptor terms = pointwise(b, CUDNN_POINTWISE_EXP, lowered, NULL, square);
    descriptor sums = over_rows(b, CUDNN_REDUCE_TENSOR_ADD, terms);
    descriptor logs = pointwise(b, CUDNN_POINTWISE_LOG, sums, NULL, packed(b, INTERMEDIATE, 1));

    pointwise(b, CUDNN_POINTWISE_ADD, highest, logs, packed(b, LOG_SUMS, 1));
    matmul(b, pointwise(b, CUDNN_POINTWISE_DIV, terms, sums, narrowed(square)), v,
           by_token(b, OUTPUT, 1));
}

/* Summing dq in float32 takes atomics. Without that operand, cuDNN keeps the scores' gradient in
 * its workspace instead. */
static void describe_query_gradient(const builder *b, descriptor dscores, descriptor k)
{
    tensor upright = by_token(b, INTERMEDIATE, 3);

    upright.narrow = false;
    descriptor keys = viewed_as(b, k, upright);

    if (b->self->settings.deterministic)
        matmul(b, dscores, keys, by_token(b, DQUERIES, 3));
    else
        pointwise(b, CUDNN_POINTWISE_IDENTITY,
                  matmul(b, dscores, keys, packed(b, DQUERIES_SUMS, b->op->width)), NULL,
                  by_token(b, DQUERIES, 3));
}

static void describe_backward(const builder *b)
{
    const tensor square = packed(b, INTERMEDIATE, b->op->tokens);
    const tensor flipped = narrowed(transposed(square));
    descriptor q = given(b, by_token(b, QUERIES, 3));
    descriptor k = given(b, transposed(by_token(b, KEYS, 3)));
    descriptor v = given(b, transposed(by_token(b, VALUES, 3)));
    descriptor y = given(b, by_token(b, OUTPUT, 1)), dy = given(b, by_token(b, DOUTPUT, 1));
    descriptor log_sums = given(b, packed(b, LOG_SUMS, 1));
    descriptor scale = number(b, SCALE), unit = number(b, UNIT);

    descriptor terms =
        pointwise(b, CUDNN_POINTWISE_MUL, dy, y, packed(b, INTERMEDIATE, b->op->width));
    descriptor dots =
        pointwise(b, CUDNN_POINTWISE_MUL, over_rows(b, CUDNN_REDUCE_TENSOR_ADD, terms), unit,
                  packed(b, OUTPUT_DOTS, 1));
    descriptor scores = pointwise(b, CUDNN_POINTWISE_MUL, matmul(b, q, k, square), scale, square);
    descriptor lowered = pointwise(b, CUDNN_POINTWISE_SUB, scores, log_sums, square);
    descriptor weights = pointwise(b, CUDNN_POINTWISE_EXP, lowered, NULL, square);

    matmul(b, viewed_as(b, weights, flipped), dy, by_token(b, DVALUES, 3));
    descriptor excess = pointwise(b, CUDNN_POINTWISE_SUB, matmul(b, dy, v, square), dots, square);
    descriptor unscaled = pointwise(b, CUDNN_POINTWISE_MUL, excess, weights, square);
    descriptor dscores = pointwise(b, CUDNN_POINTWISE_MUL, unscaled, scale, square);

    matmul(b, viewed_as(b, dscores, flipped), q, by_token(b, DKEYS, 3));
    describe_query_gradient(b, dscores, k);
}

/* Some versions take a graph, and then compute it wrongly. */
static bool is_sound(const gpu *self, const rn_attention *op, bool backward)
{
    const size_t version = self->nvidia.cudnnGetVersion();
    const int64_t tail = op->tokens % TILE;

    if (!backward) /* NVIDIA's own front end refuses these two */
        return version != 91000 && version != 91001;
    if (version < 90600 && !self->settings.deterministic) /* dq's sums are not cleared */
        return false;
    /* A partial tile's padding goes unmasked, which gives NaN if all of a query's scores are low.
     */
    return tail == 0 || version >= (tail == TILE / 2 ? 92600 : 91501);
}

static bool suits_cudnn(const gpu *self, const rn_attention *op, bool backward)
{
    return is_sound(self, op, backward) && op->sequences > 0 && !op->first_only && op->tokens > 1 &&
           op->width % OCTET == 0 && op->width <= WIDEST_HEAD;
}

plan *attention_plan(gpu *self, const rn_attention *op, bool backward)
{
    const plan_key key = {{CUDNN_BACKEND_OPERATION_MATMUL_DESCRIPTOR, backward, op->sequences,
                           op->tokens, op->heads, op->width}};
    plan *found = suits_cudnn(self, op, backward) ? plan_for(self, &key) : NULL;

    if (found && !found->operation_count) {
        (backward ? describe_backward : describe_forward)(&(builder){self, found, op});
        finish_plan(self, found, INT64_MAX);
    }
    return found;
}
