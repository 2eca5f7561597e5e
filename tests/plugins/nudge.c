/* For finite differences: moves one weight tensor by `distance` along a seeded direction, then logs
 * the first step's loss and the slope that its gradient predicts along that direction. */
#include <runner/hook.h>
#include <runner/random.h>

#include <string.h>

enum { MAX_VALUES = 4096 };

typedef struct {
    const char *weight;
    double distance;
    const rn_weight *chosen;
    float direction[MAX_VALUES], values[MAX_VALUES];
} nudge;

static const rn_option options[] = {
    RN_TEXT(nudge, weight, NULL, "Its name."),
    RN_REAL(nudge, distance, "0", "How far."),
    RN_OPTIONS_END,
};

static rn_status before_train(rn_hook *hook, const rn_step *step)
{
    nudge *self = rn_state(hook);
    rn_random random = rn_random_for(1, self->weight, step->iter, 0);

    for (int64_t i = 0; rn_weight_at(hook, i); i++)
        if (strcmp(rn_weight_at(hook, i)->name, self->weight) == 0)
            self->chosen = rn_weight_at(hook, i);
    if (!self->chosen || rn_elements(self->chosen->value) > MAX_VALUES)
        return rn_fail(hook, "%s is missing or too large", self->weight);
    RN_TRY(rn_read(hook, self->chosen->value, self->values));
    for (int64_t i = 0; i < rn_elements(self->chosen->value); i++) {
        self->direction[i] = (float)rn_normal(&random);
        self->values[i] += (float)self->distance * self->direction[i];
    }
    return rn_write(hook, self->chosen->value, self->values);
}

static rn_status after_backward(rn_hook *hook, const rn_step *step)
{
    nudge *self = rn_state(hook);
    double slope = 0;

    RN_TRY(rn_read(hook, self->chosen->gradient, self->values));
    for (int64_t i = 0; i < rn_elements(self->chosen->value); i++)
        slope += (double)self->values[i] * self->direction[i];
    rn_log(hook, RN_INFO, "nudged_loss=%.9g slope=%.9g", rn_loss(step), slope);
    return RN_OK;
}

RN_HOOK(nudge, .summary = "Move a weight.", .options = options, .before_train = before_train,
        .after_backward = after_backward);
