/* Runs a graph of products, reductions and pointwise operations, one after the other. It knows
 * nothing of attention, so a graph that is wired wrongly gives a wrong result. */
#include "cudnn_stand_in.h"

enum { RANK = 4 };

/* A tensor's values, with the last axis running fastest. */
typedef struct value {
    const noted *tensor;
    view view;
    float *at;
} value;

typedef struct machine {
    const execution *run;
    value values[2 * MOST_VALUES];
    int count;
} machine;

/* The place of element `i` of `whole` in an array with those strides and that shape, which may have
 * a 1 where `whole` has more. */
static int64_t place_of(int64_t i, const view *whole, const int64_t *shape, const int64_t *strides)
{
    int64_t place = 0, dense = 1;

    for (int axis = RANK; axis-- > 0; i /= whole->shape[axis], dense *= shape[axis]) {
        assert(shape[axis] == 1 || shape[axis] == whole->shape[axis]);
        place += shape[axis] == 1 ? 0 : i % whole->shape[axis] * (strides ? strides[axis] : dense);
    }
    return place;
}

/* Where a row of `whole` begins in `part`, and whether `part` has more than one value in it. */
static float *row_in(const value *part, const view *whole, int64_t first, int64_t *step)
{
    *step = part->view.shape[RANK - 1] > 1;
    return part->at + place_of(first, whole, part->view.shape, NULL);
}

static value *fresh(machine *self, const noted *operation, cudnnBackendAttributeName_t name)
{
    value *made = &self->values[self->count++];

    made->tensor = part_of(operation, name);
    made->view = view_of(self->run, made->tensor);
    assert(made->view.rank == RANK);
    made->at = zeroed((size_t)made->view.count * sizeof(float));
    return made;
}

static void transfer(const value *it, bool to_memory)
{
    const view *v = &it->view;
    const int64_t length = v->shape[RANK - 1];

    for (int64_t first = 0; first < v->count; first += length)
        for (int64_t k = 0, at = place_of(first, v, v->shape, v->strides); k < length;
             k++, at += v->strides[RANK - 1])
            if (to_memory)
                write_value(v->values, at, v->narrow, it->at[first + k]);
            else
                it->at[first + k] = read_value(v->values, at, v->narrow);
}

static const value *input(machine *self, const noted *operation, cudnnBackendAttributeName_t name)
{
    for (int i = 0; i < self->count; i++)
        if (self->values[i].tensor == part_of(operation, name))
            return &self->values[i];
    const value *made = fresh(self, operation, name);

    assert(made->view.values);
    transfer(made, false);
    return made;
}

#define IN(name) input(self, operation, CUDNN_ATTR_OPERATION_##name)
#define OUT(name) fresh(self, operation, CUDNN_ATTR_OPERATION_##name)
#define MODE(holder, name) \
    attribute_of(part_of(operation, CUDNN_ATTR_OPERATION_##holder), CUDNN_ATTR_##name)->choice

static value *matmul(machine *self, const noted *operation)
{
    const value *a = IN(MATMUL_ADESC), *b = IN(MATMUL_BDESC);
    value *c = OUT(MATMUL_CDESC);
    const int64_t rows = c->view.shape[2], columns = c->view.shape[3], depth = a->view.shape[3];

    assert(a->view.shape[2] == rows && b->view.shape[2] == depth && b->view.shape[3] == columns);
    for (int64_t row = 0; row < c->view.count / columns; row++)
        for (int64_t k = 0; k < depth; k++) {
            const float left = a->at[row * depth + k];
            const float *right = b->at + (row / rows * depth + k) * columns;

            for (int64_t column = 0; column < columns; column++)
                c->at[row * columns + column] += left * right[column];
        }
    return c;
}

static float apply(int mode, float x, float other)
{
    switch (mode) {
    case CUDNN_POINTWISE_ADD:
        return x + other;
    case CUDNN_POINTWISE_SUB:
        return x - other;
    case CUDNN_POINTWISE_MUL:
        return x * other;
    case CUDNN_POINTWISE_DIV:
        return x / other;
    case CUDNN_POINTWISE_EXP:
        return expf(x);
    case CUDNN_POINTWISE_LOG:
        return logf(x);
    default:
        assert(mode == CUDNN_POINTWISE_IDENTITY);
        return x;
    }
}

static value *pointwise(machine *self, const noted *operation)
{
    const value *x = IN(POINTWISE_XDESC);
    const value *other =
        find_attribute(operation, CUDNN_ATTR_OPERATION_POINTWISE_BDESC) ? IN(POINTWISE_BDESC) : x;
    value *y = OUT(POINTWISE_YDESC);
    const int mode = MODE(POINTWISE_PW_DESCRIPTOR, POINTWISE_MODE);
    const int64_t length = y->view.shape[RANK - 1];

    assert(x->view.count == y->view.count);
    for (int64_t first = 0, step; first < y->view.count; first += length) {
        const float *others = row_in(other, &y->view, first, &step);

        for (int64_t k = 0; k < length; k++)
            y->at[first + k] = apply(mode, x->at[first + k], others[k * step]);
    }
    return y;
}

static value *reduce(machine *self, const noted *operation)
{
    const value *x = IN(REDUCTION_XDESC);
    value *y = OUT(REDUCTION_YDESC);
    const int mode = MODE(REDUCTION_DESC, REDUCTION_OPERATOR);
    const int64_t length = x->view.shape[RANK - 1];

    assert(y->view.shape[RANK - 1] == 1 && y->view.count * length == x->view.count);
    assert(mode == CUDNN_REDUCE_TENSOR_MAX || mode == CUDNN_REDUCE_TENSOR_ADD);
    for (int64_t row = 0; row < y->view.count; row++) {
        const float *values = x->at + row * length;

        y->at[row] = values[0];
        for (int64_t k = 1; k < length; k++)
            y->at[row] = mode == CUDNN_REDUCE_TENSOR_MAX ? fmaxf(y->at[row], values[k])
                                                         : y->at[row] + values[k];
    }
    return y;
}

/* The only view that it takes is the transpose. */
static value *reshape(machine *self, const noted *operation)
{
    const value *x = IN(RESHAPE_XDESC);
    value *y = OUT(RESHAPE_YDESC);
    const int64_t rows = y->view.shape[2], columns = y->view.shape[3];

    for (int axis = 2; axis < RANK; axis++)
        assert(x->view.shape[axis] == y->view.shape[5 - axis] &&
               x->view.strides[axis] == y->view.strides[5 - axis]);
    for (int64_t row = 0; row < y->view.count / columns; row++)
        for (int64_t column = 0, first = row / rows * rows * columns + row % rows; column < columns;
             column++)
            y->at[row * columns + column] = x->at[first + column * rows];
    return y;
}

static value *perform(machine *self, const noted *operation)
{
    switch (operation->type) {
    case CUDNN_BACKEND_OPERATION_MATMUL_DESCRIPTOR:
        return matmul(self, operation);
    case CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR:
        return pointwise(self, operation);
    case CUDNN_BACKEND_OPERATION_REDUCTION_DESCRIPTOR:
        return reduce(self, operation);
    default:
        assert(operation->type == CUDNN_BACKEND_OPERATION_RESHAPE_DESCRIPTOR);
        return reshape(self, operation);
    }
}

void interpret_graph(const execution *run)
{
    const struct attribute *operations = attribute_of(run->graph, CUDNN_ATTR_OPERATIONGRAPH_OPS);
    machine self = {.run = run};

    for (int64_t i = 0; i < operations->count; i++) {
        const value *result = perform(&self, operations->pointers[i]);
        uint16_t rounded;

        for (int64_t k = 0; result->view.narrow && k < result->view.count; k++) {
            write_value(&rounded, 0, true, result->at[k]);
            result->at[k] = read_value(&rounded, 0, true);
        }
        if (result->view.values)
            transfer(result, true);
    }
    while (self.count)
        free(self.values[--self.count].at);
}
