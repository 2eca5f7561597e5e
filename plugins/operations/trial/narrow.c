/* Trying a back end's bfloat16 kernels. Inputs are numbers that bfloat16 holds exactly, so that the
 * reference and the kernel start from the same values. */
#include "trial.h"

bool is_tried_narrow(const rn_backend *backend, const rn_operation *operation)
{
    if (!operation || !backend->has_bfloat16_activations)
        return false;
    for (int64_t i = 0; i < backend->kernels.count; i++)
        if (backend->kernels.items[i]->dtype == RN_BF16 &&
            strcmp(backend->kernels.items[i]->operation, operation->name) == 0)
            return true;
    return false;
}

float cut_to_bfloat16(float value)
{
    uint32_t bits;

    memcpy(&bits, &value, sizeof bits);
    bits &= 0xffff0000;
    memcpy(&value, &bits, sizeof bits);
    return value;
}

/* Points the field at a copy, and returns the way back. */
static rn_conversion replace(trial *t, const rn_operand *operand, void *field)
{
    void *original = rn_pointer_in(field);
    void *copy = original ? opaque(t, operand->name, (size_t)operand->count * 2) : NULL;

    if (!copy)
        return (rn_conversion){0};
    rn_set_pointer(field, copy);
    RUN(t, convert, &(rn_conversion){copy, original, operand->count, RN_BF16, RN_F32, false});
    return (rn_conversion){original, copy, operand->count, RN_F32, RN_BF16, false};
}

/* Inputs are copied back too, so that a kernel which writes to one is found out. */
void call_on_narrow_copies(trial *t, rn_direction direction, const void *arguments)
{
    rn_arguments own;
    const rn_operands operands =
        t->operation->operands(memcpy(&own, arguments, t->operation->size));
    const int lasting = t->count;
    rn_conversion ways_back[2 * RN_MAX_OPERANDS];
    int count = 0;

    EACH_OPERAND(operand, operands)
        if (!operand->dtype && (operand->role == RN_INPUT || operand->role == RN_OUTPUT)) {
            ways_back[count++] = replace(t, operand, operand->field);
            ways_back[count++] = replace(t, operand, operand->gradient);
        }
    if (t->status == RN_OK)
        t->status = rn_call(t->backend, &t->choice, direction, &own);
    for (int i = 0; i < count; i++)
        if (ways_back[i].to)
            RUN(t, convert, &ways_back[i]);
    collect_arrays(t);
    discard_arrays(t, lasting);
}
