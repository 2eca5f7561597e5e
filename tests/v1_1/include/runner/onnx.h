/* Writing a layer, or a loss's link, in the operators of ONNX's set 13.
 *
 *     const char *soft = RN_ONNX(onnx, "Softplus", {onnx->inputs[0]});
 *     return RN_ONNX(onnx, "Mul", {onnx->inputs[0], RN_ONNX(onnx, "Tanh", {soft})});
 *
 * Values are known by their names. They have PyTorch's axes: N x C for rows, N x L x C for tokens
 * and N x C x H x W for maps, with the frames of clips folded into N. After a call has failed, the
 * others do nothing and the host reports it, so there is nothing to check. To refuse an export,
 * call rn_refuse and return NULL. */
#ifndef RUNNER_ONNX_H
#define RUNNER_ONNX_H

#include <runner/layer.h>

enum { RN_INT_ATTRIBUTE = 0, RN_REAL_ATTRIBUTE = 1, RN_INTS_ATTRIBUTE = 2 };

/* These two structs never grow. Their arrays end at the first empty entry. */
typedef struct rn_onnx_attribute {
    const char *name;
    int32_t type;
    int32_t count;
    int64_t integers[RN_MAX_RANK];
    double real;
} rn_onnx_attribute;

typedef struct rn_onnx_operator {
    const char *type;
    const char *inputs[8];
    rn_onnx_attribute attributes[5];
} rn_onnx_operator;

/* clang-format off */
#define RN_ONNX_INT(name, value) {(name), RN_INT_ATTRIBUTE, 1, {(value)}, 0}
#define RN_ONNX_REAL(name, value) {(name), RN_REAL_ATTRIBUTE, 1, {0}, (value)}
#define RN_ONNX_INTS(name, count, ...) {(name), RN_INTS_ATTRIBUTE, (count), {__VA_ARGS__}, 0}
/* clang-format on */

typedef struct rn_onnx rn_onnx;

struct rn_onnx {
    uint64_t size;
    const char *inputs[RN_MAX_INPUTS];
    const char *weights[RN_MAX_WEIGHTS]; /* in the plan's order and shapes */
    const char *(*apply)(rn_onnx *, const rn_onnx_operator *);
    const char *(*constant)(rn_onnx *, const rn_tensor *); /* a C array of RN_F32 or RN_I64 */
};

/* Takes the operator's type, its inputs in braces, and then any of
 * .attributes = {RN_ONNX_INT("keepdims", 0), RN_ONNX_INTS("axes", 2, 2, 3)}. */
#define RN_ONNX(onnx, its_type, ...) \
    ((onnx)->apply(onnx, &(rn_onnx_operator){.type = (its_type), .inputs = __VA_ARGS__}))

static inline const char *rn_onnx_number(rn_onnx *onnx, double number)
{
    float value = (float)number;
    const rn_tensor scalar = rn_array(&value, RN_F32, 0, NULL);

    return onnx->constant(onnx, &scalar);
}

/* A list of integers as an input, such as the shape for Reshape. */
static inline const char *rn_onnx_integers(rn_onnx *onnx, int64_t count, const int64_t *values)
{
    /* A constant is only read. */
    const rn_tensor list = rn_vector((void *)values, RN_I64, count);

    return onnx->constant(onnx, &list);
}

/* A weight with a value for each channel, shaped to be added to or multiplied with such values. */
static inline const char *rn_onnx_by_channel(rn_onnx *onnx, const char *weight, rn_shape of_values)
{
    const int64_t shape[] = {-1, 1, 1};
    const rn_onnx_operator reshape = {
        "Reshape",
        {weight, rn_onnx_integers(onnx, of_values.form == RN_MAP ? 3 : 1, shape)},
        {{NULL, 0, 0, {0}, 0}}};

    return onnx->apply(onnx, &reshape);
}

#endif
