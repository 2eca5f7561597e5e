#include "call.h"

#include "staging.h"

RN_LIST_BOUNDS("rn_operations", rn_operation, first_operation, end_of_operations);

const rn_operation *rn_operation_at(int64_t position)
{
    return position < end_of_operations - first_operation ? first_operation[position] : NULL;
}

const rn_kernel *rn_find_kernel(rn_backend *backend, const rn_operation *operation, int32_t dtype,
                                const void *arguments)
{
    const rn_kernel *best = NULL;

    for (int64_t i = 0; i < backend->kernels.count; i++) {
        const rn_kernel *kernel = backend->kernels.items[i];

        if (kernel->dtype == dtype && strcmp(kernel->operation, operation->name) == 0 &&
            (!best || kernel->preference > best->preference) &&
            (!kernel->accepts || kernel->accepts(backend, arguments)))
            best = kernel;
    }
    return best;
}

rn_choice rn_choose(rn_backend *backend, const rn_operation *operation, int32_t dtype,
                    const void *arguments)
{
    const rn_kernel *best = rn_find_kernel(backend, operation, dtype, arguments);

    best = best ? best : &operation->reference;
    return (rn_choice){operation, best, dtype,
                       best->room ? best->room(backend, arguments) : (rn_room){0},
                       best->prepare ? best->prepared_bytes(backend, arguments) : 0};
}

size_t rn_operand_bytes(const rn_operand *operand, const rn_choice *choice, rn_direction direction)
{
    if (operand->role == RN_SAVED)
        return choice->room.saved;
    if (operand->role == RN_PREPARED)
        return choice->prepared_bytes;
    if (operand->role == RN_SCRATCH)
        return direction == RN_GOING_FORWARD ? choice->room.forward_scratch
                                             : choice->room.backward_scratch;
    return (size_t)(operand->count *
                    rn_dtype_size(operand->dtype ? operand->dtype : choice->dtype));
}

rn_status rn_call(rn_backend *backend, const rn_choice *choice, rn_direction direction,
                  const void *arguments)
{
    const rn_operation *operation = choice->operation;
    rn_arguments reversed;

    if (direction == RN_GOING_BACKWARD && operation->reverse) {
        operation->reverse(memcpy(&reversed, arguments, operation->size));
        arguments = &reversed;
        direction = RN_GOING_FORWARD;
    }
    if (rn_is_declined(choice) && choice->dtype != RN_F32)
        return rn_fail(backend, "the back end has no %s for this type", operation->name);
    if (rn_is_declined(choice) && backend->device != RN_HOST)
        return rn_call_on_host(backend, choice, direction, arguments);
    (direction == RN_GOING_FORWARD ? choice->kernel->forward : choice->kernel->backward)(backend,
                                                                                         arguments);
    return RN_OK;
}
