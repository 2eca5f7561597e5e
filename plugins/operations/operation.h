/* An operation is a piece of arithmetic that a back end may be faster at. It is declared once:
 *
 *   NAME.h   a struct of its sizes and operands, which serves the forward and the backward pass
 *   NAME.c   a table of those operands, the reference loops that define it, and its test cases
 *
 * From the table, the engine binds memory and learns what to keep for the backward pass, a declined
 * call is carried to the host and back, and the cases get their arrays. docs/layers.md adds one.
 *
 * Pointers are into back-end memory unless noted. `dx` is the gradient of `x`, and so on; a NULL
 * gradient is not wanted, which happens only if the operation has several. */
#ifndef RUNNER_OPERATIONS_OPERATION_H
#define RUNNER_OPERATIONS_OPERATION_H

#include "list.h"

#include <runner/private/across.h>
#include <runner/private/backend.h>

/* Typed operands. A kernel is chosen for one type, and uses the member for that type. */
typedef union rn_in {
    const void *any;
    const float *f32;
    const uint16_t *bf16;
    const uint8_t *u8;
} rn_in;

typedef union rn_out {
    void *any;
    float *f32;
    uint16_t *bf16;
    uint8_t *u8;
} rn_out;

typedef enum rn_role {
    RN_INPUT,  /* a layer's next input; its gradient is overwritten, unless `adds` says otherwise */
    RN_WEIGHT, /* the layer's parameter of this name; its gradient is added to */
    RN_OUTPUT, /* its gradient is given */
    RN_STATE,  /* read and written: the layer's buffer of this name, or else set by the caller */
    RN_GIVEN,  /* only read, and set by the caller */
    RN_SAVED,  /* the kernel's room.saved */
    RN_SCRATCH,  /* its scratch for the pass at hand */
    RN_PREPARED, /* what its `prepare` has made of the weights */
} rn_role;

typedef struct rn_operand {
    const char *name;
    rn_role role;
    void *field;    /* the address of its pointer in the operation's struct */
    int64_t count;  /* of elements; with none, the pointer is NULL */
    void *gradient; /* likewise the address of a pointer, if it has a gradient */
    int32_t dtype;  /* 0 for a typed operand, whose type is the call's */
    bool optional;  /* it may be NULL although it has a count */
    /* An input or output that the backward pass reads. The others are NULL by then, since their
     * memory has been used again. */
    bool kept;
    /* The flag that asks for an input's gradient, or for the output, to be added to. */
    bool *adds;
} rn_operand;

enum { RN_MAX_OPERANDS = 20 };

typedef struct rn_operands {
    rn_operand items[RN_MAX_OPERANDS + 1]; /* up to the first without a name */
    rn_across *across;                     /* if it takes totals over ranks */
} rn_operands;

struct trial;

/* `play` is called `count` times, each with another seed. trial/trial.h has what it may call. */
typedef struct rn_cases {
    const char *name;
    void (*play)(struct trial *);
    int64_t count;
    bool at_scale; /* the sizes of real models, for timing: too large for the reference loops */
} rn_cases;

typedef struct rn_operation {
    const char *name;
    size_t size; /* of its struct */
    rn_operands (*operands)(void *arguments);
    rn_kernel reference; /* plain loops over float32 in host memory */
    /* For one whose backward pass is a forward pass on the gradients: rewrites the call so.
     * Its kernels then need no `backward`. */
    void (*reverse)(void *arguments);
    /* For one that is mostly products, which a back end may round to its `precision`. */
    double (*flops)(const void *arguments); /* of the forward pass */
    const rn_cases *cases;                  /* up to the first without a name */
} rn_operation;

static inline bool rn_has_backward(const rn_operation *operation)
{
    return operation->reference.backward || operation->reverse;
}

/* Room for any operation's struct. */
typedef union rn_arguments {
    max_align_t alignment;
    char bytes[2560];
} rn_arguments;

/* Defines rn_NAME_operation, whose struct is rn_NAME. */
#define RN_OPERATION(its_name, ...) \
    const rn_operation rn_##its_name##_operation = { \
        .name = #its_name, .size = sizeof(rn_##its_name), __VA_ARGS__}; \
    _Static_assert(sizeof(rn_##its_name) <= sizeof(rn_arguments), "enlarge rn_arguments"); \
    RN_ENLIST("rn_operations", rn_##its_name##_operation)

/* Adds a kernel for the operation rn_NAME to the back end's list, which RN_KERNEL_LIST names. */
#define RN_KERNEL(its_name, its_dtype, ...) \
    static const rn_kernel its_name##_kernel = { \
        .operation = #its_name, .dtype = (its_dtype), __VA_ARGS__}; \
    _Static_assert(sizeof(rn_##its_name), "there must be such an operation"); \
    RN_ENLIST(RN_KERNEL_LIST, its_name##_kernel)

#endif
