#include "core/base/tensor.h"

#include "core/base/half.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

static const char *const dtype_names[] = {
    [RN_U8] = "U8",   [RN_I32] = "I32", [RN_I64] = "I64",   [RN_F32] = "F32",
    [RN_F64] = "F64", [RN_F16] = "F16", [RN_BF16] = "BF16",
};

const char *dtype_name(int32_t dtype)
{
    return dtype_names[dtype];
}

shape_text shape_of(const rn_tensor *tensor)
{
    shape_text shape = {"a single value"};
    size_t used = 0;

    for (int64_t axis = 0; axis < tensor->rank; axis++)
        used += (size_t)snprintf(shape.text + used, sizeof shape.text - used, "%s%" PRId64,
                                 axis ? " x " : "", tensor->shape[axis]);
    return shape;
}

bool same_shape(const rn_tensor *a, const rn_tensor *b)
{
    return a->rank == b->rank && memcmp(a->shape, b->shape, (size_t)a->rank * sizeof(int64_t)) == 0;
}

bool same_layout(const rn_tensor *a, const rn_tensor *b)
{
    bool alike = same_shape(a, b);

    for (int64_t axis = 0; alike && axis < a->rank; axis++)
        alike = a->shape[axis] == 1 || a->strides[axis] == b->strides[axis];
    return alike;
}

size_t tensor_bytes(const rn_tensor *tensor)
{
    return (size_t)(rn_elements(tensor) * rn_dtype_size(tensor->dtype));
}

/* From the first element to the end of the last. */
static size_t span_bytes(const rn_tensor *tensor)
{
    int64_t last = 0;

    for (int64_t axis = 0; axis < tensor->rank; axis++)
        last += (tensor->shape[axis] - 1) * tensor->strides[axis];
    return (size_t)((last + 1) * rn_dtype_size(tensor->dtype));
}

bool is_gapless(const rn_tensor *tensor)
{
    return span_bytes(tensor) == tensor_bytes(tensor);
}

rn_status check_form(const rn_tensor *tensor)
{
    bool valid = tensor && tensor->rank >= 0 && tensor->rank <= RN_MAX_RANK &&
                 rn_dtype_size(tensor->dtype) &&
                 (tensor->device == RN_HOST || tensor->device == RN_DEVICE);
    double elements = 1, span = 0;

    for (int64_t axis = 0; valid && axis < tensor->rank; axis++) {
        valid = tensor->shape[axis] >= 0 && tensor->strides[axis] >= 0;
        elements *= fmax(1, (double)tensor->shape[axis]);
        span += (double)tensor->shape[axis] * (double)tensor->strides[axis];
    }
    /* Far more than any memory, and far from overflowing. */
    return valid && fmax(elements, span) < 0x1p56
               ? RN_OK
               : fail("a tensor is missing at this point, or malformed");
}

rn_status check_tensor(const rn_tensor *tensor)
{
    TRY(check_form(tensor));
    return tensor->data || rn_elements(tensor) == 0 ? RN_OK : fail("a tensor has no data");
}

/* Elements go through memcpy because those in a file need not be aligned. */
typedef union element {
    uint8_t u8;
    uint16_t u16;
    int32_t i32;
    uint32_t u32;
    int64_t i64;
    float f32;
    double f64;
} element;

static double load(const char *at, int32_t dtype)
{
    element value = {.i64 = 0};

    memcpy(&value, at, (size_t)rn_dtype_size(dtype));
    switch (dtype) {
    case RN_U8:
        return value.u8;
    case RN_I32:
        return value.i32;
    case RN_I64:
        return (double)value.i64;
    case RN_F16:
        return from_half(value.u16);
    case RN_BF16:
        return (element){.u32 = (uint32_t)value.u16 << 16}.f32;
    default:
        return dtype == RN_F32 ? value.f32 : value.f64;
    }
}

static void store(char *at, int32_t dtype, double number)
{
    element value = {.f64 = number};

    if (dtype == RN_U8)
        value.u8 = (uint8_t)lrint(fmin(255, fmax(0, number)));
    else if (dtype == RN_I32)
        value.i32 = (int32_t)lrint(fmin(INT32_MAX, fmax(INT32_MIN, number)));
    else if (dtype == RN_I64)
        value.i64 = llrint(number);
    else if (dtype == RN_F32)
        value.f32 = (float)number;
    memcpy(at, &value, (size_t)rn_dtype_size(dtype));
}

/* NOLINTNEXTLINE(misc-no-recursion): once for each axis. */
static void copy_axes(const rn_tensor *to, char *target, const rn_tensor *from, const char *start,
                      int64_t axis)
{
    const bool none = axis >= to->rank;
    const int64_t count = none ? 1 : to->shape[axis];
    const int64_t to_step = none ? 0 : to->strides[axis] * rn_dtype_size(to->dtype);
    const int64_t from_step = none ? 0 : from->strides[axis] * rn_dtype_size(from->dtype);

    for (int64_t i = 0; i < count; i++)
        if (axis + 1 < to->rank)
            copy_axes(to, target + i * to_step, from, start + i * from_step, axis + 1);
        else if (to->dtype != from->dtype)
            store(target + i * to_step, to->dtype, load(start + i * from_step, from->dtype));
        else if (to->dtype == RN_F32)
            memcpy(target + i * to_step, start + i * from_step, sizeof(float));
        else
            memcpy(target + i * to_step, start + i * from_step, (size_t)rn_dtype_size(to->dtype));
}

static rn_status reach_from_host(rn_backend *backend, pool *scratch, const rn_tensor *tensor,
                                 bool fill, char **memory)
{
    *memory = tensor->data;
    if (tensor->device == RN_HOST)
        return RN_OK;
    NEED(*memory = NEW(scratch, span_bytes(tensor), char));
    return fill ? backend->ops.download(backend, *memory, tensor->data, span_bytes(tensor)) : RN_OK;
}

static rn_status convert(rn_backend *backend, pool *scratch, const rn_tensor *to,
                         const rn_tensor *from)
{
    char *target, *start;

    if (to->dtype != from->dtype && rn_dtype_size(to->dtype) == 2)
        return fail("16-bit floats can be read, but not made");
    TRY(reach_from_host(backend, scratch, from, true, &start));
    TRY(reach_from_host(backend, scratch, to, !is_gapless(to), &target));
    copy_axes(to, target, from, start, 0);
    if (to->device != RN_HOST)
        backend->ops.upload(backend, to->data, target, span_bytes(to));
    return RN_OK;
}

rn_status copy_tensor(rn_backend *backend, const rn_tensor *to, const rn_tensor *from)
{
    if (!same_shape(to, from))
        return fail("cannot copy a tensor of %s into one of %s", shape_of(from).text,
                    shape_of(to).text);
    const size_t bytes = tensor_bytes(to);

    if (bytes == 0)
        return RN_OK;
    if (to->dtype != from->dtype || !same_layout(to, from) || !is_gapless(to)) {
        pool scratch = {0};
        const rn_status status = convert(backend, &scratch, to, from);

        pool_free(&scratch);
        return status;
    }
    if (to->device == RN_HOST && from->device == RN_HOST)
        memmove(to->data, from->data, bytes);
    else if (to->device == RN_HOST)
        return backend->ops.download(backend, to->data, from->data, bytes);
    else if (from->device == RN_HOST)
        backend->ops.upload(backend, to->data, from->data, bytes);
    else
        backend->ops.copy(backend, to->data, from->data, bytes);
    return RN_OK;
}

rn_status fetch_tensor(rn_backend *backend, pool *pool, const rn_tensor *from, rn_tensor *copy)
{
    *copy = rn_array(NEW(pool, tensor_bytes(from), char), from->dtype, from->rank, from->shape);
    NEED(copy->data);
    return copy_tensor(backend, copy, from);
}
