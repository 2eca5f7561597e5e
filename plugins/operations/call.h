/* Finding the kernel for an operation, and running it. */
#ifndef RUNNER_OPERATIONS_CALL_H
#define RUNNER_OPERATIONS_CALL_H

#include "operation.h"

#include <string.h>

typedef enum rn_direction { RN_GOING_FORWARD, RN_GOING_BACKWARD } rn_direction;

/* It holds for all calls with the sizes that it was chosen for. */
typedef struct rn_choice {
    const rn_operation *operation;
    const rn_kernel *kernel;
    int32_t dtype;
    rn_room room;
    size_t prepared_bytes;
} rn_choice;

/* NULL if the back end declines. */
const rn_kernel *rn_find_kernel(rn_backend *, const rn_operation *, int32_t dtype,
                                const void *arguments);
/* Takes the reference loops if the back end declines. */
rn_choice rn_choose(rn_backend *, const rn_operation *, int32_t dtype, const void *arguments);

static inline bool rn_is_declined(const rn_choice *choice)
{
    return choice->kernel == &choice->operation->reference;
}

/* Only a declined call on a device can fail, since its operands go to the host and back. */
rn_status rn_call(rn_backend *, const rn_choice *, rn_direction, const void *arguments);

/* The operations of this build in turn, then NULL. */
const rn_operation *rn_operation_at(int64_t position);

#define EACH_OPERAND(operand, operands) \
    for (const rn_operand *operand = (operands).items; operand->name; operand++)

size_t rn_operand_bytes(const rn_operand *, const rn_choice *, rn_direction);

/* These take an operand's `field` or `gradient`. The first gives NULL for NULL. */
static inline void *rn_pointer_in(const void *field)
{
    void *pointer = NULL;

    if (field)
        memcpy(&pointer, field, sizeof pointer);
    return pointer;
}

static inline void rn_set_pointer(void *field, const void *pointer)
{
    memcpy(field, &pointer, sizeof pointer);
}

#endif
