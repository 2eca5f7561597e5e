#include "device.h"

#include "plugins/operations/axpby.h"
#include "plugins/operations/folded_conv.h"

rn_status take_memory(device *self, size_t bytes, void *pointer)
{
    APPEND(self->pool, self->taken, NULL);
    void *memory = LAST(self->taken) = BACKEND(self, allocate, MAX(1, bytes));

    rn_set_pointer(pointer, memory);
    if (!memory)
        return fail("the model is too large for memory: %.0f MiB more could not be had",
                    (double)bytes / MIB);
    if (bytes)
        BACKEND(self, zero, memory, bytes);
    return RN_OK;
}

void give_back_memory(device *self, void *memory)
{
    EACH(taken, self->taken)
        if (memory && *taken == memory) {
            BACKEND(self, release, memory);
            *taken = NULL;
        }
}

void close_device(device *self)
{
    EACH(taken, self->taken)
        give_back_memory(self, *taken);
}

rn_status choose_kernel(device *self, const rn_operation *operation, const void *arguments,
                        const char *layer, rn_choice *choice)
{
    *choice = rn_choose(self->backend, operation, RN_F32, arguments);
    if (!is_unwelcome(self, choice))
        return RN_OK;
    EACH(known, self->declined)
        if (*known == operation)
            return RN_OK;
    APPEND(self->pool, self->declined, operation);
    /* A float layer is folded only if the back end accepts that. */
    const char *text =
        operation == &rn_folded_conv_operation
            ? "this back end cannot run int8 layers, so they run very slowly on the processor; "
              "set run.backend=cpu, or use the float model"
            : pool_format(
                  self->pool,
                  "the back end has no kernel for the operation %s%s%s, so its slow reference "
                  "loop runs on the processor",
                  operation->name, layer ? " as it is in the layer " : "", layer ? layer : "");

    NEED(text);
    self->model->host->tell(self->model, RN_WARNING, text);
    return RN_OK;
}

rn_status run_operation(device *self, const rn_operation *operation, const void *arguments)
{
    rn_choice choice;

    TRY(choose_kernel(self, operation, arguments, NULL, &choice));
    return rn_call(self->backend, &choice, RN_GOING_FORWARD, arguments);
}

rn_status blend(device *self, float *y, float a, const float *x, float b, int64_t count)
{
    return count ? run_operation(self, &rn_axpby_operation, &(rn_axpby){count, a, b, {x}, {y}})
                 : RN_OK;
}
