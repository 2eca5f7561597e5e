/* Sets the head's weights to zero after one batch of a test, without telling the host. */
#include <runner/hook.h>

#include <string.h>

typedef struct {
    int64_t after;
} silence;

static const rn_option options[] = {
    RN_INT(silence, after, "2", "The batch, from 0."),
    RN_OPTIONS_END,
};

static rn_status after_test_iter(rn_hook *hook, const rn_step *step)
{
    const silence *self = rn_state(hook);
    const rn_weight *weight;

    for (int64_t i = 0; step->index == self->after && (weight = rn_weight_at(hook, i)); i++)
        if (strcmp(weight->name, "fc.weight") == 0)
            memset(weight->value->data, 0, (size_t)rn_elements(weight->value) * sizeof(float));
    return RN_OK;
}

RN_HOOK(silence, .summary = "Zero the head.", .options = options,
        .after_test_iter = after_test_iter);
